"""Model flags, and each architecture's defaults."""

from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from fairseq.dataclass import ChoiceEnum, FairseqDataclass


def _flag(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


_Direction: Any = ChoiceEnum(["forward", "both"])
_Attention: Any = ChoiceEnum(["bahdanau", "luong", "none"])
_LatentInput: Any = ChoiceEnum(["every_step", "initial"])
_Memory: Any = ChoiceEnum(["none", "private", "shared_private", "unshared"])


@dataclass
class DialogModelConfig(FairseqDataclass):
    """The defaults are the memory paper's Seq2Seq."""

    embed_dim: int = _flag(630, "width of the word embeddings")
    hidden_dim: int = _flag(1024, "width of the GRU states and of the latent vector")
    decoder_layers: int = _flag(1, "GRU layers in each decoder")
    encoder_direction: _Direction = _flag("forward", "with 'both', each direction is half as wide")
    attention: _Attention = _flag("bahdanau", "bahdanau feeds the recurrence; luong follows it")
    latent_input: _LatentInput = _flag(
        "every_step", "whether the latent vector is an input at every step, or the initial state alone"
    )
    memory: _Memory = _flag(
        "none", "key-value memories; unshared is shared_private with a copy of the shared one for each language"
    )
    memory_slots: int = _flag(1024, "slots in each memory block")
    memory_blocks: int = _flag(1, "blocks in each memory; must divide --hidden-dim")
    aux_attention: bool = _flag(False, "let post2post and response2response attend to their input")
    tie_embeddings: bool = _flag(False, "use each decoder's embedding as its output layer")
    tie_encoder_embeddings: bool = _flag(
        False, "give each encoder its decoder's embedding, if both sides have one dictionary"
    )
    tie_directions: bool = _flag(
        False, "when post2response and response2post both train, give them the same weights but for their biases"
    )
    dropout: float = _flag(0.2, "dropout on embeddings, between layers and before the output layer")
    no_pretrained_embeddings: bool = _flag(False, "ignore the word vectors in the data folder")


_MEMD = {
    "embed_dim": 100,
    "hidden_dim": 512,
    "decoder_layers": 3,
    "encoder_direction": "both",
    "attention": "none",
    "latent_input": "initial",
}

ARCHITECTURES: dict[str, dict[str, Any]] = {
    "gru_seq2seq": {},
    "gru_kvmem": {"memory": "private"},
    "gru_impmem": {"memory": "private", "memory_blocks": 32},
    "sp_mem": {"memory": "shared_private"},
    "sp_impmem": {"memory": "shared_private", "memory_blocks": 32},
    "gru_encdec": _MEMD,
    "gru_encdec_attn": _MEMD | {"attention": "bahdanau"},
    "gru_mmi": _MEMD | {"hidden_dim": 256, "decoder_layers": 2},
}


def with_defaults(base: Any, name: str, defaults: dict[str, Any]) -> Any:
    """A subclass of a config with other defaults and the same help."""
    changed = [
        (flag.name, flag.type, field(default=defaults[flag.name], metadata=flag.metadata))
        for flag in fields(base)
        if flag.name in defaults
    ]
    return make_dataclass(name, changed, bases=(base,))
