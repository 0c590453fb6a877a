"""--share, --tie-encoder-embeddings and --tie-directions."""

import pytest
import torch

from fairseq_memdial import load
from tests import toy
from tests.running import attempt, run

EVERYTHING = "--share Encoder,decoder,embeddings"
BOTH_WAYS = "--arch gru_seq2seq --paths post2response,response2post"
STILL = "--lr 1e-12 --max-update 1"


@pytest.fixture(scope="module")
def joint(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    run(f"memdial join-vocab {data} --dest {folder}")
    return folder


def alike(one, other):
    """The names, after the language, of the Chinese weights in `other` that equal the English ones in `one`."""
    english = {name[3:]: weight for name, weight in toy.weights(one).items() if name.startswith("en/")}
    chinese = {name[3:]: weight for name, weight in toy.weights(other).items() if name.startswith("zh/")}
    same = {name for name in chinese if english[name].shape == chinese[name].shape}
    return {name for name in same if torch.allclose(english[name], chinese[name], atol=1e-8)}, set(chinese)


@pytest.mark.parametrize("kind", ["encoder", "decoder", "embeddings"])
def test_languages_train_exactly_the_named_weights_as_one(joint, tmp_path, kind):
    run(toy.train_command(joint, tmp_path, f"--arch gru_seq2seq --share {kind} --max-update 4"))
    shared, names = alike(*[tmp_path / "checkpoint_last.pt"] * 2)
    of_words = {"encoder.embedding.weight", "decoder.embedding.weight", "decoder.output.weight"}
    of_part = {name for name in names - of_words - {"decoder.output.bias"} if name.startswith(kind)}
    assert shared == (of_words if kind == "embeddings" else of_part) != set()


def test_a_shared_model_learns_resumes_and_exports(joint, tmp_path):
    flags = f"--arch gru_seq2seq {EVERYTHING} --tie-embeddings --tie-encoder-embeddings --lr 2e-2 --dropout 0"
    for folder, limits in (("whole", [400]), ("parts", [7, 400])):
        for limit in limits:
            run(toy.train_command(joint, tmp_path / folder, f"{flags} --patience -1 --max-update {limit}"))
    last = tmp_path / "whole/checkpoint_last.pt"
    assert not toy.changed_parts(last, tmp_path / "parts/checkpoint_last.pt")
    weights = toy.weights(last)
    assert torch.equal(weights["zh/encoder.embedding.weight"], weights["en/decoder.embedding.weight"])
    run(f"memdial export {last} --dest {tmp_path}/model")
    for lang in ("en", "zh"):
        posts, responses = zip(*toy.pairs(lang)["test"], strict=True)
        replies = load(tmp_path / "model").reply(posts, lang)
        assert sum(reply == response for reply, response in zip(replies, responses, strict=True)) >= 20


@pytest.mark.parametrize("langs", ["zh", "zh,en"])
def test_a_new_language_starts_from_the_checkpoints_shared_weights(joint, tmp_path, langs):
    run(toy.train_command(joint, tmp_path / "en", "--arch gru_seq2seq --langs en --max-update 3"))
    first, second = tmp_path / "en/checkpoint_best.pt", tmp_path / "zh/checkpoint_last.pt"
    command = toy.train_command(
        joint, second.parent, f"--arch gru_seq2seq --langs {langs} {STILL} --finetune-from-model {first}"
    )
    if langs == "zh":
        assert "add --share" in attempt(command).message
        assert "trained with --hidden-dim 32" in attempt(f"{command} {EVERYTHING} --hidden-dim 64").message
    run(f"{command} {EVERYTHING}")
    taken, names = alike(first, second)
    assert names - taken == {"decoder.output.bias"}
    run(f"{command} {EVERYTHING} --max-update 2")  # resumes, though its partner may be gone


def test_tying_an_untied_model_keeps_the_decoders_embedding(data, trained, tmp_path):
    flags = f"--arch sp_impmem --memory-blocks 4 --tie-encoder-embeddings --finetune-from-model {trained} {STILL}"
    run(toy.train_command(data, tmp_path, flags))
    before, after = toy.weights(trained), toy.weights(tmp_path / "checkpoint_last.pt")
    for part in ("encoder", "decoder"):
        torch.testing.assert_close(after[f"en/{part}.embedding.weight"], before["en/decoder.embedding.weight"])


def test_sides_with_their_own_dictionaries_keep_their_own_embeddings(tmp_path):
    for side, text in (("post", "a b\nc\n"), ("response", "x\ny z\n")):  # of equal size, but other words
        (tmp_path / f"train.{side}").write_text(text)
    files = f"--trainpref {tmp_path}/train --validpref {tmp_path}/train"
    run(f"fairseq-preprocess -s post -t response {files} --destdir {tmp_path}/en")
    run(f"memdial train {tmp_path} --langs en --save-dir {tmp_path}/run --max-update 1")
    weights = toy.weights(tmp_path / "run/checkpoint_best.pt")
    assert not torch.equal(weights["en/encoder.embedding.weight"], weights["en/decoder.embedding.weight"])
    tied, names = mirrored(*[tmp_path / "run/checkpoint_best.pt"] * 2)
    assert tied == {name for name in names if "bias" not in name and ".embedding." not in name}


def mirrored(one, other):
    """The names of the English replying weights in `one` that the backward model in `other` has too."""
    forward, backward = toy.weights(one), toy.weights(other)
    names = {name[3:] for name in forward if name.startswith(("en/encoder", "en/decoder"))}
    return {name for name in names if torch.allclose(forward[f"en/{name}"], backward[f"en/backward_{name}"])}, names


@pytest.mark.parametrize("flags", ["", f"{EVERYTHING} --tie-embeddings --tie-encoder-embeddings"])
def test_tied_directions_differ_only_in_their_biases_and_resume(joint, tmp_path, flags):
    for folder, limits in (("whole", [9]), ("parts", [5, 9])):
        for limit in limits:
            command = toy.train_command(joint, tmp_path / folder, f"{BOTH_WAYS} {flags} --max-update {limit}")
            run(f"{command} --tie-directions")
    last = tmp_path / "whole/checkpoint_last.pt"
    tied, names = mirrored(last, last)
    assert tied == {name for name in names if "bias" not in name} != names
    assert not toy.changed_parts(last, tmp_path / "parts/checkpoint_last.pt")
    assert "--tie-directions, so it cannot resume" in attempt(f"{command} --max-update 20").message


def test_tying_directions_starts_from_the_replying_weights_and_spares_an_idle_backward_model(data, tmp_path):
    apart, tied, onward = (tmp_path / name / "checkpoint_last.pt" for name in ("apart", "tied", "onward"))
    for model, flags in (
        (apart, "--max-update 2"),
        (tied, f"--tie-directions --finetune-from-model {apart} {STILL}"),
        (onward, f"--tie-directions --finetune-from-model {tied} --paths 2 --max-update 2"),
    ):
        run(toy.train_command(data, model.parent, f"{BOTH_WAYS} --langs en {flags}"))
    taken, names = mirrored(apart, tied)
    assert taken == {name for name in names if "bias" not in name}
    assert toy.changed_parts(tied, onward) == {"en/encoder", "en/decoder"}


def test_the_default_recipe_learns_both_directions(data, tmp_path):
    run(f"memdial train {data} --langs en --save-dir {tmp_path} --embed-dim 32 --hidden-dim 48 --max-update 300")
    model, (posts, responses) = load(tmp_path), zip(*toy.pairs("en")["test"], strict=True)
    assert model.reply(posts) == model.reply(posts, mmi="bidi") == list(responses)
    own, others = (sum(model.score(posts, each, backward=True)) for each in (responses, responses[::-1]))
    assert own > others + 2 * len(posts)
