"""The one generator behind every way of replying."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.search import BeamSearch, Search
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_memdial.corpus.symbols import BOS, PAD, UNK
from fairseq_memdial.corpus.vocabulary import WordList
from fairseq_memdial.decoding.beam import ShortlistBeamSearch
from fairseq_memdial.decoding.options import MMI, Diverse
from fairseq_memdial.decoding.sampling import SeededSampling
from fairseq_memdial.decoding.stepper import Stepper
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.host.ngram_blocking import NGramBlocker
from fairseq_memdial.nn.network import DialogNetwork, pad
from fairseq_memdial.routes import BACKWARD, LANGUAGE_MODEL, REPLY, Route

LONGEST_POST = 1024  # tokens; a longer post is cut short
MMI_PATH = {"bidi": BACKWARD, "antilm": LANGUAGE_MODEL}
_RESCORED_AT_ONCE = 128

Hypothesis = dict[str, Any]  # fairseq's keys, and "parts": what the score is made of


def fairseq_dictionary(words: WordList) -> Dictionary:
    dictionary = Dictionary()
    dictionary.symbols, dictionary.count = list(words.symbols), list(words.counts)
    dictionary.indices = {symbol: index for index, symbol in enumerate(words.symbols)}
    return dictionary


class ReplyGenerator(SequenceGenerator):
    """fairseq's search loop over our networks, with MMI. It can produce only real words."""

    search: Search

    def __init__(
        self,
        networks: Sequence[DialogNetwork],
        dictionary: Dictionary,
        lang: str,
        fillers: Sequence[int],
        mmi: MMI | None = None,
        mmi_network: DialogNetwork | None = None,
        diverse: Diverse | None = None,
        allow_unk: bool = False,
        alignment: str | None = None,
        **options: Any,
    ) -> None:
        helper = mmi_network or networks[0]
        if any(Route(lang, REPLY) not in network.routes for network in networks):
            raise MemdialError(f"this model cannot reply: it was trained without the {REPLY} path")
        if mmi is not None and Route(lang, MMI_PATH[mmi.form]) not in helper.routes:
            path = MMI_PATH[mmi.form]
            raise MemdialError(
                f"--mmi {mmi.form} needs the {path} path. Train with --paths {REPLY},{path}, or give a model "
                "that has it as --mmi-model."
            )
        anti_lm = (helper, mmi) if mmi is not None and mmi.form == "antilm" else None
        never_said = torch.tensor([BOS, *fillers] if allow_unk else [BOS, *fillers, UNK])
        super().__init__(Stepper(networks, lang, anti_lm, diverse, never_said), dictionary, **options)
        if anti_lm and isinstance(self.search, SeededSampling):
            raise MemdialError("--mmi antilm gives scores, not probabilities, so it cannot sample. Use --mmi bidi.")
        if type(self.search) is BeamSearch:
            self.search = ShortlistBeamSearch(dictionary)
        self.lang, self.mmi, self.helper, self.alignment = lang, mmi, helper, alignment
        if size := options.get("no_repeat_ngram_size"):
            self.repeat_ngram_blocker = NGramBlocker(size)
        self.token_indices_to_suppress = never_said

    @torch.no_grad()
    def generate(self, models: Any, sample: dict[str, Any], **options: Any) -> list[list[Hypothesis]]:
        try:
            replies = self._generate(sample, **options)
        except AssertionError:  # how fairseq's loop says that no hypothesis could end
            raise MemdialError("no reply satisfies the length limits and n-gram blocking together") from None
        posts = sample["net_input"]["src_tokens"]
        for post, hypotheses in zip(posts, replies, strict=True):
            for hypothesis in hypotheses:
                forward = hypothesis["positional_scores"].sum().item()
                hypothesis["parts"] = {"forward": forward, "words": len(hypothesis["tokens"]) - 1}
                if self.alignment:
                    hypothesis["alignment"] = self._align(post, hypothesis)
        if self.mmi is not None:
            self._rescore(self.mmi, [post[post.ne(PAD)] for post in posts], replies)
        return replies

    def _rescore(self, mmi: MMI, posts: list[Tensor], replies: list[list[Hypothesis]]) -> None:
        candidates = [(post, each) for post, hypotheses in zip(posts, replies, strict=True) for each in hypotheses]
        route = Route(self.lang, MMI_PATH[mmi.form])
        for start in range(0, len(candidates), _RESCORED_AT_ONCE):
            some = candidates[start : start + _RESCORED_AT_ONCE]
            asked, said = pad([post for post, _ in some]), pad([each["tokens"] for _, each in some])
            target = asked if mmi.form == "bidi" else said[:, : mmi.words]
            for (post, each), nll in zip(some, self.helper(route, said, target).nll.sum(1).tolist(), strict=True):
                parts = each["parts"]
                if mmi.form == "bidi":
                    parts["backward"] = -nll
                else:  # the search's scores held both of antiLM's terms
                    parts["language_model"] = -nll
                    parts["forward"] += mmi.bonus - mmi.weight * nll
                each["score"] = mmi.score(parts, len(post), self.len_penalty if self.normalize_scores else 0)
        for hypotheses in replies:
            hypotheses.sort(key=lambda each: -each["score"])

    def _align(self, post: Tensor, hypothesis: Hypothesis) -> Any:
        if not hypothesis["attention"].numel():
            raise MemdialError("--print-alignment needs a model with attention")
        extract = utils.extract_soft_alignment if self.alignment == "soft" else utils.extract_hard_alignment
        return extract(hypothesis["attention"].T, post, hypothesis["tokens"], self.pad, self.eos)
