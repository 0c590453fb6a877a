"""Task flags."""

from dataclasses import dataclass, field
from typing import Optional

from fairseq.dataclass import FairseqDataclass
from omegaconf import MISSING

from fairseq_memdial.decoding.options import DIVERSE_HELP, MMI_WEIGHTS, MMI_WORDS


@dataclass
class DialogTaskConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the folder made by `memdial prepare`"})
    langs: Optional[str] = field(
        default=None, metadata={"help": "languages to train, as in zh,en (default: all in the data folder)"}
    )
    lang: Optional[str] = field(
        default=None, metadata={"help": "the language to reply or validate in, if the model has several"}
    )
    paths: str = field(
        default="post2response",
        metadata={
            "help": "paths to train in turn: post2post (1), post2response (2), response2response (3), "
            "response2post, response"
        },
    )
    aux_lr: float = field(default=3e-4, metadata={"help": "the rate of post2post and response2response"})
    lang_temperature: Optional[float] = field(
        default=None,
        metadata={"help": "draw languages in proportion to size ** (1 / T), instead of alternating strictly"},
    )
    train_size: Optional[str] = field(
        default=None, metadata={"help": "train on this many pairs, drawn by --seed, as in zh=10000,en=50000"}
    )
    share: Optional[str] = field(
        default=None,
        metadata={"help": "weights that the languages have in common: any of encoder, decoder, embeddings"},
    )
    average_updates: int = field(
        default=0, metadata={"help": "validate and save a running average of the weights over about this many updates"}
    )
    decay_epochs: float = field(
        default=0.0,
        metadata={
            "help": "in place of --weight-decay: shrink a route's weights by 1/e in this many passes over its data"
        },
    )
    best_per_lang: bool = field(
        default=False,
        metadata={"help": "also keep checkpoint_best_LANG.pt for each language, and go on while any improves"},
    )
    sampled_softmax: int = field(
        default=0, metadata={"help": "train on about this many sampled words, such as 4096, with row-sparse Adam"}
    )
    valid_replies: int = field(
        default=0, metadata={"help": "reply to this many posts at each validation, and log BLEU and distinct-n"}
    )
    int8: bool = field(default=False, metadata={"help": "reply with 8-bit decoder weights, on a CPU"})
    allow_unk: bool = field(default=False, metadata={"help": "let replies contain <unk>"})
    diverse: bool = field(default=False, metadata={"help": DIVERSE_HELP["diverse"]})
    diverse_weight: Optional[float] = field(default=None, metadata={"help": DIVERSE_HELP["diverse_weight"]})
    diverse_min_p: Optional[float] = field(default=None, metadata={"help": DIVERSE_HELP["diverse_min_p"]})
    diverse_penalty: Optional[float] = field(default=None, metadata={"help": DIVERSE_HELP["diverse_penalty"]})
    mmi: Optional[str] = field(
        default=None,
        metadata={"help": "bidi reranks by the backward model; antilm searches against the language model"},
    )
    mmi_weight: Optional[float] = field(default=None, metadata={"help": f"by default, {MMI_WEIGHTS}"})
    mmi_bonus: float = field(default=0.0, metadata={"help": "added to an MMI score for each token of the reply"})
    mmi_words: int = field(default=MMI_WORDS, metadata={"help": "tokens of the reply that antilm applies to"})
    mmi_model: Optional[str] = field(default=None, metadata={"help": "take MMI's models from this second model"})
