"""A loaded model: raw text in, raw text out."""

import fairseq_memdial.host.quiet_import  # noqa: F401 (before anything else imports fairseq)

# isort: split

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import numpy as np
import torch
from torch import Tensor
from typing_extensions import Unpack

from fairseq_memdial.decoding.generator import LONGEST_POST, Hypothesis, ReplyGenerator, fairseq_dictionary
from fairseq_memdial.decoding.options import Decoding, DecodingOptions, Diverse
from fairseq_memdial.decoding.sampling import SeededSampling
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.model_info import ModelInfo
from fairseq_memdial.nn.network import DialogNetwork, pad
from fairseq_memdial.routes import BACKWARD, REPLY, Route

_BATCH_TOKENS = 4096
_SCORED_AT_ONCE = 64
_LONGEST_POST_CHARACTERS = 32 * LONGEST_POST  # beyond this, cutting into tokens is wasted work


@dataclass(frozen=True)
class Reply:
    """Log-probabilities are natural logarithms."""

    text: str
    tokens: list[str]
    score: float  # what the replies to a post are ranked by
    parts: dict[str, float]  # forward and words, and under MMI backward or language_model
    attention: np.ndarray | None  # [reply tokens + end, post tokens + end], if the model attends

    def to_json(self) -> dict[str, str | float]:
        return {"text": self.text, "score": self.score, **self.parts}


