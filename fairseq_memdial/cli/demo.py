"""memdial demo"""

import argparse
import shlex
import shutil
import time
from pathlib import Path

from fairseq_memdial import load
from fairseq_memdial.cli.options import at_least
from fairseq_memdial.commands import run_command
from fairseq_memdial.corpus import demo_data, layout
from fairseq_memdial.errors import MemdialError

_LANGS = {"en": ["--dropout", "0.15"], "zh": []}  # with the flags that suit each corpus's size
_SHOWN_REPLIES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dest", type=Path, default=Path("memdial-demo"), help="default: %(default)s")
    parser.add_argument(
        "--updates", type=at_least(10), default=2400, help="at most, for each language (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    data = args.dest / "data"
    english, chinese = args.dest / "chitchat.en.tsv", args.dest / "chatterbot.zh.tsv"
    if english.exists():  # an earlier demo
        for folder in (data, *(args.dest / lang for lang in _LANGS)):
            shutil.rmtree(folder, ignore_errors=True)
    elif args.dest.exists() and any(args.dest.iterdir()):
        raise MemdialError(f"{args.dest} is not empty. Choose another --dest.")
    args.dest.mkdir(parents=True, exist_ok=True)

    print("1. Prepare English (chitchat-dataset) and a tiny Chinese corpus (chatterbot-corpus)\n")
    demo_data.write_pairs(demo_data.english_dialogues(), english)
    demo_data.write_pairs(demo_data.chinese_dialogues(), chinese)
    prepare = ["memdial", "prepare", "--dest", data, "--lang"]
    run_command([*prepare, "en", "--train", english, *"--max-chars 60 --vocab-size 2000 --test-size 200".split()])
    run_command([*prepare, "zh", "--train", chinese, "--tokenizer", "char"])

    print("\n2. Train the default recipe on each, for two minutes at most")
    for lang, flags in _LANGS.items():
        print()
        limits = ["--max-update", args.updates, "--stop-time-hours", 0.033, "--log-interval", 200]
        run_command(["memdial", "train", data, "--lang", lang, "--save-dir", args.dest / lang, *flags, *limits])

    print("\n3. Reply to held-out posts, by beam search and with --diverse")
    for lang in _LANGS:
        print()
        _show_replies(args.dest / lang, data / lang)
    print(f"\nDone in {time.monotonic() - started:.0f} seconds. The data, models and logs are in {args.dest}. Try:")
    print(shlex.join(["memdial", "chat", str(args.dest / "en"), "--diverse"]))


def _show_replies(model_folder: Path, data_folder: Path) -> None:
    posts = layout.text_file(data_folder, "test", "post").read_text("utf-8").splitlines()
    posts, model = posts[:: max(1, len(posts) // _SHOWN_REPLIES)][:_SHOWN_REPLIES], load(model_folder)
    plain, diverse = (model.reply(posts, diverse=each, seed=1, max_len=30) for each in (False, True))
    for post, likeliest, drawn in zip(posts, plain, diverse, strict=True):
        print(f"  > {post}\n    beam:    {likeliest}\n    diverse: {drawn}")
