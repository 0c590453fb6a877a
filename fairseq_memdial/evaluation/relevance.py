"""Whether a model's responses depend on the post. Noise is diverse too."""

from collections.abc import Sequence

import numpy as np

from fairseq_memdial.decoding.model import Model

CANDIDATES = 10
_TIE = 1e-3  # nats; batches of other shapes round differently


def relevance(model: Model, lang: str, posts: Sequence[str], responses: Sequence[str], seed: int) -> dict[str, float]:
    order = np.random.default_rng(seed).permutation(len(posts))  # a file's neighbours often share a dialogue
    shifts = range(min(CANDIDATES, len(posts)))
    given = [posts[index] for shift in shifts for index in np.roll(order, -shift)]
    scores = np.reshape(
        model.score(given, [responses[index] for index in order] * len(shifts), lang), (len(shifts), -1)
    )
    return summarize(scores, model.count_tokens(responses, lang))


def summarize(scores: np.ndarray, tokens: int) -> dict[str, float]:
    """From scores[k, j] = log p(response j | post j + k), counted round the set."""
    found = {"perplexity": float(np.exp(-scores[0].sum() / tokens))}
    if len(scores) < CANDIDATES:
        return found
    # p(response) is estimated as its mean probability over these posts, so any model can be judged.
    pmi = scores - np.logaddexp.reduce(scores, 0)
    by_post = np.stack([np.roll(row, shift) for shift, row in enumerate(pmi)])
    best = by_post >= by_post.max(0) - _TIE
    found["perplexity-other-post"] = float(np.exp(-scores[1:].mean(0).sum() / tokens))
    found["rank-1-of-10"] = float(np.mean(best[0] / best.sum(0)))  # ties share the credit
    return found


def judged_relevance(
    judge: Model, lang: str, posts: Sequence[str], replies: Sequence[str], seed: int
) -> dict[str, float]:
    """The mean log p(post | reply) by a backward model, and the same with another post's reply."""
    order = np.random.default_rng(seed).permutation(len(posts))
    asked = [posts[index] for index in order]
    return {
        name: float(
            np.mean(judge.score(asked, [replies[index] for index in np.roll(order, shift)], lang, backward=True))
        )
        for name, shift in (("relevance", 0), ("chance-relevance", 1))
    }
