"""The distinct measures (MEMD §4.4), kept as the units that each reply contributes."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

MEASURES = ("distinct-1", "distinct-2", "distinct-b", "distinct-s")
_BEGINNING_WORDS = 4


class Units(NamedTuple):
    """One measure's words, bigrams, beginnings or sentences, in one system's replies."""

    ids: np.ndarray  # equal units have equal ids, across the systems of one UnitCounter
    replies: np.ndarray  # the reply that each comes from

    @property
    def distinct(self) -> int:
        return len(np.unique(self.ids))

    @property
    def ratio(self) -> float:
        return self.distinct / max(len(self.ids), 1)

    @property
    def repeated(self) -> float:
        """The share of words that their own reply has had before."""
        firsts = len(np.unique(self.replies.astype(np.int64) << 32 | self.ids))
        return (len(self.ids) - firsts) / max(len(self.ids), 1)


class UnitCounter:
    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self._split = split
        self._words: dict[str, int] = defaultdict(itertools.count().__next__)
        self._phrases: dict[str, int] = defaultdict(itertools.count().__next__)

    def units(self, replies: Sequence[str]) -> dict[str, Units]:
        words: list[int] = []
        lengths, beginnings, sentences = [], [], []
        for tokens in map(self._split, replies):
            words += map(self._words.__getitem__, tokens)
            lengths.append(len(tokens))
            beginnings.append(self._phrases[" ".join(tokens[:_BEGINNING_WORDS])])  # a shorter reply is its own
            sentences.append(self._phrases[" ".join(tokens)])
        ids, numbers = np.array(words, np.int64), np.arange(len(replies), dtype=np.int32)
        owners = np.repeat(numbers, lengths)
        within_reply = owners[1:] == owners[:-1]
        bigrams = Units((ids[:-1] << 32 | ids[1:])[within_reply], owners[1:][within_reply])
        found = Units(ids, owners), bigrams, Units(np.array(beginnings), numbers), Units(np.array(sentences), numbers)
        return dict(zip(MEASURES, found, strict=True))
