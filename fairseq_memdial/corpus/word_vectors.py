"""Word vectors for a prepared language, as a matrix in dictionary order. A word without one has NaN."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.binarize import LINE_END_NUMBER
from fairseq_memdial.corpus.encoding import EncodedText
from fairseq_memdial.corpus.pretrained import PretrainedEmbeddings
from fairseq_memdial.corpus.text import InputFile
from fairseq_memdial.corpus.tokenizers import WORD_START
from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.errors import MemdialError

logger = logging.getLogger(__name__)

_REPRODUCIBLE_BYTES = 30_000_000  # up to here word2vec uses one thread, so a seed fixes its result

Vectors = Iterable[tuple[str, np.ndarray]]


def train_word2vec(encoded: EncodedText, folder: Path, width: int, seed: int, scratch: Path, workers: int) -> None:
    """Skip-gram on the training posts and responses (MEMD §4.3)."""
    from gensim.models import Word2Vec

    spelled = np.array([f"{number} " for number in range(len(encoded.text.tokens))], object)
    spelled[LINE_END_NUMBER] = "\n"
    corpus = scratch / "word2vec.txt"
    with corpus.open("w") as stream:
        for side in layout.SIDES:
            for block in encoded.text.blocks(layout.text_file(folder, "train", side)):
                stream.write("".join(spelled[block]))

    logger.info("training %d-wide word vectors", width)
    threads = workers if corpus.stat().st_size > _REPRODUCIBLE_BYTES else 1
    learnt = Word2Vec(corpus_file=str(corpus), vector_size=width, sg=1, min_count=1, seed=seed, workers=threads).wv
    tokens = [encoded.text.tokens[int(number)] for number in learnt.index_to_key]
    _save(zip(tokens, learnt.vectors, strict=True), encoded.vocabulary, folder, "word2vec")


def import_vectors(file: InputFile, vocabulary: Vocabulary, folder: Path) -> None:
    """From word2vec's, GloVe's or fastText's text format, or word2vec's binary one (.bin)."""
    known = vocabulary.sides["response"].ids
    mark = WORD_START if vocabulary.tokenizer.name == "spm" else ""

    def token_of(word: str) -> str | None:
        return next((token for token in (mark + word, word) if token in known), None)

    vectors = _binary_vectors(file) if file.suffix == ".bin" else _text_vectors(file, lambda word: bool(token_of(word)))
    _save(((token_of(word) or word, vector) for word, vector in vectors), vocabulary, folder, file.path)


def take_vectors(model: PretrainedEmbeddings, vocabulary: Vocabulary, folder: Path) -> None:
    for vectors in model.vectors(vocabulary):
        _save(vectors, vocabulary, folder, model.name)


def _text_vectors(file: InputFile, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, np.ndarray]]:
    width = None
    for number, line in file.lines():
        if width is None:
            fields = line.split()
            has_sizes = len(fields) == 2 and all(map(str.isdecimal, fields))
            width = int(fields[1]) if has_sizes else len(fields) - 1
            if has_sizes:
                continue
        if not is_wanted(line.split(None, 1)[0]):
            continue
        word, *numbers = line.rsplit(None, width)  # GloVe has words with spaces
        try:
            vector = np.array(numbers, np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if len(vector) != width or not width or not np.isfinite(vector).all():
            raise file.error(f"expected a word and {width or 'some'} numbers", number)
        yield word, vector


def _binary_vectors(file: InputFile) -> Vectors:
    from gensim.models import KeyedVectors

    try:
        stored = KeyedVectors.load_word2vec_format(str(file.path), binary=True, unicode_errors="replace")
    except (ValueError, EOFError):
        raise file.error("this is not word2vec's binary format. From fastText, use the .vec file.") from None
    return zip(stored.index_to_key, stored.vectors, strict=True)


def _save(vectors: Vectors, vocabulary: Vocabulary, folder: Path, source: object) -> None:
    words = vocabulary.sides["response"]
    if words != vocabulary.sides["post"]:
        raise MemdialError("word vectors need one dictionary for posts and responses, and this vocabulary has two")
    rows = {words.ids[token]: vector for token, vector in vectors if token in words.ids}
    if not rows:
        raise MemdialError(f"{source} has a vector for none of the vocabulary's words")
    matrix = np.full((len(words), len(next(iter(rows.values())))), np.nan, np.float32)
    matrix[list(rows)] = list(rows.values())
    if (file := layout.embeddings_file(folder, matrix.shape[1])).exists():
        raise MemdialError(f"{source} would replace other {matrix.shape[1]}-wide vectors. Ask for each width once.")
    np.save(file, matrix)
    logger.info(
        "%s: %d-wide vectors for %s of %s words", source, matrix.shape[1], f"{len(rows):,}", f"{len(words.ids):,}"
    )


def load_vectors(folder: Path, width: int) -> np.ndarray | None:
    file = layout.embeddings_file(folder, width)
    if file.exists():
        logger.info("starting the embeddings from %s", file)
        return np.load(file)
    for other in folder.glob(layout.embeddings_file(folder, "*").name):
        logger.warning("%s is not used, because --embed-dim is %d", other, width)
    return None
