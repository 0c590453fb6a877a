"""memdial train"""

import argparse
import shlex
from pathlib import Path

from fairseq_memdial.corpus import layout
from fairseq_memdial.recipes import RECIPES, STARTS, plan, run_stages
from fairseq_memdial.routes import split_list


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = (
        "Any other flag goes to fairseq-train, in every stage. Run the command again to resume.\n\nrecipes:\n"
    )
    parser.epilog += "\n".join(f"  {name:<15}{recipe.about}" for name, recipe in RECIPES.items())
    add = parser.add_argument
    add("data", type=Path, help="a folder made by `memdial prepare`")
    add("--recipe", type=str.lower, choices=RECIPES, default="small", metavar="NAME", help="default: small")
    add("--langs", "--lang", type=split_list, help="as in zh,en (default: all in the data folder)")
    add("--save-dir", "--dest", required=True, type=Path, help="the model will be SAVE_DIR/checkpoint_best.pt")
    add("--start", choices=STARTS, help=f"MEMD's pretraining (default: {STARTS[0]})")
    add("--dry-run", action="store_true", help="only print the commands")
    parser.set_defaults(other_flags=[])


def run(args: argparse.Namespace) -> None:
    langs = args.langs or layout.prepared_langs(args.data)
    for lang in langs:
        layout.language_folder(args.data, lang)
    stages = plan(args.recipe, args.data, langs, args.save_dir, args.start, args.other_flags)
    if args.dry_run:
        print(*(shlex.join(stage.command) for stage in stages), sep="\n")
    else:
        run_stages(stages)
        print(f"The model is {stages[-1].best}")
        if by_lang := sorted(args.save_dir.glob("checkpoint_best_*.pt")):
            print("Each language is at its best in its own checkpoint:", *by_lang)
