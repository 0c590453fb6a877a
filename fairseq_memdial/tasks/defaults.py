"""The defaults that a task gives fairseq's commands. Flags from the user always win."""

import argparse
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf, open_dict

from fairseq_memdial.criterions import multipath_nll
from fairseq_memdial.decoding.options import Diverse, default_beam
from fairseq_memdial.host import arguments, console, half_precision, launch, run_config
from fairseq_memdial.optim import path_adam
from fairseq_memdial.optim.config import PathAdamConfig
from fairseq_memdial.stored_model import StoredModel

VALIDATION_CYCLES = 1000
_BATCH_TOKENS = 4096  # splits only batches of unusually long sentences, which would exhaust memory


def set_command_defaults(parser: argparse.ArgumentParser, rate: float, batch_size: int) -> None:
    training = arguments.has_flag(parser, "max_update")
    searching = arguments.has_flag(parser, "beam")
    interactive = arguments.has_flag(parser, "buffer_size")

    parser.set_defaults(num_workers=0, data_buffer_size=0)  # a batch takes a millisecond to build
    if training:
        parser.set_defaults(criterion=multipath_nll.NAME, optimizer=path_adam.NAME)
        parser.set_defaults(lr=[rate], clip_norm=5.0, patience=4)
        parser.set_defaults(validate_interval=run_config.TASK_DECIDES, save_interval=run_config.TASK_DECIDES)
    if searching:
        parser.set_defaults(beam=None)
    if interactive:
        console.read_any_interactive_input()

    def complete(args: argparse.Namespace) -> None:
        if getattr(args, "path", None) and not searching:
            StoredModel.from_checkpoint(Path(args.path))  # fairseq-validate loads it before there is a task to check it
        if searching and args.beam is None:
            args.beam = default_beam(args.nbest, Diverse.from_flags(args) is not None, args.mmi)
        if args.batch_size is None and args.max_tokens is None:
            args.batch_size = max(1, min(batch_size, args.buffer_size)) if interactive else batch_size
            args.max_tokens = _BATCH_TOKENS

    arguments.on_final_parse(parser, PathAdamConfig() if training else None, complete)


def adjust_training_run(run: Any, cycles_per_epoch: int, routes: int) -> None:
    every = VALIDATION_CYCLES * routes if cycles_per_epoch > VALIDATION_CYCLES else None
    run_config.validate_and_save_together(run, every)
    run_config.allow_idle_parameters(run)
    run_config.load_checkpoints_on_every_rank(run)
    if run.common.fp16 and not launch.uses_cuda(run):
        half_precision.survive_overflow_without_a_gpu()
    if run.optimizer._name == "adam":
        # The same algorithm and flags; fairseq's own would share its moments between paths.
        flags = {name: run.optimizer[name] for name in ("adam_betas", "adam_eps", "weight_decay", "lr")}
        with open_dict(run):
            del run["optimizer"]  # the node would keep its type
            run.optimizer = OmegaConf.create({"_name": path_adam.NAME, **flags})


def takes_sparse_gradients(run: Any) -> bool:
    """fairseq's mixed-precision optimizers take only dense ones."""
    ours = run.optimizer._name in ("adam", path_adam.NAME) and run.criterion._name == multipath_nll.NAME
    mixed = run.common.fp16 or run.common.bf16 or run.common.amp
    return ours and not mixed
