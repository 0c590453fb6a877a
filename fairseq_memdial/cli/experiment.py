"""memdial experiment"""

import argparse
import re
import shlex
from pathlib import Path

from fairseq_memdial.cli.options import at_least
from fairseq_memdial.commands import run_command
from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.workers import usable_cores
from fairseq_memdial.experiments.settings import claim_folder, data_fingerprint
from fairseq_memdial.experiments.sizes import SIZES
from fairseq_memdial.routes import split_list


def _sizes(text: str) -> tuple[int | None, ...]:
    items = split_list(text.lower())
    if re.search(r"(^|,)\s*\d{1,3},\d{3}\s*(,|$)", text):
        raise argparse.ArgumentTypeError(
            f"in '{text}', a comma may mark thousands. Write 2500 for one size, or '100, 200' for two small ones."
        )
    numbers = sorted({at_least(1)(item) for item in items if item != "all"})
    return (*numbers, *([None] if "all" in items or not numbers else []))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other flag goes to fairseq-train, for this plugin's models. Run the command again to resume."
    add = parser.add_argument
    add("study", choices=("memory", "memd"))
    add("--data", required=True, type=Path, help="a folder made by `memdial prepare`")
    add("--langs", "--lang", type=split_list, help="as in zh,en (default: all in the data folder)")
    add("--size", choices=SIZES, default="small", help="of the models and corpora (default: %(default)s)")
    add("--dest", required=True, type=Path, help="the folder for the runs, the report and results.json")
    add("--train-sizes", type=_sizes, metavar="N,N,all", help="pairs of each language; memd takes the largest")
    add("--seeds", type=at_least(1), metavar="N", help="for the headline rows (default: 3, and 1 for smoke)")
    add("--split", choices=("valid", "test"), default="test", help="to report on (default: %(default)s)")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="default: %(default)s")
    add("--jobs", type=at_least(1), metavar="N", help="commands at a time (default: a core each, up to 8; paper: 1)")
    add("--dry-run", action="store_true", help="only print the training commands")
    parser.set_defaults(other_flags=[])


def run(args: argparse.Namespace) -> None:
    import fairseq_memdial.host.quiet_import  # noqa: F401
    from fairseq_memdial.experiments import memd_study, memory_study, report, results, runner  # these import torch
    from fairseq_memdial.tasks.data import Pairs

    langs, size = args.langs or layout.prepared_langs(args.data), SIZES[args.size]
    if args.train_sizes:
        size = size._replace(memory_sizes=args.train_sizes, memd_size=args.train_sizes[-1])
    available = {lang: Pairs.load(layout.language_folder(args.data, lang), "train").size for lang in langs}
    study = (memory_study.memory_study if args.study == "memory" else memd_study.memd_study)(size, available)
    seeds = study.seeds(args.seeds or size.seeds)
    jobs = args.jobs or (1 if args.size == "paper" or args.device == "cuda" else min(usable_cores(), 8))
    commands = runner.Runner(
        args.data.resolve(), args.dest.resolve(), size, args.split, args.device, jobs, args.other_flags
    )
    references = {lang: commands.pairs(lang).responses for lang in langs}
    if args.dry_run:
        print(*(shlex.join(commands.command(*job, dry_run=True)) for job in commands.trainings(seeds)), sep="\n")
        return

    settings = {"subject": args.study, "--langs": langs, "--size or --train-sizes": size, "flags": args.other_flags}
    claim_folder(args.dest, settings | {"data": data_fingerprint(args.data, langs)})
    found = results.Results(commands.run(seeds), references)
    models = [commands.checkpoint(row, 1) for row in study.pictured]
    figures = ["--dest", args.dest / report.FIGURES, "--overwrite"]
    run_command(["memdial", "analyze", *models, *commands.comparison_flags(study.pictured[0]), *figures])
    about = f"The {args.study} study at size {args.size}, on the {args.split} split of {args.data}."
    report.write_report(study, found, about, args.dest)
    print(f"Open {args.dest / report.REPORT}. results.json and tables.md lie beside it.")
