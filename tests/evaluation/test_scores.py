import json
import random
import subprocess
import sys

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from fairseq_memdial.cli import main
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.evaluation import bleu, significance
from fairseq_memdial.evaluation.relevance import summarize
from fairseq_memdial.evaluation.scoring import Scorer

TEXTS = {
    "en": (
        ["I don't know, sorry.", "the cat sat on the mat", "", "Yes"],
        ["I don't know that, sorry.", "the cat sat on a mat today", "Fine.", "No"],
    ),
    "zh": (["我也不知道啊。", "今天天气很好OK", "哈哈"], ["我不知道啊！", "今天的天气很好 OK", "是的"]),
}


def write(path, lines):
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
    return path


def score(capsys, flags):
    main.run(f"score {flags}".split())
    printed = capsys.readouterr().out
    return json.loads(printed) if "--json" in flags else printed


def random_replies(rng, count):
    return [" ".join(rng.choices("abcdefghijklmnopqrst", range(1, 21), k=rng.randint(1, 7))) for _ in range(count)]


@pytest.mark.parametrize(("lang", "tokenizer"), [("en", "13a"), ("zh", "zh")])
def test_bleu_equals_the_sacrebleu_command(tmp_path, capsys, lang, tokenizer):
    hyp, ref = write(tmp_path / "hyp", TEXTS[lang][0]), write(tmp_path / "ref", TEXTS[lang][1])
    (ours,) = score(capsys, f"--lang {lang} --hyp {hyp} --ref {ref} --json")
    command = [sys.executable, "-m", "sacrebleu", ref, "-i", hyp, "-tok", tokenizer, "-b", "-w", "6"]
    assert ours["bleu-4"] == pytest.approx(float(subprocess.check_output(command)), abs=1e-5)
    by_sentence = subprocess.check_output([*command, "--sentence-level"]).split()
    assert ours["sentence-bleu"] == pytest.approx(np.mean([float(each) for each in by_sentence]), abs=1e-5)
    assert f"bleu-tok:{tokenizer}|smooth:exp" in ours["signature"]


@pytest.mark.parametrize("tokenizer", ["13a", "zh", "char", "none"])
def test_each_lines_statistics_equal_sacrebleus_on_random_text(tokenizer):
    rng, pieces = random.Random(0), [*"aab11..,,--  一一天龥龦，。—😀\t\u3000\xa0'$", "&amp;", "<skipped>"]
    replies = ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(3000)]
    references = [text[rng.randrange(4) :] + other[:4] for text, other in zip(replies, replies[::-1], strict=True)]
    metric = BLEU(tokenize=tokenizer, effective_order=True)
    scores = [metric.sentence_score(reply, [reference]) for reply, reference in zip(replies, references, strict=True)]
    expected = [[*each.counts, *each.totals, each.sys_len, each.ref_len, each.score, 1] for each in scores]
    assert bleu.bleu_rows(replies, references, tokenizer).tolist() == expected
    assert bleu.bleu_rows([""], [" "], tokenizer).tolist() == [[0] * 11 + [1]]


def test_bleu_worked_out_on_paper():
    (found,) = Scorer("en").score({"": ["a b c x", "d e"]}, ["a b c d e", "d e f"])
    brevity = np.exp(1 - 8 / 6)
    assert found["bleu-1"] == pytest.approx(100 * brevity * 5 / 6)
    assert found["bleu-2"] == pytest.approx(100 * brevity * (5 / 6 * 3 / 4) ** (1 / 2))
    assert found["bleu-3"] == pytest.approx(100 * brevity * (5 / 6 * 3 / 4 * 1 / 2) ** (1 / 3))
    by_character, by_word = (Scorer("zh", word_bleu=flag).score({"": ["天气"]}, ["天空"])[0] for flag in (False, True))
    assert (by_character["bleu-1"], by_word["bleu-1"]) == (pytest.approx(50), 0)


def test_repetition_counts_words_within_a_reply_and_not_across_replies():
    (found,) = Scorer("en").score({"": ["a b a a", "a b", "", "c c"]}, None)
    assert found["repetition"] == 3 / 8


def test_distinct_worked_out_on_paper():
    replies = ["a b c d e", "a b c d f", "a b", "a  b", ""]
    (found,) = Scorer("en").score({"": replies}, None)
    counts = {name: (found[f"distinct-{name}-count"], found[f"distinct-{name}-total"]) for name in "12bs"}
    assert counts == {"1": (6, 14), "2": (5, 10), "b": (3, 5), "s": (4, 5)}
    assert (found["distinct-2"], found["length"]) == (0.5, 2.8) and "bleu-1" not in found
    (chinese,) = Scorer("zh").score({"": ["我喜欢北京", "我喜欢北京", "我 喜 欢 上 海"]}, None)
    assert (chinese["distinct-1-count"], chinese["distinct-1-total"]) == (4, 9)
    assert chinese["commonest"][0] == ["我喜欢北京", 2]


