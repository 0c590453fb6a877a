"""How large a study's models, corpora and budgets are."""

import math
from typing import NamedTuple

from fairseq_memdial.experiments.study import Row, Training, TrainSizes

_PATIENCE, _SMALLEST_BATCH = 4, 32


class Widths(NamedTuple):
    embed: int
    hidden: int
    layers: int
    flags: str = ""

    @property
    def ours(self) -> str:
        return f"--embed-dim {self.embed} --hidden-dim {self.hidden} --decoder-layers {self.layers} {self.flags}"


class Size(NamedTuple):
    memory: Widths
    memory_blocks: int
    memory_sizes: tuple[int | None, ...]  # training pairs of each language; None is all
    memory_rate: float
    memd: Widths
    mmi: Widths
    memd_size: int | None
    transformer: Widths
    rates: tuple[float, ...]  # what each side of the comparison with stock fairseq may try
    seeds: int
    validation_cycles: int
    most_cycles: int = 0
    test_pairs: int | None = None
    longest_reply: int = 50

    def validation(self, sizes: TrainSizes) -> tuple[int, int]:
        """The cycles between validations, and the patience.

        A scarce language overfits within a few passes, so it sets the interval. A larger partner still gets as
        many cycles of patience as it would alone.
        """
        alone = [min(self.validation_cycles, math.ceil(pairs / _SMALLEST_BATCH)) for _, pairs in sizes]
        return min(alone), math.ceil(_PATIENCE * max(alone) / min(alone))

    @property
    def about_rates(self) -> str:
        return f"Each system takes the best, by validation loss, of the rates {', '.join(map(str, self.rates))}."


_TINY = Widths(16, 32, 1)
SIZES = {
    "smoke": Size(
        memory=_TINY._replace(flags="--memory-slots 16"),
        memory_blocks=4,
        memory_sizes=(100, 200),
        memory_rate=2e-3,
        memd=_TINY,
        mmi=_TINY,
        memd_size=200,
        transformer=_TINY,
        rates=(2e-3,),
        seeds=1,
        validation_cycles=8,
        most_cycles=8,
        test_pairs=20,
        longest_reply=8,
    ),
    "small": Size(
        memory=Widths(64, 128, 1, "--memory-slots 128"),
        memory_blocks=8,
        memory_sizes=(2_000, 8_000, 20_000),
        memory_rate=2e-3,
        memd=Widths(64, 128, 2),
        mmi=Widths(64, 96, 1),
        memd_size=20_000,
        transformer=Widths(128, 256, 2),
        rates=(2e-3, 7e-4),
        seeds=3,
        validation_cycles=200,
        most_cycles=4000,
    ),
    "paper": Size(
        memory=Widths(630, 1024, 1),
        memory_blocks=32,
        memory_sizes=(100_000, 400_000, 1_000_000, None),
        memory_rate=5e-4,
        memd=Widths(100, 512, 3),
        mmi=Widths(100, 256, 2),
        memd_size=None,
        transformer=Widths(512, 2048, 6),
        rates=(2e-3, 5e-4),
        seeds=3,
        validation_cycles=1000,
    ),
}


def stock_rows(size: Size, widths: Widths, batch: int, sizes: TrainSizes) -> list[Row]:
    """fairseq's lstm as wide as our model, and its transformer. For the latter, `hidden` is the feed-forward width."""
    big = size.transformer
    both_sides = {
        "lstm": f"--{{0}}-embed-dim {widths.embed} --{{0}}-hidden-size {widths.hidden} --{{0}}-layers {widths.layers}",
        "transformer": f"--{{0}}-embed-dim {big.embed} --{{0}}-ffn-embed-dim {big.hidden} --{{0}}-layers {big.layers} "
        "--{0}-attention-heads 4 --{0}-normalize-before",
    }
    own = {
        "lstm": f"--decoder-out-embed-dim {widths.hidden}",
        "transformer": f"--share-decoder-input-output-embed --warmup-updates {size.validation_cycles}",
    }
    rows = []
    for arch, side in both_sides.items():
        flags = f"--arch {arch} {side.format('encoder')} {side.format('decoder')} {own[arch]} --batch-size {batch}"
        flags += " --optimizer adam --dropout 0.2 --clip-norm 5"
        tries = [Training(f"{arch}-lr{rate}", f"{flags} --lr {rate}", sizes, stock=True) for rate in size.rates]
        rows.append(Row(f"fairseq {arch}", sizes[0][0], tuple(tries)))
    return rows
