"""A running average of the weights, which is what gets validated and saved.

fairseq's --store-ema keeps its average where no command reads it, and copies every weight at every update.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

_STEPS_IN_WINDOW = 32  # successive weights differ little, so most updates can be skipped
_EARLY_STEPS = 9  # at first, the average covers about the last ninth of the run


class WeightAverage:
    """An exponential average in which the weights of `window` updates ago count 1/e as much as the latest."""

    def __init__(self, params: Iterable[Tensor], window: int, state: Mapping[str, Any] | None = None) -> None:
        self._params, self._window = [param.detach() for param in params], window
        self._stride = max(1, window // _STEPS_IN_WINDOW)
        self._means = [
            mean.to(param.device, torch.float32, copy=True)
            for param, mean in zip(self._params, state["means"] if state else self._params, strict=True)
        ]
        self._trained: list[Tensor] | None = state["trained"] if state else None  # set aside while the mean is shown

    def add(self, update: int) -> None:
        """Call after each update, counting from 1."""
        if update % self._stride == 0 or update == 1:
            share = max(self._stride / self._window, _EARLY_STEPS / (_EARLY_STEPS + update // self._stride))
            for mean, param in zip(self._means, self._params, strict=True):
                mean.lerp_(param.float(), share)

    def show(self) -> None:
        """Puts the average into the model."""
        if self._trained is None:
            self._trained = [param.clone() for param in self._params]
            torch._foreach_copy_(self._params, self._means)

    def hide(self) -> None:
        """Puts the weights that are being trained back."""
        if self._trained is not None:
            for param, trained in zip(self._params, self._trained, strict=True):
                param.copy_(trained)
            self._trained = None

    def state_dict(self) -> dict[str, Any]:
        """Also shows the average, since the model's weights are being saved beside this."""
        self.show()
        return {"means": self._means, "trained": self._trained}
