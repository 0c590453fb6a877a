"""memdial evaluate"""

import argparse
import logging
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from fairseq_memdial.cli.comparing import add_comparison_flags, each_model
from fairseq_memdial.cli.options import collect
from fairseq_memdial.cli.scoring_flags import add_scoring_flags
from fairseq_memdial.decoding.options import Decoding
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.evaluation.scoring import Scorer, Scores
from fairseq_memdial.evaluation.tables import format_scores

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_comparison_flags(parser, limit=None)
    add_scoring_flags(parser)
    parser.add_argument(
        "--judge", type=Path, metavar="MODEL", help="a backward model that scores the replies' relevance"
    )
    parser.add_argument("--with-replies", action="store_true", help="with --json, list all the replies as `texts`")


def run(args: argparse.Namespace) -> None:
    from fairseq_memdial.analysis.measurements import inner_measures  # these import torch
    from fairseq_memdial.decoding.loading import load_judge
    from fairseq_memdial.evaluation.relevance import judged_relevance, relevance

    decoding = collect(Decoding, args)
    judge = load_judge(args.judge, args.device) if args.judge else None
    replies: dict[str, dict[str, list[str]]] = defaultdict(dict)
    references = {}
    measured: dict[tuple[str, str], Scores] = {}
    for name, model, by_lang in each_model(args):
        for lang, pairs in by_lang.items():
            if judge is not None and lang not in judge.langs:
                raise MemdialError(f"{judge.path} judges {', '.join(judge.langs)}, not {lang}. Choose one with --lang.")
            logger.info("%s, %s: replying to %s posts", name, lang, f"{len(pairs.posts):,}")
            replies[lang][name] = model.reply(pairs.posts, lang, **asdict(decoding))
            references[lang] = pairs.responses
            measured[lang, name] = relevance(model, lang, *pairs, args.seed) | inner_measures(model, lang, pairs)
            if judge is not None:
                measured[lang, name] |= judged_relevance(judge, lang, pairs.posts, replies[lang][name], args.seed)
            if args.with_replies:
                measured[lang, name]["texts"] = replies[lang][name]

    entries = []
    for lang, systems in replies.items():
        scorer = collect(Scorer, args, lang=lang)
        entries += [entry | measured[lang, entry["system"]] for entry in scorer.score(systems, references[lang])]
    print(format_scores(entries, args.format))
