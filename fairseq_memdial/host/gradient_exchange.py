"""Averaging gradients between processes. Both of fairseq's backends would send every route's, idle or not."""

from typing import Any

import torch
import torch.distributed as dist
from fairseq import models
from fairseq.distributed import DistributedTimeoutWrapper, ModuleProxyWrapper
from torch import Tensor, nn

_SENT_ALONE = 1 << 18  # numbers; smaller tensors travel together


class GradientExchange(nn.Module):
    """Sends the gradients that exist, and of an embedding only the rows that some process used.

    Every process trains the same route, so the same parameters have gradients on all of them.
    """

    def __init__(self, module: nn.Module, group: Any) -> None:
        super().__init__()
        self.module, self.group = module, group
        self._embeddings = {id(each.weight) for each in module.modules() if isinstance(each, nn.Embedding)}
        for param in module.parameters():  # unlike machines can round differently while setting weights up
            dist.broadcast(param.detach(), 0, group)

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self.module(*inputs, **options)

    @torch.no_grad()
    def all_reduce_grads(self) -> None:
        grads = [(param, param.grad) for param in self.module.parameters() if param.grad is not None]
        tables = [(param, grad) for param, grad in grads if grad.is_sparse or id(param) in self._embeddings]
        whole = [grad for param, grad in grads if not grad.is_sparse and id(param) not in self._embeddings]

        used = torch.cat([_used_rows(grad) for _, grad in tables]).to(torch.uint8)
        dist.all_reduce(used, dist.ReduceOp.MAX, self.group)
        rows = [mask.nonzero()[:, 0] for mask in used.split([len(grad) for _, grad in tables])]
        values = [_take_rows(grad, some) for (_, grad), some in zip(tables, rows, strict=True)]
        # The processes' row counts are now equal, so all of them group the tensors alike.
        self._average([*whole, *values])
        for (param, grad), some, averaged in zip(tables, rows, values, strict=True):
            if grad.is_sparse:
                param.grad = torch.sparse_coo_tensor(
                    some[None], averaged, grad.shape, is_coalesced=True, check_invariants=False
                )
            else:
                grad.index_copy_(0, some, averaged)

    def _average(self, tensors: list[Tensor]) -> None:
        alone = [tensor for tensor in tensors if tensor.numel() >= _SENT_ALONE and tensor.is_contiguous()]
        together = [tensor for tensor in tensors if not any(tensor is other for other in alone)]
        joined = torch.cat([tensor.flatten() for tensor in together])
        count = dist.get_world_size(self.group)
        # Dividing first keeps a sum in half precision from overflowing.
        sending = [dist.all_reduce(each.div_(count), group=self.group, async_op=True) for each in (*alone, joined)]
        for work in sending:
            work.wait()
        for tensor, averaged in zip(together, joined.split([each.numel() for each in together]), strict=True):
            tensor.copy_(averaged.view_as(tensor))


def _used_rows(grad: Tensor) -> Tensor:
    if not grad.is_sparse:
        return grad.any(1)
    return torch.zeros(len(grad), dtype=torch.bool, device=grad.device).index_fill_(0, grad._indices()[0], True)


def _take_rows(grad: Tensor, rows: Tensor) -> Tensor:
    """[V, E] gives [len(rows), E]. The sorted `rows` include all that a sparse gradient has."""
    if not grad.is_sparse:
        return grad[rows]
    values = grad._values()
    return values.new_zeros(len(rows), grad.size(1)).index_add_(0, torch.searchsorted(rows, grad._indices()[0]), values)


def exchange_only_active_gradients(model_class: type) -> None:
    wrap = models.DistributedFairseqModel

    def wrap_model(args: Any, model: nn.Module, process_group: Any, device: torch.device) -> nn.Module:
        if not isinstance(model, model_class):
            return wrap(args, model, process_group, device)
        wrapped = ModuleProxyWrapper(GradientExchange(model.to(device), process_group))
        return DistributedTimeoutWrapper(wrapped, args.heartbeat_timeout) if args.heartbeat_timeout > 0 else wrapped

    models.DistributedFairseqModel = wrap_model
