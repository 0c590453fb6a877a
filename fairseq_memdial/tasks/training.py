"""The hooks of a dialogue task that update the weights, and that keep what a run needs to resume."""

from typing import Any

import torch

from fairseq_memdial.criterions import multipath_nll
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.host import ranks, run_config, stopping
from fairseq_memdial.optim.averaging import WeightAverage
from fairseq_memdial.routes import AUXILIARY_PATHS, REPLY
from fairseq_memdial.stored_model import best_of_lang
from fairseq_memdial.tasks.route_updates import RouteUpdate
from fairseq_memdial.tasks.set_up import SetUpHooks


class TrainingHooks(SetUpHooks):
    _update: RouteUpdate
    _average: WeightAverage | None = None

    def begin_epoch(self, epoch: int, model: Any) -> None:
        run_config.validate_after_last_epoch(self.run, epoch)

    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Any:
        if self._average is None and self.cfg.average_updates:  # only now are the weights loaded and on their device
            self._average = WeightAverage(model.parameters(), self.cfg.average_updates, self._earlier_average)
        if self._average is not None:
            self._average.hide()
        try:
            result = super().train_step(sample, model, criterion, optimizer, update_num, ignore_grad)
        except torch.OutOfMemoryError:
            if ranks.several():  # fairseq would skip the batch on this rank alone, and the others would wait for it
                raise MemdialError("a batch did not fit in memory. Lower --max-tokens or --batch-size.") from None
            raise
        route = sample["net_input"]["route"]
        ratio = self.cfg.aux_lr / self.run.optimization.lr[0] if route.path in AUXILIARY_PATHS else 1.0
        self._update = RouteUpdate.after_backward(model, route, ratio, self._weight_decay.get(route.lang))
        self._updates = update_num + 1
        return result

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        self._update.step(optimizer)
        if self._average is not None:
            self._average.add(update_num + 1)

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        if self._average is not None:
            self._average.show()
        super().begin_valid_epoch(epoch, model)

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if criterion.training and isinstance(criterion, multipath_nll.MultipathNLL):
            route = self._update.route
            self._history.add_update(
                self._updates, route, *multipath_nll.totals(logging_outputs, self.route_labels[route])
            )

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        losses = {route: stats[key] for route, label in self.route_labels.items() if (key := f"loss_{label}") in stats}
        self._history.add_validation(stats["num_updates"], losses)
        if self.also_save_as(stats["num_updates"]):
            stopping.renew_patience()

    def also_save_as(self, update: int) -> list[str]:
        """The checkpoints that this update has earned, besides fairseq's own."""
        routes = [route for route in self.routes if route.path == REPLY and self.cfg.best_per_lang]
        return [best_of_lang(route.lang) for route in routes if self._history.best_update(route) == update]

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict() | {"history": self._history.points, "patience": stopping.patience_state()}
        state["sharing"] = self._sharing.flags
        return state | ({} if self._average is None else {"average": self._average.state_dict()})
