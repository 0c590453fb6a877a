import collections
import dataclasses
import itertools
import math
from pathlib import Path

import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator

from fairseq_memdial import MemdialError
from fairseq_memdial.corpus.symbols import EOS
from fairseq_memdial.corpus.tokenizers import Tokenizer
from fairseq_memdial.corpus.vocabulary import Vocabulary, WordList
from fairseq_memdial.decoding import stepper
from fairseq_memdial.decoding.generator import fairseq_dictionary
from fairseq_memdial.decoding.model import Model
from fairseq_memdial.decoding.options import Decoding, DecodingOptions
from fairseq_memdial.model_info import ModelInfo
from fairseq_memdial.models.dialog import DialogModel
from fairseq_memdial.routes import PATHS, REPLY, Route
from tests.nn import plain
from tests.nn.networks import VARIANTS, padded, tiny_network

WORDS = WordList.from_counts((letter, 1) for letter in "abcdefgh")
VOCABULARY = Vocabulary(Tokenizer("space"), {"post": WORDS, "response": WORDS})
POSTS = ["a b c", "h", "d d e f g", "", "c a"]


def tiny_model(variant="gru_encdec_attn"):
    network = tiny_network(variant).eval().requires_grad_(False)
    for name, param in network.named_parameters():
        # Far from uniform, so that replies differ. A larger reading would freeze the state, and scores would tie.
        param *= 0.25 if name.endswith("values") else 4
    return Model(network, ModelInfo({"en": VOCABULARY}, list(PATHS), list(PATHS)), Path("tiny"))


def log_probs(model, path, source, target):
    return -plain.sentence_nll(model.network, Route("en", path), source, target)


@pytest.mark.parametrize("lenpen", [0, 1])
@pytest.mark.parametrize("form", ["bidi", "antilm"])
def test_mmi_equals_brute_force(form, lenpen, monkeypatch):
    model, post, weight, bonus = tiny_model(), [4, 5, 6, EOS], 0.4, 0.3
    monkeypatch.setitem(WORDS.__dict__, "fillers", list(range(6, 12)))  # leaves the words a and b
    expected = {}
    for words in (words for length in (1, 2, 3) for words in itertools.product([4, 5], repeat=length)):
        reply = [*words, EOS]
        parts = {"forward": log_probs(model, REPLY, post, reply).sum().item(), "words": len(words)}
        if form == "bidi":
            parts["backward"] = log_probs(model, "response2post", reply, post).sum().item()
            score = (1 - weight) * parts["forward"] / len(reply) ** lenpen + weight * parts["backward"] / 4**lenpen
        else:
            parts["language_model"] = log_probs(model, "response", post, reply)[:2].sum().item()
            score = (parts["forward"] - weight * parts["language_model"]) / len(reply) ** lenpen
        expected[VOCABULARY.decode(reply, "response")] = score + bonus * len(words), parts

    options = {"mmi": form, "mmi_weight": weight, "mmi_bonus": bonus, "mmi_words": 2, "lenpen": lenpen}
    for min_len, max_len in ((1, 2), (3, 3)):  # each has at most 8 replies, so the beam holds them all
        (found,) = model.candidates(["a b c"], beam=11, nbest=11, min_len=min_len, max_len=max_len, **options)
        possible = [text for text in expected if min_len <= len(text.split()) <= max_len]
        assert [reply.text for reply in found] == sorted(possible, key=lambda text: -expected[text][0])
        for reply in found:
            assert reply.score == pytest.approx(expected[reply.text][0], abs=1e-4)
            assert reply.parts == pytest.approx(expected[reply.text][1], abs=1e-4)


