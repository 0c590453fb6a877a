"""--diverse: the distribution that each next word is drawn from."""

import math

import torch
from torch import Tensor

from fairseq_memdial.decoding.options import Diverse

_SHARPNESS = 3.0
# An implausible word is penalised steeply, not forbidden: if a length limit or n-gram blocking then rules out
# every plausible word, the likeliest of the rest comes next.
_WALL = 100.0


def diverse_log_probs(
    rule: Diverse, given_post: Tensor, given_nothing: Tensor, said: Tensor, temperature: float
) -> Tensor:
    """From two sets of log-probabilities [R, V], which it overwrites, and the reply so far [R, T]."""
    scores = given_nothing.mul_(-rule.weight).add_(given_post)
    lowest_plausible = given_post.amax(1, keepdim=True) + math.log(rule.min_p)
    scores.add_(given_post.sub_(lowest_plausible).clamp_(max=0), alpha=_WALL)
    scores.scatter_add_(1, said, scores.new_full(said.shape, -rule.penalty))
    return torch.log_softmax(scores.mul_(_SHARPNESS / temperature), 1, out=scores)
