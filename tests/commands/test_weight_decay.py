"""--decay-epochs."""

import pytest
from torch.testing import assert_close

from tests import toy
from tests.running import attempt, run

MODEL = "--arch gru_seq2seq --lr 1e-2 --batch-size 12 --max-update 6"
BATCHES = {"en": 38, "zh": 21}


@pytest.mark.parametrize(
    ("epochs", "flags", "cycles"),
    [
        (20, "", {lang: 20 * count for lang, count in BATCHES.items()}),
        (20, "--update-freq 2 --bf16", {"en": 20 * 19, "zh": 20 * 11}),
        (7, "--optimizer sgd", {"en": 7 * 38, "zh": 200}),
    ],
)
def test_each_language_gets_the_decay_of_its_own_size(data, tmp_path, epochs, flags, cycles):
    def trained(name, decay):
        run(toy.train_command(data, tmp_path / name, f"{MODEL} {flags} {decay}"))
        return toy.weights(tmp_path / name / "checkpoint_last.pt")

    by_epochs = trained("epochs", f"--decay-epochs {epochs}")
    for lang, count in cycles.items():
        fixed = trained(lang, f"--weight-decay {1 / (1e-2 * count)}")
        own = [name for name in fixed if name.startswith(lang)]
        assert_close([by_epochs[name] for name in own], [fixed[name] for name in own], rtol=0, atol=0)
        assert any(not fixed[name].equal(by_epochs[name]) for name in fixed)


def test_a_given_weight_decay_replaces_the_recipes(data, tmp_path):
    command = f"memdial train {data} --save-dir {tmp_path}"
    assert "--decay-epochs" in run(f"{command} --dry-run").out
    assert "--decay-epochs" not in run(f"{command} --dry-run --weight-decay=0").out
    assert "leave out either" in attempt(f"{command} --weight-decay 0.1 --decay-epochs 3").message
