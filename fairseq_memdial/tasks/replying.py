"""The hooks of a dialogue task behind fairseq-generate and fairseq-interactive."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from fairseq import search
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_memdial.corpus.symbols import escape
from fairseq_memdial.corpus.tokenizers import Tokenizer
from fairseq_memdial.decoding.generator import LONGEST_POST, ReplyGenerator
from fairseq_memdial.decoding.loading import load_mmi_network
from fairseq_memdial.decoding.options import MMI, Diverse
from fairseq_memdial.decoding.sampling import SeededSampling
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.tasks.base import BaseDialogTask
from fairseq_memdial.tasks.data import DialogDataset, Pairs


class _SymbolTokenizer:
    """A model's own tokenizer, as fairseq calls it: text to and from spaced dictionary symbols."""

    def __init__(self, tokenizer: Tokenizer, already_joined: bool) -> None:
        self.tokenizer, self.already_joined = tokenizer, already_joined

    def encode(self, text: str) -> str:
        return " ".join(map(escape, self.tokenizer.split(text)))

    def decode(self, symbols: str) -> str:
        return symbols if self.already_joined else self.tokenizer.join_symbols(symbols)


class ReplyingHooks(BaseDialogTask):
    _posts_seen = 0

    def build_generator(self, models: Sequence[Any], args: Any, extra_gen_cls_kwargs: Any = None, **hooks: Any) -> Any:
        if len(self.langs) > 1:
            self.info.choose_lang(None)
        hooks["seq_gen_cls"] = hooks.get("seq_gen_cls") or partial(self._reply_generator, args)
        return super().build_generator(models, args, extra_gen_cls_kwargs=extra_gen_cls_kwargs, **hooks)

    def _reply_generator(
        self, args: Any, models: Sequence[Any], dictionary: Dictionary, **options: Any
    ) -> ReplyGenerator:
        cfg, lang = self.cfg, self.reply_route.lang
        diverse, strategy = Diverse.from_flags(cfg), type(options["search_strategy"])
        if diverse and strategy not in (search.BeamSearch, search.Sampling):
            raise MemdialError("--diverse draws its replies, so it does not go with fairseq's other searches")
        if diverse or strategy is search.Sampling:
            top_k, top_p = (limit if limit > 0 else None for limit in (args.sampling_topk, args.sampling_topp))
            options["search_strategy"] = SeededSampling(
                dictionary, top_k, top_p, self.run.common.seed if self.run else 1
            )
        if cfg.mmi_model:
            helper = load_mmi_network(cfg.mmi_model, self.info, self.checkpoint, [lang])
            options["mmi_network"] = helper.to(next(models[0].parameters()))
        networks = [model.network for model in models]
        if self.checkpoint is not None:  # otherwise the model is still being trained
            for network in filter(None, (*networks, options.get("mmi_network"))):
                network.pack_for_search([lang], cfg.int8)
        if cfg.mmi and self.run is not None:
            self.run.generation.print_step = True  # fairseq-generate's one free line, for the score's parts
        return ReplyGenerator(
            networks,
            dictionary,
            lang,
            self.vocabulary.sides["response"].fillers,
            mmi=MMI.from_flags(cfg.mmi, cfg.mmi_weight, cfg.mmi_bonus, cfg.mmi_words),
            diverse=diverse,
            allow_unk=cfg.allow_unk,
            alignment=getattr(args, "print_alignment", None),
            **options,
        )

    def inference_step(self, generator: Any, models: Sequence[Any], sample: dict[str, Any], **options: Any) -> Any:
        posts = sample["net_input"]["src_tokens"]
        if "id" not in sample:  # fairseq-interactive does not number its posts, and sampling needs that
            sample["id"] = torch.arange(len(posts), device=posts.device) + self._posts_seen
            self._posts_seen += len(posts)
        replies = super().inference_step(generator, models, sample, **options)
        for hypothesis in (each for hypotheses in replies for each in hypotheses if "parts" in each):
            in_bits = {
                name: value if name == "words" else value / math.log(2) for name, value in hypothesis["parts"].items()
            }
            hypothesis["steps"] = " ".join(f"{name}={value:.6g}" for name, value in in_bits.items())
        return replies

    def build_tokenizer(self, args: Any) -> Any:
        already_joined = self.run is not None and self.run.common_eval.post_process is not None
        return super().build_tokenizer(args) or _SymbolTokenizer(self.vocabulary.tokenizer, already_joined)

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        return super().get_interactive_tokens_and_lengths(
            lines, lambda line: " ".join(encode_fn(line).split()[:LONGEST_POST])
        )

    def build_dataset_for_inference(
        self, src_tokens: list[Tensor], src_lengths: list[int], constraints: Tensor | None = None
    ) -> DialogDataset:
        return DialogDataset({self.reply_route.lang: Pairs.of_posts(src_tokens)}, constraints)
