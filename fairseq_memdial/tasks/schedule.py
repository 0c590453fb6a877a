"""Which batch trains which route. All follows from the seed and the position in the epoch."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from fairseq.data.data_utils import batch_by_size

from fairseq_memdial.routes import PATHS, REPLY, Route
from fairseq_memdial.tasks.data import Pairs, RouteBatch


@dataclass(frozen=True)
class BatchLimits:
    pairs: int | None
    tokens: int | None

    def cut(self, pairs: Pairs, order: np.ndarray) -> list[np.ndarray]:
        """Batches of like lengths, by response and then by post. Ties keep their place in `order`."""
        lengths = [sizes[order] for sizes in pairs.sizes.values()]
        by_length = np.lexsort(lengths)
        longest = np.maximum.reduce(lengths)[by_length].astype(np.int64)
        if self.tokens:
            longest = longest.clip(max=self.tokens)  # a longer pair makes a batch of its own
        return batch_by_size(order[by_length], None, longest, self.tokens, self.pairs)


def evaluation_batches(corpora: Mapping[str, Pairs], limits: BatchLimits) -> list[RouteBatch]:
    """Every pair once, as a post to reply to."""
    return [
        RouteBatch(Route(lang, REPLY), indices)
        for lang, pairs in corpora.items()
        for indices in limits.cut(pairs, np.arange(pairs.size))
    ]


@dataclass(frozen=True)
class TrainingSchedule:
    """An epoch is one pass over the largest corpus, in cycles of one update on each route.

    An update takes `group` batches: one for each process and each --update-freq step. A corpus
    that runs out starts over, so every update is full and no process needs a dummy batch.
    """

    corpora: Mapping[str, Pairs]
    paths: Sequence[str]
    limits: BatchLimits
    seed: int
    temperature: float | None = None

    def cycles_of_a_pass(self, group: int) -> dict[str, int]:
        """For each language, roughly: with a token limit, passes differ slightly."""
        return {lang: _cycles([self._one_pass(lang, np.random.default_rng(0))], group) for lang in self.corpora}

    def epoch(self, number: int, group: int) -> list[RouteBatch]:
        rng = np.random.default_rng([abs(self.seed), number])
        passes = {lang: self._one_pass(lang, rng) for lang in self.corpora}
        streams = {lang: itertools.chain(passes[lang], self._more_passes(lang, rng)) for lang in passes}
        # Batches hold pairs of like length. Dividing each gradient by its own token count would
        # weigh short responses more and teach the model to stop early, so all use the mean count.
        mean_tokens = {
            Route(lang, path): int(pairs.sizes[PATHS[path].target].sum()) / len(passes[lang])
            for lang, pairs in self.corpora.items()
            for path in self.paths
        }

        batches = []
        for lang in self._turns(_cycles(list(passes.values()), group), rng):
            update = list(itertools.islice(streams[lang], group))
            for route in (Route(lang, path) for path in self.paths):
                batches += [RouteBatch(route, indices, mean_tokens[route]) for indices in update]
        return batches

    def _turns(self, cycles: int, rng: np.random.Generator) -> list[str]:
        langs = list(self.corpora)
        if self.temperature is None:
            return langs * cycles
        sizes = np.array([pairs.size for pairs in self.corpora.values()])
        weights = (sizes / sizes.max()) ** (1 / self.temperature)
        return [langs[index] for index in rng.choice(len(langs), len(langs) * cycles, p=weights / weights.sum())]

    def _one_pass(self, lang: str, rng: np.random.Generator) -> list[np.ndarray]:
        pairs = self.corpora[lang]
        batches = self.limits.cut(pairs, rng.permutation(pairs.size))
        return [batches[index] for index in rng.permutation(len(batches))]

    def _more_passes(self, lang: str, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            yield from self._one_pass(lang, rng)


def _cycles(passes: Sequence[Sequence[np.ndarray]], group: int) -> int:
    return math.ceil(max(map(len, passes)) / group)
