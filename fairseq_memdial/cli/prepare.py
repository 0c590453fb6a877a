"""memdial prepare"""

import argparse
from pathlib import Path

from fairseq_memdial.cli.options import at_least, collect
from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.cleaning import Filters
from fairseq_memdial.corpus.encoding import WORD_VOCAB_SIZE, VocabularyOptions
from fairseq_memdial.corpus.formats.detect import FORMATS
from fairseq_memdial.corpus.formats.names import ReadOptions
from fairseq_memdial.corpus.prepare import PrepareOptions, prepare
from fairseq_memdial.corpus.report import format_report
from fairseq_memdial.corpus.subwords import LARGEST_DEFAULT_SIZE
from fairseq_memdial.corpus.text import InputFile
from fairseq_memdial.corpus.tokenizers import TOKENIZERS, is_chinese
from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.errors import MemdialError


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, or 'tab'")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--lang", required=True, help="a name for the language, such as zh or en")
    for split in layout.SPLITS:
        about = "one or more dialogue files" if split == "train" else "default: held out from --train"
        add(f"--{split}", required=split == "train", type=Path, nargs="+", action="extend", metavar="FILE", help=about)
    add("--dest", required=True, type=Path, help="the data folder; this command writes DEST/LANG")
    add("--overwrite", action="store_true", help="replace DEST/LANG")
    add("--workers", type=at_least(1), metavar="N", help="processes (default: one for each core)")

    add = parser.add_argument_group(
        "reading", "The format and the columns are recognised; these override."
    ).add_argument
    add("--format", choices=FORMATS)
    add("--encoding", help="default: utf-8")
    for side in layout.SIDES:
        add(f"--{side}-column", metavar="NAME", help=f"the {side}'s column or field, or its number from 1")
    add("--no-header", action="store_true", help="the first row is a pair")
    add("--separator", type=_separator, metavar="CHAR")
    add("--quoting", choices=("csv", "none"), help="whether quotes enclose cells, or are text")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")

    add = parser.add_argument_group("cleaning").add_argument
    add("--min-chars", type=at_least(1), metavar="N", help=f"shortest text kept (default: {Filters.min_chars})")
    add("--max-chars", type=at_least(1), metavar="N", help=f"longest text kept (default: {Filters.max_chars})")
    add("--drop-pattern", action="append", metavar="REGEX", help="drop pairs in which this is found, such as alink")
    add("--best-response", action="store_true", help="keep for each post the response with the most frequent bigrams")
    add("--keep-duplicates", action="store_true")
    add("--keep-overlap", action="store_true", help="keep training pairs that are also in --valid or --test")

    add = parser.add_argument_group("splitting").add_argument
    for split in ("valid", "test"):
        add(f"--{split}-size", type=at_least(0), metavar="N", help="pairs to hold out (default: 5%%, at most 2,000)")
    add("--sample", type=at_least(1), metavar="N", help="keep N training pairs; a larger sample contains a smaller one")
    add("--seed", type=at_least(0), metavar="N", help=f"default: {PrepareOptions.seed}")

    add = parser.add_argument_group("vocabulary").add_argument
    add("--tokenizer", choices=TOKENIZERS, help="default: rjieba for Chinese, otherwise spm")
    sizes = f"{WORD_VOCAB_SIZE:,} words, or up to {LARGEST_DEFAULT_SIZE:,} spm pieces"
    add("--vocab-size", type=at_least(5), metavar="N", help=f"default: {sizes}")
    add("--min-count", type=at_least(1), metavar="N", help="rarer words become <unk> (default: 1)")
    add("--vocab-from", type=Path, metavar="PATH", help="use the vocabulary of a model or of prepared data")

    add = parser.add_argument_group(
        "word vectors", "Training starts from those as wide as its --embed-dim."
    ).add_argument
    add("--embeddings-from", metavar="MODEL", help="a Hugging Face model or folder, as FacebookAI/xlm-roberta-base")
    width = PrepareOptions.embeddings_width[0]
    add("--embeddings-width", type=at_least(1), nargs="+", metavar="WIDTH", help=f"of those (default: {width})")
    add("--word2vec", type=at_least(1), nargs="+", metavar="WIDTH", help="learn them from the training split")
    add("--embeddings", type=Path, metavar="FILE", help="a file in word2vec, GloVe or fastText format")


def run(args: argparse.Namespace) -> None:
    if args.embeddings_width and not args.embeddings_from:
        raise MemdialError("--embeddings-width needs --embeddings-from")
    args.embeddings = args.embeddings and InputFile(args.embeddings)
    options = collect(PrepareOptions, args)
    report = prepare(options, collect(ReadOptions, args), collect(Filters, args), _vocabulary(args))
    print(format_report(options.folder, report))


def _vocabulary(args: argparse.Namespace) -> VocabularyOptions | Vocabulary:
    if args.vocab_from is None:
        args.tokenizer = args.tokenizer or ("rjieba" if is_chinese(args.lang) else "spm")
        return collect(VocabularyOptions, args)
    if args.tokenizer or args.vocab_size or args.min_count:
        raise MemdialError("--vocab-from fixes the vocabulary: leave out --tokenizer, --vocab-size and --min-count")
    source: Path = args.vocab_from
    if source.is_dir() and not (source / "checkpoint_best.pt").exists():
        known = {lang: Vocabulary.read(layout.language_folder(source, lang)) for lang in layout.prepared_langs(source)}
    else:
        from fairseq_memdial.stored_model import StoredModel  # imports torch

        known = StoredModel.read(source).info.vocabularies
    first = next(iter(known.values()))
    if args.lang not in known and any(first.difference(other) for other in known.values()):
        raise MemdialError(f"{source} has a vocabulary for each of {', '.join(known)}. Give one of them as --lang.")
    return known.get(args.lang, first)
