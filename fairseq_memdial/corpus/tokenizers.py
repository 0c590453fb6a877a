"""Tokenizers: text to tokens that hold no white space, and back."""

import functools
import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_memdial.corpus.symbols import unescape

_CJK = "[\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff]"
_HAS_CJK = re.compile(_CJK).search
_SPACE_IN_CJK = re.compile(f" (?<={_CJK} )(?={_CJK})")
_SPACE_IN_CHINESE = re.compile(r" (?:(?<![A-Za-z0-9] )|(?![A-Za-z0-9]))")
_CHINESE_CODES = {"zh", "zho", "chi", "cmn", "yue", "cn", "chinese"}
WORD_START = "▁"  # sentencepiece's mark, which `char` uses too


def is_chinese(lang: str) -> bool:
    return re.split("[-_]", lang.lower())[0] in _CHINESE_CODES


def normalize(text: str) -> str:
    """Composed accents, single spaces, and none inside Chinese: a spaced corpus reads like raw text."""
    words = unicodedata.normalize("NFC", text).split()
    text = " ".join(words)
    if len(words) < 2 or text.isascii():
        return text
    if len(text) == 2 * len(words) - 1 and _HAS_CJK(text):
        return "".join(words)
    return _SPACE_IN_CJK.sub("", text)


Split = Callable[[str], list[str]]


def _chinese_splitter(cut: Split) -> Split:
    def split(text: str) -> list[str]:
        text = normalize(text)
        words = cut(text)
        return [word for word in words if word != " "] if " " in text else words

    return split


def _load_jieba(_: bytes) -> Split:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    return _chinese_splitter(jieba.lcut)


def _load_rjieba(_: bytes) -> Split:
    import rjieba

    return _chinese_splitter(rjieba.cut)


def _join_chinese(tokens: Sequence[str]) -> str:
    return _SPACE_IN_CHINESE.sub("", " ".join(tokens))


def _load_sentencepiece(model: bytes) -> Split:
    import sentencepiece

    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return lambda text: processor.encode_as_pieces(normalize(text))


def _join_pieces(tokens: Sequence[str]) -> str:
    return " ".join("".join(tokens).replace(WORD_START, " ").split())


def _split_characters(text: str) -> list[str]:
    tokens: list[str] = []
    for word in normalize(text).split():
        tokens += [WORD_START + word[0] if tokens else word[0], *word[1:]]
    return tokens


def _join_characters(tokens: Sequence[str]) -> str:
    spaced = (" " + token[1:] if token[1:] and token[0] == WORD_START else token for token in tokens)
    return "".join(spaced).strip()


def _load_words(_: bytes) -> Split:
    import regex  # unlike re, it counts combining marks, such as Hindi's vowels, as part of a word

    find = regex.compile(r"</?\w+>|\w+(?:(?:['’-]|(?<=\d)[.,:](?=\d))\w+)*|\X").findall
    return lambda text: [token for word in unicodedata.normalize("NFC", text).split() for token in find(word)]


def _join_words(tokens: Sequence[str]) -> str:
    text = re.sub(r" (?=[.,!?;:%)\]}»”…،؟।])|(?<=[(\[{«“¿¡$]) ", "", " ".join(tokens))
    return re.sub(f"(?<={_CJK}) | (?={_CJK})", "", re.sub(r'" (.*?) ?"', r'"\1"', text))


class _Kind(NamedTuple):
    load: Callable[[bytes], Split]
    join: Callable[[Sequence[str]], str]


TOKENIZERS = {
    "rjieba": _Kind(_load_rjieba, _join_chinese),
    "jieba": _Kind(_load_jieba, _join_chinese),
    "spm": _Kind(_load_sentencepiece, _join_pieces),
    "word": _Kind(_load_words, _join_words),
    "char": _Kind(lambda _: _split_characters, _join_characters),
    "space": _Kind(lambda _: str.split, " ".join),
}


@dataclass(frozen=True)
class Tokenizer:
    """A tokenizer as plain data. Its library loads on first use."""

    name: str
    model: bytes = b""

    @classmethod
    def of_words(cls, lang: str) -> "Tokenizer":
        """The tokenizer that cuts a language into words, with no training."""
        return cls("rjieba" if is_chinese(lang) else "word")

    @property
    def split(self) -> Split:
        return _load(self)

    def join(self, tokens: Sequence[str]) -> str:
        return TOKENIZERS[self.name].join(tokens)

    def join_symbols(self, symbols: str) -> str:
        """From spaced dictionary symbols, as fairseq prints them."""
        return self.join([*map(unescape, symbols.split())])


@functools.lru_cache(maxsize=32)
def _load(tokenizer: Tokenizer) -> Split:
    return TOKENIZERS[tokenizer.name].load(tokenizer.model)