def test_antilm_steers_the_search_itself():
    model, weight, bonus = tiny_model(), 0.8, 0.5
    for post in POSTS:
        source, words = VOCABULARY.encode(post, "post"), []
        while len(words) < 4 and EOS not in words:

            def gain(word, source=source, words=words):
                forward, prior = (log_probs(model, path, source, [*words, word])[-1] for path in (REPLY, "response"))
                return forward - weight * prior * (len(words) < 2) + bonus * (word != EOS)

            words.append(max([*range(4, 12), *[EOS] * bool(words)], key=gain))
        options = {"mmi": "antilm", "mmi_weight": weight, "mmi_bonus": bonus, "mmi_words": 2}
        assert model.reply(post, beam=1, max_len=4, **options) == VOCABULARY.decode(words, "response")


@pytest.mark.parametrize("form", ["bidi", "antilm"])
def test_mmi_with_no_weight_is_plain_search(form):
    model = tiny_model()
    plain_search, with_mmi = (
        [reply for replies in model.candidates(POSTS, nbest=5, max_len=8, **options) for reply in replies]
        for options in ({}, {"mmi": form, "mmi_weight": 0})
    )
    assert [reply.text for reply in with_mmi] == [reply.text for reply in plain_search]
    assert [reply.score for reply in with_mmi] == pytest.approx([reply.score for reply in plain_search], abs=1e-5)


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("variant", VARIANTS)
def test_hypotheses_are_those_of_fairseqs_generator(variant, beam):
    model = tiny_model(variant)
    model.network.decoder(Route("en", REPLY)).output.bias[EOS] += 1  # posts finish at different steps
    stock = SequenceGenerator(
        [DialogModel(model.network, Route("en", REPLY))],
        fairseq_dictionary(WORDS),
        beam,
        max_len_b=9,
        unk_penalty=math.inf,
    )
    stock.token_indices_to_suppress = torch.tensor([0])
    posts = padded([VOCABULARY.encode(post, "post") for post in POSTS])
    expected = stock.generate(None, {"net_input": {"src_tokens": posts}})
    for ours, theirs in zip(model.candidates(POSTS, beam=beam, nbest=beam, max_len=9), expected, strict=True):
        assert [reply.text for reply in ours] == [VOCABULARY.decode(each["tokens"], "response") for each in theirs]
        assert [reply.score for reply in ours] == pytest.approx([each["score"].item() for each in theirs], abs=1e-5)
        if ours[0].attention is not None:
            assert ours[0].attention == pytest.approx(
                theirs[0]["attention"].T[:, : ours[0].attention.shape[1]], abs=1e-5
            )


@pytest.mark.parametrize("options", [{"sampling": True}, {"top_k": 3}, {"top_p": 0.8}, {"top_k": 4, "temperature": 3}])
def test_samples_follow_the_distribution(options):
    model = tiny_model()
    logits = torch.stack([log_probs(model, REPLY, [4, EOS], [word])[0] for word in range(4, 12)])
    likeliest = (logits / options.get("temperature", 1)).softmax(0).sort(descending=True)
    kept = options.get("top_k") or int((likeliest.values.cumsum(0) < options.get("top_p", 2)).sum()) + 1
    shares = likeliest.values[:kept] / likeliest.values[:kept].sum()
    expected = {"abcdefgh"[word]: share for word, share in zip(likeliest.indices, shares.tolist(), strict=False)}

    drawn = collections.Counter(model.reply(["a"] * 4000, max_len=1, seed=1, batch_size=1000, **options))
    assert drawn.keys() <= expected.keys()
    assert {word: drawn[word] / 4000 for word in expected} == pytest.approx(expected, abs=0.025)


def plain_diverse(model, post, said, weight, min_p, penalty, temperature=1):
    """The probability of each next word, from the formula in the docs."""
    given_post, given_nothing = (
        {word: log_probs(model, REPLY, source, [*said, word])[-1].item() for word in (1, EOS, *range(4, 12))}
        for source in (VOCABULARY.encode(post, "post"), [EOS])
    )
    lowest = max(given_post.values()) + math.log(min_p)
    scores = {
        word: score - weight * given_nothing[word] - penalty * said.count(word) - 100 * max(0, lowest - score)
        for word, score in given_post.items()
        if word != 1 and (said or word != EOS)
    }
    shares = (torch.tensor(list(scores.values()), dtype=torch.double) * 3 / temperature).softmax(0)
    return dict(zip(scores, shares.tolist(), strict=True))


