"""--embeddings-from, on a tiny model that the tests make."""

import json
import shutil

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.errors import MemdialError
from tests import toy
from tests.corpus.test_prepare import run_prepare
from tests.running import run

PIECES = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", "▁cat", "cat", "▁dog", "s", "▁s", "猫", "▁red"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("pretrained")
    transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in PIECES]).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    torch.manual_seed(0)
    network = transformers.XLMRobertaModel(transformers.XLMRobertaConfig(vocab_size=len(PIECES), **sizes))
    network.save_pretrained(folder)
    return folder, network


def prepared(folder, text, flags):
    file = toy.write_tsv(folder / "a.tsv", [(text, text)])
    return run_prepare(folder, f"--train {file} --valid {file} --keep-overlap --test-size 0 {flags}")


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        ("word", "cat cats dog red 猫 ?", {"cat": "▁cat", "cats": "▁cat s", "dog": "▁dog", "red": "▁red", "猫": "猫"}),
        ("char", "猫s s?", {"猫": "猫", "s": "s", "▁s": "▁s"}),
    ],
)
def test_vectors_keep_the_distances_between_the_models_pieces(model, tmp_path, tokenizer, text, expected):
    folder = prepared(tmp_path, text, f"--tokenizer {tokenizer} --embeddings-from {model[0]} --embeddings-width 1 8")
    ids, table = Vocabulary.read(folder).sides["post"].ids, model[1].get_input_embeddings().weight.detach().numpy()
    narrow, wide = (np.load(folder / f"embeddings.{width}.npy") for width in (1, 8))
    rows = [ids[token] for token in expected]
    assert np.flatnonzero(np.isfinite(wide).all(1)).tolist() == sorted(rows)  # `?` is unknown, so it starts at random
    means = np.array([table[[*map(PIECES.index, pieces.split())]].mean(0) for pieces in expected.values()])
    ratios = pdist(wide[rows]) / pdist(means)
    assert ratios == pytest.approx(ratios[0], rel=1e-3) and wide[rows].std() == pytest.approx(0.6)
    main_axis = np.linalg.svd(means - means.mean(0))[0][:, 0]
    assert abs(np.corrcoef(narrow[rows, 0], main_axis)[0, 1]) == pytest.approx(1, abs=1e-4)


def test_the_default_recipe_starts_from_them(model, tmp_path):
    folder = prepared(tmp_path, "cat dog red", f"--embeddings-from {model[0]} --embeddings-width 4")
    run(f"memdial train {tmp_path} --save-dir {tmp_path}/run --embed-dim 4 --lr 1e-12 --weight-decay 0 --max-update 1")
    trained = toy.weights(tmp_path / "run/checkpoint_best.pt")["x/encoder.embedding.weight"]
    np.testing.assert_allclose(trained[4:], np.load(folder / "embeddings.4.npy")[4:], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("cat dog", "", "at most 8"),
        ("? !", "--embeddings-width 4", "knows too few"),
        ("cat dog", "--embeddings-width 4 --word2vec 4", "each width once"),
    ],
)
def test_wrong_set_ups_write_nothing(model, tmp_path, text, flags, message):
    with pytest.raises(MemdialError, match=message):
        prepared(tmp_path, text, f"--embeddings-from {model[0]} {flags}")
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("fault", ["pickle", "code", "no tokenizer"])
def test_a_model_that_is_unsafe_or_incomplete_is_refused(model, tmp_path, fault):
    folder = tmp_path / "model"
    shutil.copytree(model[0], folder)
    if fault == "pickle":
        (folder / "model.safetensors").unlink()
        torch.save(model[1].state_dict(), folder / "pytorch_model.bin")
    elif fault == "code":
        (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
        (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    else:
        for file in folder.glob("tokenizer*"):
            file.unlink()
    with pytest.raises(MemdialError, match=r"cannot load|knows too few"):
        prepared(tmp_path, "cat dog", f"--embeddings-from {folder} --embeddings-width 4")
    assert not (tmp_path / "ran").exists()
