"""`memdial prepare`, as a function: dialogue files in, one language's folder out."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_memdial.corpus import layout, selection, word_vectors
from fairseq_memdial.corpus.best_response import keep_best_responses
from fairseq_memdial.corpus.cleaning import Filters
from fairseq_memdial.corpus.encoding import VocabularyOptions, encode_folders
from fairseq_memdial.corpus.formats.detect import read_files
from fairseq_memdial.corpus.formats.names import ReadOptions
from fairseq_memdial.corpus.pair_table import TEST, TRAIN, VALID, PairTable
from fairseq_memdial.corpus.pretrained import PretrainedEmbeddings
from fairseq_memdial.corpus.report import Report, count_fates, describe_drops, write_report
from fairseq_memdial.corpus.text import InputFile
from fairseq_memdial.corpus.tokenizers import Tokenizer
from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.corpus.workers import usable_cores
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.staging import check_replaceable, staged_folder


@dataclass(frozen=True)
class PrepareOptions:
    """Each field is the flag of the same name."""

    lang: str
    dest: Path
    train: Sequence[Path]
    valid: Sequence[Path] = ()
    test: Sequence[Path] = ()
    overwrite: bool = False
    keep_duplicates: bool = False
    keep_overlap: bool = False
    best_response: bool = False
    valid_size: int | None = None
    test_size: int | None = None
    sample: int | None = None
    word2vec: Sequence[int] = ()
    embeddings: InputFile | None = None
    embeddings_from: str | None = None
    embeddings_width: Sequence[int] = (128,)  # the default recipe's
    seed: int = 1
    workers: int = field(default_factory=usable_cores)

    @property
    def folder(self) -> Path:
        return self.dest / layout.check_lang(self.lang)


def prepare(
    options: PrepareOptions,
    reading: ReadOptions,
    filters: Filters,
    vocabulary: VocabularyOptions | Vocabulary,
) -> Report:
    dialogues = read_files({split: getattr(options, split) for split in layout.SPLITS}, reading)
    check_replaceable(options.folder, options.overwrite, layout.is_own_file)
    model = options.embeddings_from and PretrainedEmbeddings(options.embeddings_from, options.embeddings_width)
    with staged_folder(options.folder) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch_name:
        scratch = Path(scratch_name)
        counts = _write_text(PairTable.read(dialogues, filters, scratch, options.workers), folder, scratch, options)
        encoded = encode_folders([folder], vocabulary, scratch, options.workers)
        for width in options.word2vec:
            word_vectors.train_word2vec(encoded, folder, width, options.seed, scratch, options.workers)
        if options.embeddings is not None:
            word_vectors.import_vectors(options.embeddings, encoded.vocabulary, folder)
        if model:
            word_vectors.take_vectors(model, encoded.vocabulary, folder)
        return write_report(folder, counts, encoded)


def _write_text(table: PairTable, folder: Path, scratch: Path, options: PrepareOptions) -> Report:
    """Chooses each split's pairs, writes their text and returns the counts."""
    given = [split for split in (VALID, TEST) if (table.split == split).any()]
    if not options.keep_duplicates:
        selection.drop_duplicates(table)
    if not options.keep_overlap:
        selection.drop_leaks(table)
    for split in (TRAIN, *given):
        _require_pairs(table, split, options)
    if options.best_response:
        keep_best_responses(table, Tokenizer.of_words(options.lang), scratch, options.workers)

    sizes = {TEST: options.test_size, VALID: options.valid_size}
    if held_out := {split: size for split, size in sizes.items() if split not in given and size != 0}:
        selection.hold_out(table, held_out, options.seed)
    if options.sample is not None:
        selection.sample(table, options.sample, options.seed)

    counts = {}
    for split in sorted([TRAIN, *given, *held_out]):
        name = layout.SPLITS[split]
        counts[name] = count_fates(table, split) | {"held_out": split in held_out}
        for side in layout.SIDES:
            table.write_text(table.kept(split), side, layout.text_file(folder, name, side))
    return counts


def _require_pairs(table: PairTable, split: int, options: PrepareOptions) -> None:
    if not (counts := count_fates(table, split))["kept"]:
        name = layout.SPLITS[split]
        files = ", ".join(map(str, getattr(options, name) or options.train))
        raise MemdialError(f"{files}: no {name} pair is left (dropped: {describe_drops(counts)})")
