"""Running a study's commands. All that they leave lies in the study's folder, so a second run goes on from there."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_memdial.commands import USER_DIR, run_command
from fairseq_memdial.corpus.workers import usable_cores
from fairseq_memdial.evaluation.prepared_text import TextPairs
from fairseq_memdial.evaluation.scoring import Scores
from fairseq_memdial.experiments import stock
from fairseq_memdial.experiments.sizes import Size
from fairseq_memdial.experiments.study import BEST, Row, Training
from fairseq_memdial.recipes import Stage
from fairseq_memdial.routes import REPLY
from fairseq_memdial.staging import write_whole
from fairseq_memdial.stored_model import read_checkpoint

_NEVER = 10**9


@dataclass(frozen=True)
class Runner:
    """Most fields are `memdial experiment`'s flags of the same names."""

    data: Path
    dest: Path
    size: Size
    split: str
    device: str
    jobs: int
    other_flags: Sequence[str]

    def run(self, seeds: Mapping[Row, range]) -> dict[tuple[Row, int], Scores]:
        """Each row's scores for each of its seeds, with its replies as `texts`."""
        if self.jobs > 1:
            os.environ.setdefault("OMP_NUM_THREADS", str(max(1, usable_cores() // self.jobs)))
        trainings = self.trainings(seeds)
        for training, seed in trainings:
            if training.stock:
                stock.write_subset(self.data, *training.sizes[0], seed, self._stock_data(training, seed))
        for depth in sorted({training.depth for training, _ in trainings}):
            self._each(self._train, [job for job in trainings if job[0].depth == depth])

        rows = [(row, seed) for row, numbers in seeds.items() for seed in numbers]
        models = {self._scores_file(*job): job for job in rows}  # a tuned row can be another row's model
        self._each(self._evaluate, list(models.values()))
        return {job: json.loads(self._scores_file(*job).read_text("utf-8")) for job in rows}

    @staticmethod
    def trainings(seeds: Mapping[Row, range]) -> list[tuple[Training, int]]:
        """Each after those that it needs, and the longest first, so that parallel jobs end together."""
        found = {
            (needed, seed): None
            for row, numbers in seeds.items()
            for training in row.trainings
            for needed in training.with_all_it_needs()
            for seed in numbers
        }
        return sorted(found, key=lambda job: (job[0].depth, -job[0].rough_cost))

    def _each(self, work: Callable[..., None], jobs: Iterable[tuple[Any, int]]) -> None:
        pool = ThreadPoolExecutor(self.jobs)
        try:
            list(pool.map(lambda job: work(*job), jobs))
        finally:
            pool.shutdown(cancel_futures=True)

    def folder(self, training: Training, seed: int) -> Path:
        return self.dest / "runs" / f"{training.folder}_seed{seed}"

    def _stock_data(self, training: Training, seed: int) -> Path:
        ((lang, pairs),) = training.sizes
        return self.dest / "subsets" / f"{lang}{pairs}_seed{seed}"

    def command(self, training: Training, seed: int, dry_run: bool = False) -> list[str]:
        cycles, patience = self.size.validation(training.sizes)
        interval, most = cycles * training.routes, self.size.most_cycles * training.routes
        if training.stock:
            words = [self._stock_data(training, seed), *USER_DIR, *stock.TASK, "--no-epoch-checkpoints"]
            words += ["--validate-interval", _NEVER, "--save-interval", _NEVER, "--keep-interval-updates", 0]
            words += ["--validate-interval-updates", interval]  # saving alone does not validate at an epoch's end
        else:
            words = [self.data, *USER_DIR, "--langs", ",".join(dict(training.sizes)), "--paths", training.paths]
            words += ["--train-size", ",".join(f"{lang}={pairs}" for lang, pairs in training.sizes)]
        words += [*training.flags.split(), "--seed", seed, "--save-interval-updates", interval, "--patience", patience]
        words += ["--max-update", most] if most else []
        words += [*self._device_flags, *(() if training.stock else self.other_flags)]
        if training.start_from:
            words += ["--finetune-from-model", self.folder(training.start_from, seed) / BEST]
        if training.as_long_as:
            other, name = training.as_long_as
            updates = "REPLY_UPDATES" if dry_run else _reply_updates(self.folder(other, seed) / name, other)
            words += ["--patience", -1, "--max-update", updates]
        return ["fairseq-train", *map(str, words), "--save-dir", str(self.folder(training, seed))]

    @property
    def _device_flags(self) -> list[str]:
        # Left alone, fairseq would take every GPU, and so multiply the batch size.
        return [*(["--cpu"] if self.device == "cpu" else []), "--distributed-world-size", "1"]

    def _train(self, training: Training, seed: int) -> None:
        stage = Stage(self.folder(training, seed), self.command(training, seed))
        if not stage.is_finished:
            stage.run(progress=self.jobs == 1)

    def checkpoint(self, row: Row, seed: int) -> Path:
        files = [self.folder(training, seed) / row.checkpoint for training in row.trainings]
        return (
            files[0] if len(files) == 1 else min(files, key=lambda file: read_checkpoint(file)["extra_state"]["best"])
        )

    def _scores_file(self, row: Row, seed: int) -> Path:
        checkpoint = self.checkpoint(row, seed)
        return checkpoint.with_name(f"{checkpoint.stem}.{self.split}.{row.lang}.json")

    def pairs(self, lang: str) -> TextPairs:
        return TextPairs.read(self.data, lang, self.split, self.size.test_pairs)

    def comparison_flags(self, row: Row) -> list[object]:
        limit = ["--limit", self.size.test_pairs] if self.size.test_pairs else []
        where = ["--data", self.data, "--lang", row.lang, "--split", self.split, "--device", self.device]
        return [*where, *limit, "--max-len", self.size.longest_reply, *shlex.split(row.decoding)]

    def _evaluate(self, row: Row, seed: int) -> None:
        file, checkpoint = self._scores_file(row, seed), self.checkpoint(row, seed)
        if file.exists():
            return
        log = file.with_suffix(".log")
        if row.trainings[0].stock:
            folder = self._stock_data(row.trainings[0], seed)
            flags = [*USER_DIR, *stock.TASK, "--path", checkpoint, *self._device_flags]
            scores = stock.evaluate(folder, flags, row.lang, self.split, self.pairs(row.lang), self.size, log)
        else:
            command = ["memdial", "evaluate", checkpoint, *self.comparison_flags(row), "--json", "--with-replies"]
            (scores,) = json.loads(re.findall(r"(?ms)^\[\n.*^\]$", run_command(command, log, progress=False))[0])
        scores |= {"updates": _updates(checkpoint), "checkpoint": str(checkpoint.relative_to(self.dest))}
        write_whole(file, json.dumps(scores, ensure_ascii=False))


def _updates(checkpoint: Path) -> int:
    return read_checkpoint(checkpoint)["optimizer_history"][-1]["num_updates"]


def _reply_updates(checkpoint: Path, training: Training) -> int:
    paths = training.paths.split(",")
    return len(range(paths.index(REPLY), _updates(checkpoint), len(paths)))
