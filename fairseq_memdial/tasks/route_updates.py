"""Making an update move one route's parameters, at that route's rate and weight decay, under any optimizer."""

from typing import Any, NamedTuple

from torch import nn

from fairseq_memdial.optim.path_adam import PathAdam
from fairseq_memdial.routes import Route


class RouteUpdate(NamedTuple):
    route: Route
    rate_ratio: float  # to the scheduler's rate, which fairseq sets anew on every update
    weight_decay: float | None  # in place of the optimizer's own
    reached: list[bool]  # by position, since under fp16 the optimizer holds copies of the parameters

    @classmethod
    def after_backward(
        cls, model: nn.Module, route: Route, rate_ratio: float, decay: float | None = None
    ) -> "RouteUpdate":
        reached = [param.grad is not None for param in model.parameters() if param.requires_grad]
        return cls(route, rate_ratio, decay, reached)

    def step(self, optimizer: Any) -> None:
        # Half-precision optimizers fill missing gradients with zeros, on which momentum would move idle parts.
        for param, reached in zip(optimizer.params, self.reached, strict=True):
            if not reached:
                param.grad = None
        if isinstance(optimizer.optimizer, PathAdam):
            optimizer.optimizer.path = self.route.path
        for group in () if self.weight_decay is None else optimizer.param_groups:
            group["weight_decay"] = self.weight_decay
        rate = optimizer.get_lr()
        optimizer.set_lr(rate * self.rate_ratio)
        try:
            optimizer.step()
        finally:
            optimizer.set_lr(rate)