@pytest.mark.parametrize("variant", ["gru_encdec", "gru_encdec_attn", "sp_impmem"])
@pytest.mark.parametrize(("weight", "min_p", "penalty"), [(0.85, 0.1, 2), (1, 0.001, 0.3), (0, 1, 0)])
def test_the_likeliest_diverse_reply_follows_the_formula(variant, weight, min_p, penalty):
    model, expected = tiny_model(variant), []
    posts = [post for post in POSTS if post]  # for an empty one, weight 1 makes all plausible words tie
    for post in posts:
        said = []
        while len(said) < 5 and EOS not in said:
            shares = plain_diverse(model, post, said, weight, min_p, penalty)
            said.append(max(shares, key=shares.get))
        expected.append(VOCABULARY.decode(said, "response"))
    options = {"diverse_weight": weight, "diverse_min_p": min_p, "diverse_penalty": penalty}
    for beam in (1, 3):
        assert model.reply(posts, top_k=1, max_len=5, beam=beam, **options) == expected


def test_diverse_samples_follow_the_distribution():
    model = tiny_model()
    shares = plain_diverse(model, "a b c", [], 0.85, 0.01, 2, temperature=4)
    expected = {VOCABULARY.decode([word], "response"): share for word, share in shares.items()}
    options = {"diverse_min_p": 0.01, "temperature": 4, "max_len": 1, "seed": 1, "batch_size": 1000}
    drawn = collections.Counter(model.reply(["a b c"] * 4000, **options))
    assert len(drawn) > 1 and {word: drawn[word] / 4000 for word in expected} == pytest.approx(expected, abs=0.025)


def test_diverse_replies_keep_to_limits_that_rule_out_every_plausible_word():
    replies = tiny_model().reply(POSTS, diverse_min_p=1, min_len=8, max_len=8, no_repeat_ngram_size=1, seed=1)
    assert all(sorted(reply.split()) == list("abcdefgh") for reply in replies)


def test_samples_depend_on_the_seed_and_not_on_batching():
    model, posts = tiny_model(), POSTS * 4

    def draw(**options):
        return model.reply(posts, sampling=True, temperature=3, max_len=6, **options)

    assert draw(seed=1) == draw(seed=1, batch_size=1) != draw(seed=2)
    assert draw() != draw()
    assert draw(seed=1)[:5] != draw(seed=1)[5:10]


def test_the_typed_options_are_decodings_fields():
    assert DecodingOptions.__annotations__ == {field.name: field.type for field in dataclasses.fields(Decoding)}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"beam": 2, "nbest": 3}, "--nbest"),
        ({"min_len": 9, "max_len": 3}, "--min-len"),
        ({"top_p": 0}, "--top-p"),
        ({"diverse_min_p": 0}, "--diverse-min-p"),
        ({"diverse_weight": math.nan}, "--diverse-weight"),
        ({"diverse": True, "mmi": "antilm"}, "cannot sample"),
        ({"mmi_weight": 0.5}, "need --mmi"),
        ({"mmi": "antilm", "top_k": 2}, "cannot sample"),
        ({"no_repeat_ngram_size": 1, "min_len": 20}, "no reply satisfies"),
    ],
)
def test_impossible_options(options, expected):
    with pytest.raises(MemdialError, match=expected):
        tiny_model().reply(["a"], **options)


def test_a_row_of_nan_is_cleared_as_fairseq_clears_it():
    scores = torch.tensor([[0.0, 1.0], [math.nan, 2.0], [math.inf, 0.0], [3.0, -math.inf]]).log_softmax(1)
    ours = scores.clone().as_subclass(stepper._Scores)
    for each in (ours, scores):
        each[each != each] = torch.tensor(-math.inf)
    assert torch.equal(ours, scores) and scores[1:3].isneginf().all()
