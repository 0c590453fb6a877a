"""Prepared pairs, and batches of them for a route."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset, indexed_dataset
from torch import Tensor
from torch.utils.data import Subset

from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.symbols import PAD
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.nn.network import pad, shift_right
from fairseq_memdial.routes import PATHS, Route

_COUNTED_PAIRS = 40_000  # enough for a starting point, and quick on any corpus


class Pairs(NamedTuple):
    """One language's split, by side. Posts awaiting a reply have no responses."""

    sentences: dict[str, Any]  # each indexable, giving ids that end with EOS
    sizes: dict[str, np.ndarray]

    @property
    def size(self) -> int:
        return len(self.sizes["post"])

    def subset(self, indices: np.ndarray) -> "Pairs":
        sentences = {side: Subset(lines, indices.tolist()) for side, lines in self.sentences.items()}
        return Pairs(sentences, {side: sizes[indices] for side, sizes in self.sizes.items()})

    def word_counts(self, side: str, vocab_size: int) -> list[int]:
        """Not the dictionary's: those lack <unk> and the end, and may be of other text or of both sides."""
        spread = range(0, self.size, math.ceil(self.size / _COUNTED_PAIRS))
        return torch.cat([self.sentences[side][index] for index in spread]).bincount(minlength=vocab_size).tolist()

    @classmethod
    def of_posts(cls, posts: Sequence[Tensor]) -> "Pairs":
        return cls({"post": posts}, {"post": np.array([len(post) for post in posts])})

    @classmethod
    def load(cls, folder: Path, split: str) -> "Pairs":
        sentences = {side: _load_side(folder, split, side) for side in layout.SIDES}
        posts, responses = map(len, sentences.values())
        if posts != responses or not posts:
            raise MemdialError(
                f"{folder}: the {split} split has {posts:,} posts and {responses:,} responses. "
                "Prepare it again, from files with one line for each pair."
            )
        return cls(sentences, {side: np.array(lines.sizes) for side, lines in sentences.items()})


def _load_side(folder: Path, split: str, side: str) -> Any:
    prefix = layout.binary_prefix(folder, split, side)
    kind = indexed_dataset.infer_dataset_impl(prefix)
    if kind is None:
        present = sorted({file.name.partition(".")[0] for file in folder.glob(f"*.post-response.{side}*")})
        raise MemdialError(
            f"{folder} has no '{split}' split, only: {', '.join(present) or 'none'}. Prepare it, or choose "
            "another with --train-subset, --valid-subset or --gen-subset."
        )
    dictionary = Dictionary.load(str(layout.dictionary_file(folder, side))) if kind == "raw" else None
    kind = "lazy" if kind == "cached" else kind  # the same files, without having to prefetch
    return indexed_dataset.make_dataset(prefix, kind, fix_lua_indexing=True, dictionary=dictionary)


class RouteBatch(NamedTuple):
    route: Route
    indices: np.ndarray
    sample_size: float | None = None  # what divides the gradient; by default, the target tokens


def route_sample(route: Route, post: Tensor, response: Tensor | None) -> dict[str, Any]:
    """A batch in fairseq's form, from both sides' padded ids [B, T]."""
    path = PATHS[route.path]
    source = response if path.source == "response" else post  # a language model ignores it
    target = response if path.target == "response" else post
    assert source is not None
    net_input = {"src_tokens": source, "src_lengths": source.ne(PAD).sum(1), "route": route}
    sample: dict[str, Any] = {"nsentences": len(source), "net_input": net_input, "target": target}
    if target is not None:
        sample["ntokens"] = sample["sample_size"] = int(target.ne(PAD).sum())
        net_input["prev_output_tokens"] = shift_right(target)
    return sample


class DialogDataset(FairseqDataset):
    """One split of every language. An item is a whole batch, named by a RouteBatch."""

    def __init__(self, pairs: dict[str, Pairs], constraints: Tensor | None = None) -> None:
        self.pairs = pairs
        self.constraints = constraints

    def __len__(self) -> int:
        return sum(pairs.size for pairs in self.pairs.values())

    def __getitem__(self, batch: RouteBatch) -> dict[str, Any]:
        indices = batch.indices.tolist()
        sides = {
            side: pad([lines[index] for index in indices]).long()
            for side, lines in self.pairs[batch.route.lang].sentences.items()
        }
        sample = route_sample(batch.route, sides["post"], sides.get("response"))
        sample["id"] = sides["post"].new_tensor(indices)
        if batch.sample_size is not None:
            sample["sample_size"] = batch.sample_size
        if self.constraints is not None:
            sample["constraints"] = self.constraints[indices]
        return sample

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        return samples[0] if samples else {}
