import math
import re

import pytest
import torch

from fairseq_memdial import load
from tests import toy
from tests.running import USER_DIR, attempt, run

TASK = f"{USER_DIR} --task multilingual_dialog"
NOISE = "--sampling --temperature 1000 --beam 1 --max-len-b 30"


def test_interactive_takes_raw_text_and_needs_no_data(trained):
    posts, responses = zip(*toy.pairs("zh")["test"], strict=True)
    result = run(f"fairseq-interactive nowhere {TASK} --lang zh --path {trained} --buffer-size 7", "\n".join(posts))
    assert result.lines("D") == list(responses)


def test_interactive_survives_any_line(trained):
    lines = [
        b"\xef\xbb\xbfso red cat",
        b"",
        b"\xff\xfe",
        b"so " * 3000,
        b"oh\rblue dog",
        b"</s> <pad>",
        b"oh grey owl",
    ]
    result = run(f"fairseq-interactive . {TASK} --lang en --path {trained}", b"\n".join(lines))
    replies, posts = result.lines("D"), result.lines("S")
    assert [replies[0], replies[4], replies[6], len(replies)] == ["cat red", "dog blue", "owl grey too", 7]
    assert [posts[0], posts[5]] == ["so red cat", "<unk> <unk>"]


def test_validate_and_scored_references_agree(data, trained):
    (both,) = run(f"fairseq-validate {data} {TASK} --path {trained} --valid-subset test --log-format json").logs("test")
    (one,) = run(f"fairseq-validate {data} {TASK} --path {trained} --lang en --log-format json").logs("valid")
    assert "loss_zh" in both and "loss_zh" not in one
    scored = run(f"fairseq-generate {data} {TASK} --lang en --path {trained} --score-reference")
    bits = [float(score) for line in scored.lines("P") for score in line.split()]
    assert both["loss_en"] == pytest.approx(-sum(bits) / len(bits), abs=1e-3)
    assert torch.load(trained)["extra_state"]["val_loss"] == pytest.approx(one["loss"], abs=0.05)


@pytest.mark.parametrize(
    "flags",
    [
        "--beam 1 --batch-size 1",
        "--sampling --sampling-topk 1 --beam 1",
        "--sampling --sampling-topp 0.1 --beam 1",
        "--beam 4 --diverse-beam-groups 2",
        "--prefix-size 1 --scoring sacrebleu",
        "--print-alignment",
    ],
)
def test_search_options(data, trained, flags):
    result = run(f"fairseq-generate {data} {TASK} --lang en --path {trained} {flags}")
    assert result.lines("D") == [response for _, response in toy.pairs("en")["test"]]
    assert all(re.fullmatch(r"\d-0 \d-1( \d-2)?", line) for line in result.lines("A"))
    assert bool(result.lines("A")) == (flags == "--print-alignment")


def test_diverse_replies_are_the_same_through_every_interface(data, mmi_model):
    posts = [post for post, _ in toy.pairs("en")["test"]]
    expected = load(mmi_model).reply(posts, diverse=True, seed=1)
    assert expected != load(mmi_model).reply(posts)
    assert run(f"memdial reply {mmi_model} --diverse", "\n".join(posts)).out.splitlines() == expected
    generate = f"fairseq-generate {data} {TASK} --diverse --path {mmi_model}"
    assert run(generate).lines("D") == run(f"{generate}:{mmi_model}").lines("D") == expected
    assert "other searches" in attempt(f"{generate} --beam 4 --diverse-beam-groups 2").message


@pytest.mark.parametrize("size", [1, 2, 3])
def test_ngram_blocking(data, trained, size):
    def repeats(flags):
        command = f"fairseq-generate {data} {TASK} --lang en --path {trained} --min-len 12 --max-len-b 12 {flags}"
        replies = [reply.split() for reply in run(command).lines("H")]
        return sum(len(set(zip(*(words[i:] for i in range(size)), strict=False))) < 13 - size for words in replies)

    assert repeats("") > 0
    assert repeats(f"--no-repeat-ngram-size {size}") == 0


def test_unk_appears_only_when_allowed(data, trained):
    command = f"fairseq-generate {data} {TASK} --lang en --path {trained} {NOISE}"
    assert "<unk>" not in " ".join(run(command).lines("H"))
    assert "<unk>" in " ".join(run(f"{command} --allow-unk").lines("H"))


def test_an_ensemble_averages_probabilities(data, trained, tmp_path):
    run(toy.train_command(data, tmp_path, "--langs en --arch gru_encdec --max-update 3", "memd_dialog"))
    other = tmp_path / "checkpoint_last.pt"

    def first_word_probability(path):
        result = run(f"fairseq-generate {data} {TASK} --lang en --path {path} --prefix-size 1 --max-len-b 4")
        return 2 ** float(result.lines("P")[0].split()[0])

    mean = (first_word_probability(trained) + first_word_probability(other)) / 2
    assert first_word_probability(f"{trained}:{other}") == pytest.approx(mean, abs=1e-3)


def test_auxiliary_parts_never_run_when_replying(data, tmp_path):
    run(toy.train_command(data, tmp_path, "--langs zh --arch gru_encdec_attn --max-update 9", "memd_dialog"))
    checkpoint = torch.load(tmp_path / "checkpoint_last.pt")
    for name, weight in checkpoint["model"].items():
        if "aux_" in name:
            weight.fill_(math.nan)
    torch.save(checkpoint, tmp_path / "spoilt.pt")
    command = f"fairseq-generate {data} {USER_DIR} --task memd_dialog --max-len-b 5 --path {tmp_path}"
    assert run(f"{command}/spoilt.pt").lines("P") == run(f"{command}/checkpoint_last.pt").lines("P")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "choose one of en, zh with --lang"),
        ("--lang fr", "no language 'fr': choose en or zh"),
        ("--lang en --gen-subset dev", "no 'dev' split, only: test, train, valid"),
        ("--lang en --path missing.pt", "missing.pt: no such checkpoint"),
    ],
)
def test_wrong_set_ups(data, trained, flags, expected):
    assert expected in attempt(f"fairseq-generate {data} {TASK} --path {trained} {flags}").message


def test_a_forgotten_task_is_named(data, trained):
    assert "needs --task" in attempt(f"fairseq-generate {data}/en {USER_DIR} --path {trained}").message
