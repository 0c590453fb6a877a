"""Every text metric for a list of systems."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from fairseq_memdial import __version__
from fairseq_memdial.corpus.tokenizers import Tokenizer
from fairseq_memdial.evaluation import bleu, significance
from fairseq_memdial.evaluation.diversity import UnitCounter, Units

Scores = dict[str, Any]

_COMMONEST = 5
_CHANCE_PAIRS = 10_000  # a small set is shuffled several times, since 4-grams match rarely by chance
_MOST_SHUFFLES = 5
_MOST_CHANCE_PAIRS = 50_000


@dataclass(frozen=True)
class Scorer:
    """Each field is the `memdial score` flag of the same name."""

    lang: str
    tokenizer: str | None = None
    word_bleu: bool = False
    trials: int = significance.TRIALS
    seed: int = 1

    @property
    def words(self) -> Tokenizer:
        return Tokenizer(self.tokenizer) if self.tokenizer else Tokenizer.of_words(self.lang)

    @property
    def signature(self) -> str:
        fields = {
            "memdial": __version__,
            "sacrebleu": version("sacrebleu"),
            "bleu-tok": self.words.name if self.word_bleu else bleu.bleu_tokenizer(self.lang),
            "smooth": bleu.SMOOTHING,
            "case": "mixed",
            "words": self.words.name,
            "distinct": "corpus-ngrams",
            "trials": self.trials,
            "seed": self.seed,
        }
        return "|".join(f"{name}:{value}" for name, value in fields.items())

    def score(
        self, systems: Mapping[str, Sequence[str]], references: Sequence[str] | None, chance: bool = True
    ) -> list[Scores]:
        """One entry for each system. Each after the first has `p-values` against the first."""
        counter, entries = UnitCounter(self.words.split), []
        first: tuple[np.ndarray | None, dict[str, Units]] | None = None
        for name, replies in systems.items():
            entry: Scores = {"system": name, "lang": self.lang, "replies": len(replies)}
            rows, units = None, counter.units(replies)
            if references is not None:
                rows = self._bleu_rows(replies, references)
                entry |= bleu.bleu_scores(rows.sum(0))
                if chance and len(replies) > 1:
                    entry |= self._chance_level(replies, references)
            for measure, found in units.items():
                entry |= {measure: found.ratio, f"{measure}-count": found.distinct, f"{measure}-total": len(found.ids)}
            entry["length"] = len(units["distinct-1"].ids) / len(replies)
            entry["repetition"] = units["distinct-1"].repeated
            entry["commonest"] = [list(item) for item in Counter(replies).most_common(_COMMONEST)]
            if first is not None and self.trials:
                entry["p-values"] = self._p_values(first, (rows, units), len(replies))
            first = first or (rows, units)
            entries.append(entry | {"signature": self.signature})
        return entries

    def _bleu_rows(self, replies: Sequence[str], references: Sequence[str]) -> np.ndarray:
        if not self.word_bleu:
            return bleu.bleu_rows(replies, references, bleu.bleu_tokenizer(self.lang))
        split = self.words.split
        replies, references = ([" ".join(split(text)) for text in side] for side in (replies, references))
        return bleu.bleu_rows(replies, references, "none")

    def _chance_level(self, replies: Sequence[str], references: Sequence[str]) -> Scores:
        """BLEU when every reply meets another post's reference."""
        rng = np.random.default_rng(self.seed)
        shuffled, others = [], []
        for _ in range(int(np.clip(_CHANCE_PAIRS // len(replies), 1, _MOST_SHUFFLES))):
            order = rng.permutation(len(replies))[:_MOST_CHANCE_PAIRS]
            shuffled += [replies[index] for index in order]
            others += [references[index] for index in np.roll(order, 1)]
        total = self._bleu_rows(shuffled, others).sum(0)
        return {f"chance-{name}": value for name, value in bleu.bleu_scores(total).items()}

    def _p_values(self, first: Any, second: Any, replies: int) -> dict[str, float]:
        (first_rows, first_units), (rows, units) = first, second
        swaps = significance.draw_swaps(replies, self.trials, self.seed)
        found = {} if rows is None else significance.summed_p_values(first_rows, rows, bleu.bleu_scores, swaps)
        return found | {name: significance.distinct_p_value(first_units[name], units[name], swaps) for name in units}
