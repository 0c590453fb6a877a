"""The numbers behind the figures."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_memdial.decoding.model import Model
from fairseq_memdial.evaluation.prepared_text import TextPairs
from fairseq_memdial.nn.memory import KeyValueMemory, entropy_in_bits
from fairseq_memdial.nn.network import SHARED_MEMORY
from fairseq_memdial.pca import principal_axes
from fairseq_memdial.routes import REPLY, Route


def project_together(groups: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every group on the first two principal axes of them all."""
    points = np.concatenate(list(groups.values()))
    axes = principal_axes(points)[1][:, :2]
    axes = np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])  # a block may be one wide
    return {name: (group - points.mean(0)) @ axes for name, group in groups.items()}


def dispersion(latents: np.ndarray) -> dict[str, Any]:
    """MEMD's percentages of variance (§4.5). The lower their own variance, the more scattered the vectors."""
    shares = principal_axes(latents)[0]
    return {"pv": shares.tolist(), "variance-of-pv": float(shares.var())}


def first_block_keys(model: Model) -> dict[str, np.ndarray]:
    """The keys of each memory's first block (memory paper, §5.3), projected together."""
    keys = {
        _memory_label(name): part.keys[0].cpu().numpy()
        for name, part in model.network.parts.items()
        if isinstance(part, KeyValueMemory)
    }
    return project_together(keys) if keys and sum(map(len, keys.values())) > 1 else {}


def _memory_label(part: str) -> str:
    lang, _, kind = part.rpartition("/")
    return f"{'unshared' if kind == SHARED_MEMORY else 'private'} {lang}" if lang else "shared"


def inner_measures(model: Model, lang: str, pairs: TextPairs) -> dict[str, float]:
    """The latent vectors' spread and the memories' use, as one number each."""
    latents = model.encode(pairs.posts, lang)
    found = {"variance-of-pv": dispersion(latents)["variance-of-pv"]} if len(latents) > 1 else {}
    if read := _read_memories(model, lang, latents):
        found["entropy"] = float(
            np.mean([entropy_in_bits(addressing).mean().item() for _, addressing in read.values()])
        )
        found["perplexity-mean-reading"] = 2 ** _loss(model, lang, pairs, {each: read[each][0] for each in read})
    return found


def memory_use(model: Model, lang: str, pairs: TextPairs, latents: np.ndarray) -> list[dict[str, Any]]:
    """For each memory: how it is addressed, and the loss when every post gets its mean reading."""
    if not (read := _read_memories(model, lang, latents)):
        return []
    rows, loss = [], _loss(model, lang, pairs, {})
    means = {memory: mean for memory, (mean, _) in read.items()}
    for name, (memory, (mean, addressing)) in zip(("shared", "private")[-len(read) :], read.items(), strict=True):
        rows.append(
            {
                "memory": name,
                "slots": addressing.size(2),
                "slots-in-use": float(np.mean([len(block.unique()) for block in addressing.argmax(2)])),
                "entropy": entropy_in_bits(addressing).mean().item(),
                "entropy-of-mean": entropy_in_bits(addressing.mean(1, keepdim=True)).item(),
                "loss": loss,
                "loss-with-mean-reading": _loss(model, lang, pairs, {memory: mean}),
            }
        )
    if len(read) > 1:
        rows.append({"memory": "both", "loss": loss, "loss-with-mean-reading": _loss(model, lang, pairs, means)})
    return rows


@torch.no_grad()
def _read_memories(model: Model, lang: str, latents: np.ndarray) -> dict[KeyValueMemory, tuple[Tensor, Tensor]]:
    """Each memory's mean reading, and its addressing."""
    queries = torch.from_numpy(latents).to(model.device)
    read = {memory: memory(queries) for memory in model.network.memories(Route(lang, REPLY))}
    return {memory: (readings.mean(0), addressing) for memory, (readings, addressing) in read.items()}


def _loss(model: Model, lang: str, pairs: TextPairs, readings: Mapping[KeyValueMemory, Tensor]) -> float:
    """In bits a token, with those memories' readings fixed."""
    with _fixed_readings(readings):
        return -sum(model.score(*pairs, lang)) / model.count_tokens(pairs.responses, lang) / math.log(2)


@contextlib.contextmanager
def _fixed_readings(readings: Mapping[KeyValueMemory, Tensor]) -> Iterator[None]:
    def replace_with(reading: Tensor) -> Callable[..., tuple[Tensor, Tensor]]:
        return lambda module, inputs, output: (reading.expand_as(output[0]), output[1])

    with contextlib.ExitStack() as hooks:
        for memory, reading in readings.items():
            hooks.enter_context(memory.register_forward_hook(replace_with(reading)))
        yield
