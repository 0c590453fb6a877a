"""Named recipes, and running their stages as fairseq-train commands."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_memdial.commands import USER_DIR, run_command
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.routes import AUXILIARY_PATHS, BACKWARD, MMI_PATHS, REPLY

STARTS = ("advance-2", "advance-1&3", "none")
_FINISHED = "finished.json"


class Recipe(NamedTuple):
    about: str
    flags: str
    paths: str = REPLY
    then_memd: bool = False  # `paths` are pretraining, and Algorithm 1 follows


def _memory(system: str, arch: str) -> Recipe:
    return Recipe(f"the memory paper's {system}", f"--task multilingual_dialog --arch {arch}")


def _memd(system: str, arch: str, paths: str = REPLY, then_memd: bool = False) -> Recipe:
    return Recipe(f"MEMD's paper: {system}", f"--task memd_dialog --arch {arch}", paths, then_memd)


_SMALL = (
    "--task multilingual_dialog --arch gru_seq2seq --embed-dim 128 --hidden-dim 192 --attention luong "
    "--latent-input initial --tie-embeddings --tie-encoder-embeddings --tie-directions --dropout 0.3 "
    "--lr 6e-3 --batch-size 64 --max-tokens 8192 --average-updates 200"
)
RECIPES = {
    "small": Recipe("for little data: a small Seq2Seq that learns both directions", _SMALL, f"{REPLY},{BACKWARD}"),
    "seq2seq": _memory("Seq2Seq", "gru_seq2seq"),
    "memseq2seq": _memory("MemSeq2Seq", "gru_kvmem"),
    "impmemseq2seq": _memory("ImpMemSeq2Seq", "gru_impmem"),
    "spmem": _memory("SPMem", "sp_mem"),
    "spimpmem": _memory("SPImpMem", "sp_impmem"),
    "enc-dec": _memd("Enc-Dec", "gru_encdec"),
    "enc-dec-a": _memd("Enc-Dec-A", "gru_encdec_attn"),
    "mmi": _memd("MMI", "gru_mmi", f"{REPLY},{BACKWARD}"),
    "memd": _memd("MEMD", "gru_encdec", then_memd=True),
    "memd-a": _memd("MEMD-A", "gru_encdec_attn", then_memd=True),
    "memd-m": _memd("MEMD-M", "gru_mmi", f"{REPLY},{BACKWARD}", then_memd=True),
}


class Stage(NamedTuple):
    folder: Path
    command: list[str]

    @property
    def best(self) -> Path:
        return self.folder / "checkpoint_best.pt"

    @property
    def has_begun(self) -> bool:
        return (self.folder / "checkpoint_last.pt").exists()

    @property
    def is_finished(self) -> bool:
        """With these very flags. With others, such as a higher --max-update, it goes on."""
        record = self.folder / _FINISHED
        return self.has_begun and record.exists() and record.read_text("utf-8") == json.dumps(self.command)

    def run(self, progress: bool = True) -> None:
        (self.folder / _FINISHED).unlink(missing_ok=True)
        run_command(self.command, self.folder / "train.log", progress)
        (self.folder / _FINISHED).write_text(json.dumps(self.command), "utf-8")


def plan(
    name: str, data: Path, langs: Sequence[str], save_dir: Path, start: str | None, extra: Sequence[str]
) -> list[Stage]:
    """A recipe's stages. The last one saves in `save_dir`, and `extra` flags win over the recipe's."""
    recipe = RECIPES[name]
    if start is not None and not recipe.then_memd:
        raise MemdialError("--start is for the recipes memd, memd-a and memd-m")
    common = ["fairseq-train", str(data), *USER_DIR, *recipe.flags.split(), "--langs", ",".join(langs)]
    if name == "small" and len(langs) > 1:  # they share nothing, and each is at its best at another time
        common.append("--best-per-lang")
    if name == "small" and not any(flag.partition("=")[0] in ("--weight-decay", "--wd") for flag in extra):
        common += ["--decay-epochs", "14"]

    def stage(folder: Path, *flags: str) -> Stage:
        return Stage(folder, [*common, *flags, "--save-dir", str(folder)])

    if not recipe.then_memd:
        return [stage(save_dir, "--paths", recipe.paths, *extra)]
    mmi_paths = [path for path in recipe.paths.split(",") if path in MMI_PATHS]
    if start == "none":
        return [stage(save_dir, "--paths", ",".join(["1,2,3", *mmi_paths]), *extra)]
    paths = ",".join([*AUXILIARY_PATHS, *mmi_paths]) if start == "advance-1&3" else recipe.paths
    pretraining = stage(save_dir / "pretrain", *extra, "--paths", paths)
    return [pretraining, stage(save_dir, *extra, "--finetune-from-model", str(pretraining.best))]


def run_stages(stages: Sequence[Stage]) -> None:
    for position, stage in enumerate(stages):
        begun = next((later.folder for later in stages[position + 1 :] if later.has_begun), None)
        if stage.is_finished:
            print("# already done:", shlex.join(stage.command))
        elif begun:
            print(f"# skipped, since {begun} has a checkpoint to go on from:", shlex.join(stage.command))
        else:
            stage.run()
