"""What training picks up from `memdial prepare`."""

import pytest
import torch

from fairseq_memdial.corpus.symbols import EOS
from tests import toy
from tests.running import attempt, run


@pytest.mark.parametrize(("flags", "used"), [("", True), ("--no-pretrained-embeddings", False)])
def test_word_vectors_start_every_embedding(tmp_path, flags, used):
    source = toy.write_tsv(tmp_path / "a.tsv", toy.pairs("en")["train"])
    (tmp_path / "v.txt").write_text("so" + " 7" * 16)
    run(
        f"memdial prepare --lang en --tokenizer word --train {source} --embeddings {tmp_path}/v.txt --dest {tmp_path}/d"
    )
    run(toy.train_command(tmp_path / "d", tmp_path, f"--arch gru_encdec --max-update 1 {flags}", "memd_dialog"))
    embeddings = [
        weight for name, weight in toy.weights(tmp_path / "checkpoint_last.pt").items() if "embedding" in name
    ]
    assert [int(weight.gt(6).all(1).sum()) for weight in embeddings] == [int(used)] * 4
    assert all(torch.isfinite(weight).all() for weight in embeddings)


def test_new_data_takes_a_models_vocabulary_for_fine_tuning(trained, tmp_path):
    source = toy.write_tsv(tmp_path / "a.tsv", [(f"new{number} red cat", "owl owl") for number in range(60)])
    prepare = f"memdial prepare --train {source} --vocab-from {trained} --dest {tmp_path}/data"
    assert "Give one of them as --lang" in attempt(f"{prepare} --lang fr").message
    run(f"{prepare} --lang en")
    flags = f"--arch sp_impmem --memory-blocks 4 --finetune-from-model {trained} --max-update 2"
    run(toy.train_command(tmp_path / "data", tmp_path, flags))
    assert "en/decoder" in toy.changed_parts(trained, tmp_path / "checkpoint_last.pt")


def test_a_decoder_starts_from_its_own_sides_frequencies_with_unknown_words_and_ends(tmp_path):
    file = toy.write_tsv(
        tmp_path / "a.tsv", [(f"a a a a p{number}", f"b r{number} s{number}") for number in range(500)]
    )
    run(f"memdial prepare --lang x --train {file} --tokenizer space --vocab-size 6 --dest {tmp_path}")
    run(f"memdial train {tmp_path} --save-dir {tmp_path}/run --lr 1e-12 --max-update 1")
    weights = toy.weights(tmp_path / "run/checkpoint_best.pt")
    for decoder, shares in (("decoder", [1 / 4, 2 / 4, 0, 1 / 4]), ("backward_decoder", [1 / 6, 1 / 6, 4 / 6, 0])):
        assert weights[f"x/{decoder}.output.bias"].exp()[EOS:].tolist() == pytest.approx(shares, abs=0.01)
