"""The flags of every command that replies."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_memdial import load
from fairseq_memdial.cli.options import at_least
from fairseq_memdial.decoding.options import DEFAULT_BEAM, DIVERSE_HELP, MMI_WEIGHTS, Decoding

if TYPE_CHECKING:
    from fairseq_memdial.decoding.model import Model

MODEL_HELP = "a checkpoint, a training folder or an exported folder"


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", help="needed only if the model has several")
    parser.add_argument("--mmi-model", type=Path, metavar="MODEL", help="take MMI's models from this second model")
    parser.add_argument("--device", default="cpu", help="such as cuda (default: cpu)")
    parser.add_argument("--int8", action="store_true", help="8-bit decoder weights: faster on a CPU, and not exact")


def load_model(path: Path, args: argparse.Namespace) -> "Model":
    return load(path, langs=args.lang and [args.lang], mmi_model=args.mmi_model, device=args.device, int8=args.int8)


def add_decoding_flags(parser: argparse.ArgumentParser, seed: int | None = 1) -> None:
    add_model_flags(parser)
    add = parser.add_argument_group("search").add_argument
    add("--beam", type=at_least(1), metavar="N", help=f"default: {DEFAULT_BEAM}")
    add("--min-len", type=int, metavar="N", help=f"in tokens (default: {Decoding.min_len})")
    add("--max-len", type=int, metavar="N", help=f"in tokens (default: {Decoding.max_len})")
    add("--lenpen", type=float, metavar="A", help="rank by log-probability / length ** A (default: 1)")
    add("--no-repeat-ngram-size", type=int, metavar="N", help="no N tokens come twice in a reply")
    add("--allow-unk", action="store_true", help="let replies contain <unk>")
    add("--batch-size", type=int, metavar="N", help=f"default: {Decoding.batch_size}")

    add = parser.add_argument_group("sampling").add_argument
    add("--sampling", action="store_true", help="draw replies instead of searching")
    add("--top-k", "--sampling-topk", type=int, metavar="K", help="draw among the K likeliest tokens")
    add("--top-p", "--sampling-topp", type=float, metavar="P", help="draw among the likeliest tokens that sum to P")
    add("--temperature", type=float, metavar="T", help="default: 1")
    add("--seed", type=at_least(0), default=seed, metavar="N", help=f"default: {seed or 'a new one each time'}")

    add = parser.add_argument_group("diverse replies").add_argument
    add("--diverse", action="store_true", help=DIVERSE_HELP["diverse"])
    add("--diverse-weight", type=float, metavar="W", help=DIVERSE_HELP["diverse_weight"])
    add("--diverse-min-p", type=float, metavar="P", help=DIVERSE_HELP["diverse_min_p"])
    add("--diverse-penalty", type=float, metavar="R", help=DIVERSE_HELP["diverse_penalty"])

    add = parser.add_argument_group("MMI").add_argument
    add("--mmi", choices=MMI_WEIGHTS, help="rerank by the backward model, or search against the language model")
    weights = ", ".join(f"{weight} for {form}" for form, weight in MMI_WEIGHTS.items())
    add("--mmi-weight", type=float, metavar="W", help=f"default: {weights}")
    add("--mmi-bonus", type=float, metavar="B", help="added for each token of the reply (default: 0)")
    add("--mmi-words", type=int, metavar="N", help=f"tokens that antilm applies to (default: {Decoding.mmi_words})")
