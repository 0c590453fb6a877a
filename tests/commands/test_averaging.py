"""--average-updates."""

import pytest
import torch
from torch.testing import assert_close

from fairseq_memdial.optim.averaging import WeightAverage
from tests import toy
from tests.running import USER_DIR, run

MODEL = "--langs en --arch gru_seq2seq --lr 1e-2 --patience -1"


def test_the_average_of_an_unchanged_run_is_validated_and_saved(data, tmp_path):
    flags = f"{MODEL} --max-update 14 --save-interval-updates 1 --keep-interval-updates 99"
    run(toy.train_command(data, tmp_path / "plain", flags))
    logs = run(toy.train_command(data, tmp_path / "averaged", f"{flags} --average-updates 2")).logs("valid")
    steps = [toy.weights(tmp_path / f"plain/checkpoint_1_{update}.pt") for update in range(1, 15)]
    mean = steps[0]  # the starting weights count for under a millionth by the end
    for update, weights in enumerate(steps[1:], 2):
        share = max(1 / 2, 9 / (9 + update))
        mean = {name: (1 - share) * mean[name] + share * weights[name] for name in mean}
    last = tmp_path / "averaged/checkpoint_last.pt"
    assert_close(toy.weights(last), mean)
    validate = f"fairseq-validate {data} {USER_DIR} --task multilingual_dialog --path {last} --log-format json"
    assert run(validate).logs("valid")[0]["loss"] == logs[-1]["loss"]


@pytest.mark.parametrize("precision", ["", "--bf16"])
def test_resuming_is_bit_exact(data, tmp_path, precision):
    for folder, limits in (("whole", [20]), ("parts", [7, 20])):
        for limit in limits:
            flags = f"{MODEL} {precision} --average-updates 64 --max-update {limit}"
            run(toy.train_command(data, tmp_path / folder, flags))
    assert not toy.changed_parts(tmp_path / "whole/checkpoint_last.pt", tmp_path / "parts/checkpoint_last.pt")


@pytest.mark.parametrize("window", [10, 100, 1000])
def test_the_average_lags_by_about_its_window(window):
    weight = torch.zeros(1)
    average, updates = WeightAverage([weight], window), 30 * window
    for update in range(1, updates + 1):
        weight.fill_(update)
        average.add(update)
    average.show()
    assert updates - weight.item() == pytest.approx(window, rel=0.11)
    average.hide()
    assert weight.item() == updates
