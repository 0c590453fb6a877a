"""Files of replies: plain lines, `memdial reply --jsonl`, or the output of fairseq-generate or -interactive."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fairseq_memdial.corpus.text import InputFile
from fairseq_memdial.errors import MemdialError

_GENERATED = re.compile(r"D-(\d+)\t[^\t]*\t?(.*)")


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Every line counts: a blank one is an empty reply."""
    file = InputFile(path, encoding)
    lines = [line.strip() for line in file.all_lines()]
    if not lines:
        raise file.error("the file is empty")
    return lines


def read_replies(path: Path, encoding: str = "utf-8") -> list[str]:
    file, lines = InputFile(path, encoding), read_lines(path, encoding)
    if file.suffix == ".jsonl" or lines[0].startswith('{"post": '):
        return [_json_reply(file, number, line) for number, line in enumerate(lines, 1) if line]
    if not any(line.startswith("D-") and _GENERATED.match(line) for line in lines):
        return lines
    best = generated_replies(lines)
    if missing := [number for number in range(len(best)) if number not in best]:
        raise file.error(f"fairseq's output has no reply D-{missing[0]}. Was it cut short, or one shard of several?")
    return [best[number] for number in range(len(best))]


def generated_nbest(lines: Sequence[str]) -> dict[int, list[str]]:
    """The replies to each post, best first."""
    found: dict[int, list[str]] = {}
    for match in filter(None, map(_GENERATED.match, lines)):
        found.setdefault(int(match[1]), []).append(match[2])
    return found


def generated_replies(lines: Sequence[str]) -> dict[int, str]:
    return {number: replies[0] for number, replies in generated_nbest(lines).items()}


def _json_reply(file: InputFile, number: int, line: str) -> str:
    try:
        return str(json.loads(line)["reply"])
    except (ValueError, KeyError, TypeError):
        raise file.error('expected a JSON object with a "reply"', number) from None


def check_same_length(files: Mapping[Path, Sequence[str]]) -> None:
    (first, expected), *others = ((path, len(lines)) for path, lines in files.items())
    for path, count in others:
        if count != expected:
            raise MemdialError(
                f"{path} has {count:,} lines, but {first} has {expected:,}. Each needs one for every post."
            )
