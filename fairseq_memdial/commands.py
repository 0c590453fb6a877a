"""Running fairseq's commands, and this package's own, as a user would type them."""

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fairseq_memdial.errors import MemdialError

USER_DIR = ("--user-dir", "fairseq_memdial")

# By module, because the scripts are not on PATH in an environment that is not activated.
_MODULES = {
    "memdial": "fairseq_memdial",
    "fairseq-train": "fairseq_cli.train",
    "fairseq-generate": "fairseq_cli.generate",
    "fairseq-validate": "fairseq_cli.validate",
}
_IS = '(?:[= ]|": ")'  # between a key and its value, in fairseq's simple and JSON logs


def _progress(line: str) -> str | None:
    """A log line cut down to the update and the perplexities, if it is worth showing."""
    if notice := re.search(r"\| WARNING \| \S+ \| (.*)|\| (early stop.*)", line):
        return notice[1] or notice[2]
    kind, update = re.search(r"\| (train|valid)(?:_inner)? \|", line), re.search(rf"num_updates{_IS}(\d+)", line)
    if not kind or not update or kind[0] == "| train |":
        return None
    perplexities = re.findall(rf"ppl_([\w-]+){_IS}([\d.]+)", line) or re.findall(rf"()ppl{_IS}([\d.]+)", line)
    shown = "  ".join(f"{label} {float(value):.1f}".strip() for label, value in sorted(perplexities))
    return f"update {update[1]:>6}  {kind[1]} perplexity  {shown}"


def run_command(words: Sequence[object], log: Path | None = None, progress: bool = True) -> str:
    """Prints and runs a command. With `log`, the output is added to that file and returned, and
    the screen gets only the lines that show `progress`."""
    program, *arguments = map(str, words)
    print(f"$ {shlex.join([program, *arguments])}\n", end="", flush=True)  # one write, since threads may call this
    command = [sys.executable, "-X", "utf8", "-m", _MODULES[program], *arguments]
    if log is None:
        if status := subprocess.run(command, check=False).returncode:
            raise MemdialError(f"{program} failed with status {status}")
        return ""

    log.parent.mkdir(parents=True, exist_ok=True)
    lines = []
    with (
        log.open("a", encoding="utf-8", buffering=1) as stream,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                lines.append(line)
                stream.write(line)
                if progress and (shown := _progress(line)):
                    print(" ", shown, flush=True)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        cause = lines[-1].strip().rpartition("error: ")[2] if lines and process.returncode > 0 else "it was killed"
        raise MemdialError(f"{program} failed: {cause} (the whole output is in {log})")
    return "".join(lines)
