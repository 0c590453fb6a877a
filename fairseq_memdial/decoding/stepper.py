"""The models' side of the search: the scores of every next word."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from fairseq.sequence_generator import EnsembleModel
from torch import Tensor

from fairseq_memdial.corpus.symbols import EOS
from fairseq_memdial.decoding.diverse import diverse_log_probs
from fairseq_memdial.decoding.options import MMI, Diverse
from fairseq_memdial.nn import scratch
from fairseq_memdial.nn.decoder import Conditioning
from fairseq_memdial.nn.network import DialogNetwork
from fairseq_memdial.routes import LANGUAGE_MODEL, REPLY, Route


class _Scores(Tensor):
    """[R, V]. fairseq's loop clears `scores[scores != scores]`, which takes two passes over all of them.

    A softmax makes a whole row NaN or none of it, so here that comparison gives the rows, from one column.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __ne__(self, other: Tensor) -> Tensor:  # type: ignore[override]
        return self[:, 0].isnan().nonzero()[:, 0] if other is self else self.ne(other)


class _Hypotheses:
    """One decoder's view of a batch. A post's encoding is kept once, not once for each beam."""

    def __init__(self, network: DialogNetwork, route: Route, posts: Tensor) -> None:
        self.decoder = network.decoder(route)
        self.given: Conditioning = network.condition(route, posts)[0]
        self.state: list[Tensor] | None = None

    def step(self, words: Tensor, temperature: float = 1.0) -> tuple[Tensor, Tensor | None]:
        """Log-probabilities [R, V] and attention [R, S] after the words [R, 1]."""
        features, self.state, attention = self.decoder(words, self.given, self.state)
        logits = self.decoder.logits(features[:, 0]).float()
        if temperature != 1:
            logits /= temperature
        return torch.log_softmax(logits, 1, out=logits), None if attention is None else attention[:, 0]

    def reorder(self, rows: Tensor, beam: int) -> None:
        if self.state is None:
            return
        posts = len(self.given.latent)
        previous = rows if len(self.state[0]) == posts * beam else rows // beam  # the first step has a row a post
        self.state = [layer[previous] for layer in self.state]
        if len(rows) < posts * beam:  # some posts are finished
            self.given = self.given.select(rows[::beam] // beam)


def _step_together(
    ensemble: Sequence[_Hypotheses], words: Tensor, temperature: float = 1.0
) -> tuple[Tensor, Tensor | None]:
    members = [hypotheses.step(words, temperature) for hypotheses in ensemble]
    scores = members[0][0]
    if len(members) > 1:
        scores = torch.stack([lprobs for lprobs, _ in members]).logsumexp(0) - math.log(len(members))
    attentions = [weights for _, weights in members if weights is not None]
    return scores, torch.stack(attentions).mean(0) if attentions else None


class Stepper(EnsembleModel):
    """An ensemble as fairseq's search loop calls it. A batch's state lives in what forward_encoder returns."""

    def __init__(
        self,
        networks: Sequence[DialogNetwork],
        lang: str,
        anti_lm: tuple[DialogNetwork, MMI] | None,
        diverse: Diverse | None,
        never_said: Tensor,
    ) -> None:
        super().__init__(networks)
        self.networks, self.lang, self.anti_lm = networks, lang, anti_lm
        self.diverse, self.never_said = diverse, never_said
        self.beam = 1

    def set_decoder_beam_size(self, beam_size: int) -> None:
        self.beam = beam_size

    def forward_encoder(self, net_input: dict[str, Any]) -> list[_Hypotheses]:
        posts = net_input["src_tokens"]
        inputs = [posts] if self.diverse is None else [posts, torch.full_like(posts[:, :1], EOS)]
        batch = [_Hypotheses(network, Route(self.lang, REPLY), each) for each in inputs for network in self.networks]
        if self.anti_lm is not None:
            batch.append(_Hypotheses(self.anti_lm[0], Route(self.lang, LANGUAGE_MODEL), posts))
        return batch

    def reorder_encoder_out(self, encoder_outs: list[_Hypotheses], new_order: Tensor) -> list[_Hypotheses]:
        for hypotheses in encoder_outs:
            hypotheses.reorder(new_order, self.beam)
        return encoder_outs

    def forward_decoder(
        self, tokens: Tensor, encoder_outs: list[_Hypotheses], incremental_states: Any, temperature: float = 1.0
    ) -> tuple[Tensor, Tensor | None]:
        step = tokens.size(1) - 1
        words = tokens[:, -1:] if step else tokens[:: self.beam]  # all beams start alike
        members, others = encoder_outs[: len(self.networks)], encoder_outs[len(self.networks) :]
        scores, attention = _step_together(members, words, temperature if self.diverse is None else 1.0)
        if self.diverse is not None:
            scores[:, self.never_said] = -math.inf  # or <unk> could be the word that sets what is plausible
            said = tokens[: len(words), 1:]
            scores = diverse_log_probs(self.diverse, scores, _step_together(others, words)[0], said, temperature)
        if self.anti_lm is not None:
            _, mmi = self.anti_lm
            if step < mmi.words:
                scores.sub_(_step_together(others, words)[0], alpha=mmi.weight)
            scores[:, EOS] -= mmi.bonus  # the same choices as a bonus on every other word
        if not step:
            out = scratch.empty((len(scores), self.beam, scores.size(1)), scores)
            scores = out.copy_(scores[:, None]).flatten(0, 1)
            attention = None if attention is None else attention.repeat_interleave(self.beam, 0)
        return scores.as_subclass(_Scores), attention
