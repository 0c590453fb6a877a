import shutil

import pytest

from tests import toy
from tests.running import USER_DIR, attempt, run


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--langs en,fr --arch sp_mem", "no language 'fr', only en, zh"),
        (
            "--langs en --arch gru_impmem --hidden-dim 40",
            "--memory-blocks 32 does not divide --hidden-dim 40",
        ),
        ("--langs en --arch sp_impmem", "Name two or more with --langs"),
        ("--arch gru_encdec --hidden-dim 33", "must be even"),
        ("--arch gru_encdec --sampled-softmax 8 --optimizer sgd", "--sampled-softmax needs"),
        ("--arch gru_encdec --share memory", "choose one or more of encoder, decoder, embeddings"),
        ("--arch gru_encdec --share encoder --langs en", "needs a second language"),
        ("--arch gru_encdec --share embeddings", "memdial join-vocab"),
        ("--arch gru_encdec --valid-subset dev", "no 'dev' split"),
        ("--arch gru_encdec --paths post2reply", "choose one or more of post2post"),
        ("--arch gru_encdec --best-checkpoint-metric loss_fr", "Choose one of loss, ppl, loss_en"),
        ("--arch gru_encdec --finetune-from-model absent.pt", "absent.pt: no such checkpoint"),
    ],
)
def test_training_stops_at_once(data, tmp_path, flags, expected):
    assert expected in attempt(toy.train_command(data, tmp_path, f"{flags} --max-update 1")).message
    assert not list(tmp_path.iterdir())


def test_a_stock_architecture_is_pointed_to_the_stock_task(data):
    result = attempt(f"fairseq-train {data} {USER_DIR} --task memd_dialog --arch lstm")
    assert "--task translation" in result.message


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--memory-blocks 4 --langs zh,en", "trained with --langs en,zh"),
        ("--memory-blocks 4 --paths 1,2", "trained with --paths post2response"),
        ("--memory-blocks 4 --share decoder", "trained with no shared weights"),
        ("--memory-blocks 8", "trained with --memory-blocks 4"),
    ],
)
def test_resuming_with_other_flags_names_the_difference(data, trained, tmp_path, flags, expected):
    shutil.copy(trained, tmp_path / "checkpoint_last.pt")
    assert expected in attempt(toy.train_command(data, tmp_path, f"--arch sp_impmem {flags}")).message


def test_data_under_another_vocabulary_is_refused(trained, tmp_path):
    pairs = toy.write_tsv(tmp_path / "pairs.tsv", toy.pairs("en")["train"][:200])
    run(f"memdial prepare --lang en --tokenizer word --train {pairs} --dest {tmp_path}/data")
    use = f"{tmp_path}/data {USER_DIR} --task multilingual_dialog --lang en --path {trained}"
    tune = f"--arch sp_impmem --memory-blocks 4 --finetune-from-model {trained}"
    for command in (
        f"fairseq-generate {use}",
        f"fairseq-validate {use}",
        toy.train_command(tmp_path / "data", tmp_path, tune),
    ):
        assert "different vocabularies for en" in attempt(command).message


def test_sides_of_unequal_length_are_refused(tmp_path):
    (tmp_path / "train.post").write_text("a\nb\n")
    (tmp_path / "train.response").write_text("a\n")
    run(f"fairseq-preprocess -s post -t response --trainpref {tmp_path}/train --destdir {tmp_path}/data")
    assert (
        "2 posts and 1 responses" in attempt(toy.train_command(tmp_path / "data", tmp_path, "--arch gru_mmi")).message
    )
