"""memdial reply, chat, train, tune-mmi and demo."""

import json
import subprocess
import sys

import pytest

from fairseq_memdial import load
from fairseq_memdial.recipes import RECIPES
from tests import toy
from tests.running import attempt, run

SIZES = "--embed-dim 8 --hidden-dim 32 --memory-slots 4"


def test_no_line_stops_reply_or_shifts_the_others(trained):
    odd = [b"", b"   ", b"\xff\xfe", b"so " * 100_000, b"zzz qqq", b"a\rb\x0bc\xe2\x80\xa8d", b"\0", b"</s>"]
    lines = [line for each in odd for line in (each, b"oh grey owl\r")]
    replies = run(f"memdial reply {trained} --lang en --batch-size 3", b"\n".join(lines)).out.split("\n")
    assert len(replies) == len(lines) + 1 and replies[1::2] == ["owl grey too"] * len(odd) and all(replies[:-1])
    assert run(f"memdial reply {trained} --lang en").out == ""


def test_reply_keeps_the_order_across_windows(trained, tmp_path):
    posts, responses = zip(*toy.pairs("en")["train"][:100], strict=True)
    (tmp_path / "posts.txt").write_text("\n".join(posts))
    result = run(f"memdial reply {trained} --lang en --batch-size 1 --input {tmp_path}/posts.txt")
    assert result.out.splitlines() == list(responses)


def test_reply_answers_before_its_input_ends(trained):
    command = [sys.executable, "-m", "fairseq_memdial", "reply", trained, "--lang", "zh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        for post, response in toy.pairs("zh")["test"][:2]:
            print(post, file=process.stdin, flush=True)
            assert process.stdout.readline() == response + "\n"
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", "with --lang"), ("--lang en --input absent", "absent"), ("--lang en --device nowhere", "'nowhere'")],
)
def test_reply_refuses_a_wrong_set_up(trained, flags, expected):
    assert expected in attempt(f"memdial reply {trained} {flags}").message


def test_chat(trained):
    said = run(f"memdial chat {trained} --lang en", "so red cat\n\nnow blue owl\n/quit\nso red cat\n").out
    assert [line.partition("bot> ")[2] for line in said.splitlines() if "bot>" in line] == ["cat red", "owl blue too"]


def test_a_recipe_runs_its_stages_and_resumes(data, tmp_path):
    command = f"memdial train {data} --recipe memd-m --langs en --save-dir {tmp_path} {SIZES} --max-update"
    first = run(f"{command} 6").out
    assert first.count("$ fairseq-train") == 2 and "valid perplexity" in first
    assert {"en/aux_encoder", "en/backward_decoder"} <= toy.parts(tmp_path / "checkpoint_best.pt")
    assert run(f"{command} 6").out.count("# already done") == 2
    longer = run(f"{command} 9 --log-format json").out
    assert (
        longer.count("$ fairseq-train") == 1 and "9  valid perplexity  en_post2post" in longer and "# skipped" in longer
    )
    assert (
        "does not divide"
        in attempt(f"memdial train {data} --recipe spimpmem --save-dir {tmp_path}/x --hidden-dim 30").message
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipes_commands_are_valid(data, recipe):
    from fairseq import options

    import fairseq_memdial.plugin  # noqa: F401
    from fairseq_memdial.recipes import STARTS, plan

    for start in STARTS if RECIPES[recipe].then_memd else [None]:
        stages = plan(recipe, data, ["en", "zh"], data / "run", start, ["--dropout", "0.5"])
        *earlier, last = (
            options.parse_args_and_arch(options.get_training_parser(), each.command[1:]) for each in stages
        )
        assert (last.dropout, last.save_dir) == (0.5, str(data / "run"))
        assert [f"{args.save_dir}/checkpoint_best.pt" for args in earlier] == [last.finetune_from_model][: len(earlier)]
        assert all(("post2post" in args.paths) == (start == "advance-1&3") for args in earlier)


@pytest.mark.parametrize("form", ["bidi", "antilm"])
def test_tuning_reports_what_each_setting_really_scores(data, mmi_model, form):
    from fairseq_memdial.evaluation.scoring import Scorer

    flags = f"--data {data} --mmi {form} --weights 0 1 --bonuses 0 2 --max-len 8 --json"
    found = json.loads(run(f"memdial tune-mmi {mmi_model} {flags}").out)
    posts, responses = zip(*toy.pairs("en")["valid"], strict=True)
    for row in found["tried"]:
        replies = load(mmi_model).reply(posts, mmi=form, mmi_weight=row["weight"], mmi_bonus=row["bonus"], max_len=8)
        assert row["bleu-2"] == Scorer("en").score({"": replies}, responses)[0]["bleu-2"]
    assert (
        found["best"]["bleu-2"]
        == max(row["bleu-2"] for row in found["tried"])
        > min(row["bleu-2"] for row in found["tried"])
    )


def test_the_demo_runs_and_keeps_off_other_folders(tmp_path):
    shown = run(f"memdial demo --dest {tmp_path}/demo --updates 10").out
    assert shown.count("$ fairseq-train") == 2 and shown.count("\n    diverse: ") == 16
    assert "is not empty" in attempt(f"memdial demo --dest {tmp_path}").message