class Model:
    """Made by `fairseq_memdial.load`. No method changes it, so threads may share one."""

    def __init__(
        self, network: DialogNetwork, info: ModelInfo, path: Path, mmi_network: DialogNetwork | None = None
    ) -> None:
        self.network, self.info, self.path, self.langs = network, info, path, info.langs
        self.device = next(network.parameters()).device
        self._mmi_network = mmi_network
        self._dictionaries = {
            lang: fairseq_dictionary(vocabulary.sides["response"]) for lang, vocabulary in info.vocabularies.items()
        }

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r}, langs={self.langs})"

    @overload
    def reply(self, posts: str, lang: str | None = None, **options: Unpack[DecodingOptions]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def reply(self, posts: Sequence[str], lang: str | None = None, **options: Unpack[DecodingOptions]) -> list[str]: ...
    def reply(
        self, posts: str | Sequence[str], lang: str | None = None, **options: Unpack[DecodingOptions]
    ) -> str | list[str]:
        """The best reply to each post, in order. The options are `memdial reply`'s flags."""
        replies = [best.text for best, *_ in self.candidates(posts, lang, **options)]
        return replies[0] if isinstance(posts, str) else replies

    def candidates(
        self, posts: Sequence[str], lang: str | None = None, **options: Unpack[DecodingOptions]
    ) -> list[list[Reply]]:
        """The `nbest` replies to each post, best first, with their scores."""
        found = dict(self.search(_texts(posts), lang, Decoding(**options)))
        return [found[index] for index in range(len(found))]

    def search(
        self, posts: Sequence[str], lang: str | None, decoding: Decoding, first_number: int = 0
    ) -> Iterator[tuple[int, list[Reply]]]:
        """Each post's index and replies, batch by batch. Samples depend on `first_number` plus the index."""
        lang = self.info.choose_lang(lang)
        generator = self._generator(lang, decoding)
        ids = self._ids(posts, lang, "post")
        for batch in _batches(ids, decoding.batch_size):
            numbers = torch.tensor(batch, device=self.device) + first_number
            sample = {"id": numbers, "net_input": {"src_tokens": self._padded(ids, batch)}}
            for index, hypotheses in zip(batch, generator.generate(None, sample), strict=True):
                yield index, [self._reply(each, lang, len(ids[index])) for each in hypotheses[: decoding.nbest]]

    def score(
        self, posts: Sequence[str], responses: Sequence[str], lang: str | None = None, backward: bool = False
    ) -> list[float]:
        """The natural log-probability of each response, its end included, given its post; or the other way round."""
        posts, responses = _texts(posts), _texts(responses)
        if len(posts) != len(responses):
            raise MemdialError(f"there are {len(posts)} posts and {len(responses)} responses")
        route = self._route(lang)
        sources, targets = self._ids(posts, route.lang, "post"), self._ids(responses, route.lang, "response")
        if backward:
            route, sources, targets = Route(route.lang, BACKWARD), targets, sources
            if route not in self.network.routes:
                raise MemdialError(f"{self.path} cannot score posts: it was trained without the {BACKWARD} path")
        scores = np.zeros(len(posts))
        longer = [max(pair, key=len) for pair in zip(sources, targets, strict=True)]
        with torch.no_grad():
            for batch in _batches(longer, _SCORED_AT_ONCE):
                scored = self.network(route, self._padded(sources, batch), self._padded(targets, batch))
                scores[batch] = -scored.nll.double().sum(1).cpu().numpy()
        return scores.tolist()

    def encode(self, posts: Sequence[str], lang: str | None = None) -> np.ndarray:
        """The encoder's latent vector c for each post: float32, [posts, hidden-dim]."""
        route = self._route(lang)
        ids = self._ids(_texts(posts), route.lang, "post")
        latents = np.zeros((len(ids), self.network.architecture.hidden_dim), np.float32)
        with torch.no_grad():
            for batch in _batches(ids, _SCORED_AT_ONCE):
                latents[batch] = self.network.encoder(route)(self._padded(ids, batch)).latent.cpu().numpy()
        return latents

    def tokenize(self, post: str, lang: str | None = None) -> list[str]:
        """A post's tokens, to which a Reply's attention refers."""
        tokenizer = self.info.vocabularies[self.info.choose_lang(lang)].tokenizer
        return tokenizer.split(_readable(post)[:_LONGEST_POST_CHARACTERS])[:LONGEST_POST]

    def count_tokens(self, responses: Sequence[str], lang: str | None = None) -> int:
        """What the sum of these responses' scores is divided by for a perplexity. Each end counts."""
        return sum(map(len, self._ids(responses, self.info.choose_lang(lang), "response")))

    def _route(self, lang: str | None) -> Route:
        return Route(self.info.choose_lang(lang), REPLY)

    def _ids(self, texts: Sequence[str], lang: str, side: str) -> list[list[int]]:
        vocabulary = self.info.vocabularies[lang]
        if side == "post":
            return [vocabulary.sides[side].encode(self.tokenize(text, lang)) for text in texts]
        return [vocabulary.encode(_readable(text), side) for text in texts]

    def _padded(self, ids: Sequence[list[int]], batch: Sequence[int]) -> Tensor:
        return pad([torch.tensor(ids[index]) for index in batch]).to(self.device)

    def _generator(self, lang: str, decoding: Decoding) -> ReplyGenerator:
        dictionary = self._dictionaries[lang]
        seed = secrets.randbits(63) if decoding.seed is None else decoding.seed
        return ReplyGenerator(
            [self.network],
            dictionary,
            lang,
            self.info.vocabularies[lang].sides["response"].fillers,
            mmi=decoding.objective,
            mmi_network=self._mmi_network,
            diverse=Diverse.from_flags(decoding),
            allow_unk=decoding.allow_unk,
            beam_size=decoding.width,
            min_len=decoding.min_len,
            max_len_b=decoding.max_len,
            len_penalty=decoding.lenpen,
            temperature=decoding.temperature,
            no_repeat_ngram_size=decoding.no_repeat_ngram_size,
            search_strategy=SeededSampling(dictionary, decoding.top_k, decoding.top_p, seed)
            if decoding.samples
            else None,
        )

    def _reply(self, hypothesis: Hypothesis, lang: str, post_length: int) -> Reply:
        vocabulary = self.info.vocabularies[lang]
        tokens = vocabulary.sides["response"].decode(hypothesis["tokens"].tolist())
        weights = hypothesis["attention"]  # [padded post, reply]
        attention = weights[:post_length].T.cpu().numpy().copy() if weights.numel() else None
        return Reply(
            vocabulary.tokenizer.join(tokens), tokens, float(hypothesis["score"]), hypothesis["parts"], attention
        )


def _texts(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _readable(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"posts and responses must be strings, not {type(text).__name__}")
    return text.encode(errors="replace").decode()  # the tokenizers refuse half an emoji


def _batches(rows: Sequence[Sequence[int]], size: int) -> Iterator[list[int]]:
    """Indices of rows of like length."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) == size or (len(batch) + 1) * len(rows[index]) > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
