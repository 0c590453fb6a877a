"""Checking the checkpoint that a training run starts from, before any work is done."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from fairseq_memdial.errors import MemdialError
from fairseq_memdial.host.checkpoints import StartingPoint
from fairseq_memdial.model_info import ModelInfo
from fairseq_memdial.models.dialog import DialogModel
from fairseq_memdial.nn.architecture import Architecture
from fairseq_memdial.routes import MMI_PATHS
from fairseq_memdial.stored_model import StoredModel
from fairseq_memdial.tasks.sharing import Sharing

logger = logging.getLogger(__name__)

Shapes = dict[str, dict[str, tuple[int, ...]]]  # by part, then by weight


def _part(weight_name: str) -> str:
    return weight_name.partition(".")[0]


def _shapes(weights: Mapping[str, Tensor]) -> Shapes:
    shapes: Shapes = {}
    for name, weight in weights.items():
        shapes.setdefault(_part(name), {})[name] = tuple(weight.shape)
    return shapes


@dataclass(frozen=True)
class WarmStart:
    path: str
    fine_tuning: bool
    info: ModelInfo
    architecture: Architecture
    shapes: Shapes
    run_state: dict[str, Any]

    @classmethod
    def read(cls, start: StartingPoint) -> "WarmStart":
        stored = StoredModel.from_checkpoint(Path(start.path))
        return cls(
            start.path,
            start.fine_tuning,
            stored.info,
            stored.architecture,
            _shapes(stored.weights),
            stored.run_state if start.resuming else {},
        )

    def continued_by(self, run: ModelInfo, data: Path) -> ModelInfo:
        """The run's model, which also keeps, untrained, the MMI models that the checkpoint has."""
        if not self.fine_tuning:
            for flag, before, now in (
                ("--langs", self.info.langs, run.langs),
                ("--paths", self.info.trained_paths, run.trained_paths),
            ):
                if before != now:
                    raise MemdialError(
                        f"{self.path} was trained with {flag} {','.join(before)}, so it cannot resume with "
                        f"{flag} {','.join(now)}. Repeat its flags, or start from it with --finetune-from-model "
                        "and a new --save-dir."
                    )
        for lang in run.langs:
            if lang in self.info.langs:
                self.info.check_vocabulary(lang, run.vocabularies[lang], self.path, data)
        all_known = set(run.langs) <= set(self.info.langs)  # a new language would get untrained ones
        kept = [path for path in MMI_PATHS if all_known and path in self.info.paths and path not in run.paths]
        return replace(run, paths=run.paths + kept)

    def adopt(self, model: DialogModel, sharing: Sharing) -> None:
        """Refuses weights that do not fit, and tells the model which kind of start this is."""
        if self.run_state and (shared := self.run_state.get("sharing", "")) != sharing.flags:
            raise MemdialError(
                f"{self.path} was trained with {shared or 'no shared weights'}, so it cannot resume with "
                f"{sharing.flags or 'none'}. Repeat its flags, or start from it with --finetune-from-model "
                "and a new --save-dir."
            )
        own = _shapes(model.network.parts.state_dict())
        stored = {name: shape for part in self.shapes.values() for name, shape in part.items()}
        sources = {name: name for part in own.values() for name in part if name in stored}
        sources |= sharing.inherited(model.network, stored) if self.fine_tuning else {}
        fits = all(own[part] == self.shapes[part] for part in own.keys() & self.shapes.keys())
        fits &= all(own[_part(name)][name] == stored[source] for name, source in sources.items())
        if not fits or not (self.fine_tuning or own.keys() == self.shapes.keys()):
            before, now = asdict(self.architecture), asdict(model.network.architecture)
            changed = [f"--{name.replace('_', '-')} {value}" for name, value in before.items() if value != now[name]]
            cause = (
                f"It was trained with {', '.join(changed)}: repeat its --arch and flags."
                if changed
                else "It is damaged."
            )
            raise MemdialError(f"{self.path} does not fit this model. {cause}")
        if not sources:
            raise MemdialError(
                f"{self.path} has no part that this run trains: it has --langs {','.join(self.info.langs)} "
                f"and --paths {','.join(self.info.paths)}. For another language to start from it, add --share."
            )
        model.starting_weights = sources if self.fine_tuning else None
        for verb, parts in (
            ("starting fresh", own.keys() - set(map(_part, sources))),
            ("sharing", {f"{_part(name)} from {_part(source)}" for name, source in sources.items() if name != source}),
            ("leaving out", self.shapes.keys() - own.keys() - set(map(_part, sources.values()))),
        ):
            if parts:
                logger.info("fine-tuning from %s, %s: %s", self.path, verb, ", ".join(sorted(parts)))
