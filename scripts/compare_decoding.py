"""Diversity against relevance, for each way of decoding.

    python scripts/compare_decoding.py score data --judge JUDGE --models SEED1 SEED2 SEED3 > weibo.json
    python scripts/compare_decoding.py report weibo.json daily.json --plot diversity.png

The models have one language. The judge is a backward model that was trained apart.
"""

import argparse
import contextlib
import json
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from fairseq_memdial import load
from fairseq_memdial.analysis.figures import style
from fairseq_memdial.commands import USER_DIR, run_command
from fairseq_memdial.decoding.loading import load_judge
from fairseq_memdial.decoding.model import Model
from fairseq_memdial.decoding.options import DecodingOptions
from fairseq_memdial.evaluation.prepared_text import TextPairs
from fairseq_memdial.evaluation.relevance import judged_relevance
from fairseq_memdial.evaluation.reply_files import generated_nbest
from fairseq_memdial.evaluation.scoring import Scorer, Scores
from fairseq_memdial.evaluation.tables import format_table

LONGEST_REPLY = 50
OURS: dict[tuple[str, Any], DecodingOptions] = {
    ("beam", 5): {},
    **{("top-p", share): {"top_p": share} for share in (0.3, 0.6, 0.9)},
    **{("--diverse", weight): {"diverse_weight": weight} for weight in (0.0, 0.5, 0.85, 1.0)},
}
DIVERSE_BEAM_STRENGTHS = (0.5, 2.0)
TABLED = {("beam", 5), ("diverse beam", 2.0), ("top-p", 0.6), ("top-p", 0.9), ("--diverse", 0.85), ("references", "")}
METRICS = {"distinct-2": ".3f", "distinct-s": ".2f", "relevance": ".2f", "repetition": ".3f", "bleu-2": ".1f"}


def diverse_beam(model: Model, data: Path, split: str, strength: float) -> list[str]:
    """One of the five groups' replies at random: the best of them is mostly plain beam search's."""
    search = f"--beam 5 --nbest 5 --diverse-beam-groups 5 --diverse-beam-strength {strength} --gen-subset {split}"
    command = ["fairseq-generate", data, *USER_DIR, "--task", "memd_dialog", "--path", model.path, *search.split()]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        output = run_command([*command, "--max-len-b", LONGEST_REPLY], Path(folder, "log"))
    found = generated_nbest(output.split("\n"))
    choose = random.Random(1).choice
    return [choose(found[number]) for number in sorted(found)]


def score(args: argparse.Namespace) -> None:
    judge, rows = load_judge(args.judge), []
    for seed, model in enumerate(map(load, args.models), 1):
        (lang,) = model.langs
        posts, references = TextPairs.read(args.data, lang, args.split)
        common: DecodingOptions = {"max_len": LONGEST_REPLY, "seed": seed}
        systems = {key: model.reply(posts, **(common | how)) for key, how in OURS.items()}
        for strength in DIVERSE_BEAM_STRENGTHS:
            systems["diverse beam", strength] = diverse_beam(model, args.data, args.split, strength)
        if seed == 1:
            systems["references", ""] = list(references)
        for (method, setting), replies in systems.items():
            (scores,) = Scorer(lang).score({"": replies}, references, chance=False)
            scores |= judged_relevance(judge, lang, posts, replies, seed)
            rows.append(scores | {"method": method, "setting": setting, "seed": seed})
    print(json.dumps(rows, ensure_ascii=False))


def spread(rows: list[Scores], metric: str) -> str:
    values, digits = [row[metric] for row in rows], METRICS[metric]
    return f"{statistics.mean(values):{digits}}" + (f" ± {statistics.stdev(values):{digits}}" if rows[1:] else "")


def report(args: argparse.Namespace) -> None:
    table = []
    with rc_context(style()):
        figure = Figure((3.8 * len(args.scores), 3.6))
        for file, panel in zip(args.scores, figure.subplots(1, len(args.scores), squeeze=False)[0], strict=True):
            methods: dict[str, dict[Any, list[Scores]]] = defaultdict(lambda: defaultdict(list))
            for row in json.loads(file.read_text("utf-8")):
                methods[row["method"]][row["setting"]].append(row)
            for method, settings in methods.items():
                points = [
                    [statistics.mean(row[metric] for row in rows) for metric in ("distinct-2", "relevance")]
                    for rows in settings.values()
                ]
                panel.plot(*zip(*points, strict=True), marker="o", label=method)
                for (setting, rows), (x, y) in zip(settings.items(), points, strict=True):
                    if (method, setting) in TABLED:
                        panel.annotate(str(setting), (x, y), xytext=(4, -9), textcoords="offset points", fontsize=8)
                        table.append([file.stem, f"{method} {setting}", *(spread(rows, each) for each in METRICS)])
            panel.set(title=file.stem, xlabel="distinct-2", ylabel="relevance: log p(post | reply)")
        figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=len(methods))
        figure.savefig(args.plot, dpi=100)
    print(format_table(table, ["corpus", "decoding", *METRICS], "text"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    scoring, reporting = commands.add_parser("score"), commands.add_parser("report")
    scoring.add_argument("data", type=Path)
    scoring.add_argument("--judge", required=True, type=Path)
    scoring.add_argument("--models", required=True, type=Path, nargs="+")
    scoring.add_argument("--split", default="test")
    scoring.set_defaults(run=score)
    reporting.add_argument("scores", type=Path, nargs="+")
    reporting.add_argument("--plot", required=True, type=Path)
    reporting.set_defaults(run=report)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
