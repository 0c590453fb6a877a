"""The fairseq model around DialogNetwork."""

from dataclasses import fields
from enum import Enum
from typing import Any

from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor

from fairseq_memdial.errors import MemdialError
from fairseq_memdial.models.config import ARCHITECTURES, DialogModelConfig, with_defaults
from fairseq_memdial.models.incremental import RouteDecoder, RouteEncoder
from fairseq_memdial.nn.architecture import Architecture
from fairseq_memdial.nn.network import DialogNetwork
from fairseq_memdial.routes import Route
from fairseq_memdial.stored_model import CHECKPOINT_PREFIX


def architecture_of(cfg: Any) -> Architecture:
    flags = {flag.name: getattr(cfg, flag.name) for flag in fields(Architecture)}
    return Architecture.from_flags(
        {name: str(each) if isinstance(each, Enum) else each for name, each in flags.items()}
    )


class DialogModel(BaseFairseqModel):
    def __init__(self, network: DialogNetwork, reply_route: Route) -> None:
        super().__init__()
        self.network = network
        self.reply_route = reply_route
        self.starting_weights: dict[str, str] | None = None  # when fine-tuning, each weight's name in the checkpoint

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "DialogModel":
        if not hasattr(task, "build_network"):
            raise MemdialError(f"a {cfg._name} model needs --task multilingual_dialog or --task memd_dialog")
        return cls(task.build_network(cfg), task.reply_route)

    # fairseq's generators look for these two. They are views, so that each weight has one name.
    @property
    def encoder(self) -> RouteEncoder:
        return RouteEncoder(self.network, self.reply_route)

    @property
    def decoder(self) -> RouteDecoder:
        return RouteDecoder(self.network, self.reply_route)

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor | None = None,
        prev_output_tokens: Tensor | None = None,
        route: Route | None = None,
        target: Tensor | None = None,
    ) -> Any:
        """With `target`, its loss. Otherwise fairseq's usual logits [B, T, V] and extras."""
        route = route or self.reply_route
        if target is not None:
            return self.network(route, src_tokens, target)
        assert prev_output_tokens is not None
        given = RouteEncoder(self.network, route)(src_tokens)
        return RouteDecoder(self.network, route)(prev_output_tokens, given)

    def set_num_updates(self, num_updates: int) -> None:
        """No part uses the count, and fairseq would walk all of them on every update."""

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """When fine-tuning, and only then, parts that the checkpoint lacks keep their fresh weights."""
        if self.starting_weights is not None:
            taken = {
                CHECKPOINT_PREFIX + own: state_dict[CHECKPOINT_PREFIX + stored]
                for own, stored in self.starting_weights.items()
            }
            state_dict.clear()
            state_dict.update(self.state_dict() | taken)  # those left are the model's own tensors, so ties hold


# fairseq-hydra-train ignores register_model_architecture, so each architecture is a model of its own.
for _name, _defaults in ARCHITECTURES.items():
    _config = with_defaults(DialogModelConfig, f"{_name}_config", _defaults)
    register_model(_name, dataclass=_config)(type(_name, (DialogModel,), {}))
