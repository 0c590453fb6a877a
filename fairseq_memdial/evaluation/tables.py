"""Scores as one table: a row for each metric, a column for each system."""

import html
import json
import re
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from fairseq_memdial.evaluation.diversity import MEASURES
from fairseq_memdial.evaluation.scoring import Scores

FORMATS = ("text", "json", "markdown", "latex")
_STYLES = {"text": "simple", "markdown": "github", "latex": "latex_booktabs"}
_BLEU = ("bleu-1", "bleu-2", "bleu-3", "bleu-4", "sentence-bleu")
_OTHERS = {"length": ".1f", "repetition": ".1%", "relevance": ".2f", "chance-relevance": ".2f"}
_OTHERS |= {"perplexity": ".1f", "perplexity-other-post": ".1f", "rank-1-of-10": ".1%"}
_OTHERS |= {"variance-of-pv": ".2e", "entropy": ".2f", "perplexity-mean-reading": ".1f"}
_CLIPPED_REPLY = 30


def format_table(rows: Sequence[Sequence[Any]], headers: Sequence[str], style: str) -> str:
    """Users' text stays text. tabulate escapes it for LaTeX."""
    cells = [[_as_text(str(cell), style) for cell in row] for row in [headers, *rows]]
    return tabulate(cells[1:], cells[0], _STYLES[style], disable_numparse=True)


def _as_text(text: str, style: str) -> str:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)  # such as a terminal's escape codes
    return re.sub(r"([\\|`*_\[\]~$])", r"\\\1", html.escape(text, quote=False)) if style == "markdown" else text


def format_scores(entries: Sequence[Scores], style: str) -> str:
    if style == "json":
        return json.dumps(entries, ensure_ascii=False, indent=2)
    langs = dict.fromkeys(entry["lang"] for entry in entries)
    return "\n\n".join(_one_language([entry for entry in entries if entry["lang"] == lang], style) for lang in langs)


def _one_language(entries: Sequence[Scores], style: str) -> str:
    first = entries[0]
    names = [name for name in (*_BLEU, *MEASURES, *_OTHERS) if any(name in entry for entry in entries)]
    rows = [[name, *(_cell(entry, name) if name in entry else "" for entry in entries)] for name in names]
    for rank in range(3):
        rows.append(["" if rank else "commonest", *(_commonest(entry, rank) for entry in entries)])
    headers = [f"{first['lang']}, {first['replies']:,} replies", *(entry["system"] for entry in entries)]

    notes = ["In brackets: BLEU against shuffled references, or the number of distinct units."]
    if any("p-values" in entry for entry in entries):
        notes.append("p: paired randomisation against the first system.")
    notes.append(first["signature"])
    if style == "markdown":
        notes[-1] = f"`{notes[-1]}`"
    table = format_table([row for row in rows if any(row)], headers, style)
    return "\n".join([table, "", *(f"% {note}" if style == "latex" else note for note in notes)])


def _cell(entry: Scores, name: str) -> str:
    if name in _OTHERS:
        return format(entry[name], _OTHERS[name])
    if name in MEASURES:
        cell = f"{entry[name]:.4f} ({entry[f'{name}-count']:,})"
    else:
        cell = f"{entry[name]:.2f}" + (f" ({entry[f'chance-{name}']:.2f})" if f"chance-{name}" in entry else "")
    return cell + (f" p={entry['p-values'][name]:.3f}" if "p-values" in entry else "")


def _commonest(entry: Scores, rank: int) -> str:
    if rank >= len(entry["commonest"]):
        return ""
    text, count = entry["commonest"][rank]
    return f"{count / entry['replies']:.1%} {text[:_CLIPPED_REPLY]}{'…' * (len(text) > _CLIPPED_REPLY)}"