def test_chance_never_meets_a_replys_own_reference():
    references = [f"w{number}" for number in range(20)]
    (exact,), (generic,) = (Scorer("en").score({"": replies}, references) for replies in (references, ["w0"] * 20))
    assert (exact["bleu-1"], exact["chance-bleu-1"]) == (pytest.approx(100), 0)
    assert generic["chance-bleu-1"] == pytest.approx(generic["bleu-1"])


def test_p_values_equal_swapping_the_replies_one_trial_at_a_time():
    rng, scorer = random.Random(0), Scorer("en", trials=128)
    first, second, references = (random_replies(rng, 15) for _ in range(3))
    first[0] = ""
    swaps, gaps = significance.draw_swaps(15, 128, seed=1), []
    ours = scorer.score({"1": first, "2": second}, references)[1]["p-values"]
    for trial in range(128):
        swapped = [int(word) >> trial % 64 & 1 for word in swaps[trial // 64]]
        pairs = [pair[::-1] if swap else pair for *pair, swap in zip(first, second, swapped, strict=True)]
        one, two = (scorer.score({"": side}, references, chance=False)[0] for side in zip(*pairs, strict=True))
        gaps.append({name: abs(one[name] - two[name]) for name in ours})
    assert len(ours) == 9
    assert ours == {name: np.mean([gap[name] >= gaps[0][name] - 1e-12 for gap in gaps]) for name in ours}


def test_exchangeable_systems_are_rejected_about_one_time_in_twenty():
    rng, rejected = random.Random(0), []
    for seed in range(1000):
        first, second, references = (random_replies(rng, 40) for _ in range(3))
        found = Scorer("en", trials=128, seed=seed).score({"1": first, "2": second}, references, chance=False)
        rejected.append([found[1]["p-values"][name] <= 0.05 for name in ("bleu-2", "distinct-1", "distinct-2")])
    assert np.mean(rejected, 0) == pytest.approx([0.05] * 3, abs=0.02)


def test_a_real_difference_is_found_and_none_is_invented():
    varied, references = (random_replies(random.Random(seed), 200) for seed in (0, 1))
    _, dull, same = Scorer("en").score({"varied": varied, "dull": ["s t"] * 200, "same": varied}, references)
    assert dull["p-values"]["distinct-2"] < 0.01 and set(same["p-values"].values()) == {1}


def test_relevance_worked_out_on_paper():
    own_post_helps = np.full((10, 12), -8.0)
    own_post_helps[0] = -4
    expected = {"perplexity": np.exp(2), "perplexity-other-post": np.exp(4), "rank-1-of-10": 1}
    assert summarize(own_post_helps, tokens=24) == pytest.approx(expected)
    ignores_the_post = np.tile(-np.arange(1.0, 13), (10, 1))  # likelier responses must not win by that alone
    assert summarize(ignores_the_post, tokens=24)["rank-1-of-10"] == pytest.approx(0.1)
    own_post_helps[3, 5] = -1  # post 8 now prefers response 5, whose own post still prefers it to the others
    assert summarize(own_post_helps, tokens=24)["rank-1-of-10"] == pytest.approx(11 / 12)


def test_every_kind_of_reply_file(tmp_path, capsys):
    generated = ["log | D-9", "S-1\tx", "H-1\t-1\tb b", "D-1\t-1\tb", "D-1\t-2\tworse", "D-2\t-3\t", "D-0\t-1\ta"]
    files = [
        write(tmp_path / "plain.txt", ["\ufeffa\r", "b\r", "\r"]),
        write(tmp_path / "generate.out", generated),
        write(tmp_path / "r.jsonl", [json.dumps({"reply": text}) for text in ("a", "b", "")]),
    ]
    entries = score(capsys, f"--lang en --ref {files[0]} --hyp {' '.join(map(str, files))} --json")
    assert [entry["system"] for entry in entries] == ["plain.txt", "generate.out", "r.jsonl"]
    assert all(entry["bleu-1"] == pytest.approx(100) for entry in entries)
    with pytest.raises(MemdialError, match="no reply D-0"):
        score(capsys, f"--lang en --hyp {write(tmp_path / 'cut', generated[:-1])}")
    with pytest.raises(MemdialError, match=r"short has 2 lines, but .*plain.txt has 3"):
        score(capsys, f"--lang en --ref {files[0]} --hyp {write(tmp_path / 'short', ['a', 'b'])}")


@pytest.mark.parametrize(
    ("style", "expected"),
    [("text", "<b>a|_$% [0m"), ("markdown", r"&lt;b&gt;a\|\_\$% \[0m"), ("latex", r"a|\_\$\% [0m")],
)
def test_replies_stay_text_in_tables(tmp_path, capsys, style, expected):
    hyp = write(tmp_path / "hyp", ["<b>a|_$%\x1b[0m", "b"])
    table = score(capsys, f"--lang en --ref {hyp} --hyp {hyp} {hyp} --format {style}")
    assert expected in table and "p=1.000" in table and "hyp (2)" in table


def test_scoring_and_preparing_import_no_torch():
    code = "import sys, fairseq_memdial.cli.score, fairseq_memdial.cli.prepare; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
