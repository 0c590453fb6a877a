"""Excel and OpenDocument workbooks."""

import datetime
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from fairseq_memdial.corpus.formats import names, table
from fairseq_memdial.corpus.formats.dialogue import Dialogue
from fairseq_memdial.corpus.formats.names import ReadOptions
from fairseq_memdial.corpus.text import InputFile

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(file: InputFile, only: str | None) -> dict[str, list[table.Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.path.open("rb") as stream:  # by content: a path's extension would have to be in lower case
            book = CalamineWorkbook.from_filelike(stream)
        if only is not None and only not in book.sheet_names:
            raise file.error(f"no sheet '{only}', only {', '.join(book.sheet_names)}")
        with_merges = file.suffix != ".ods"  # calamine cannot tell them there
        return {name: _rows(book, name, with_merges) for name in (book.sheet_names if only is None else [only])}
    except CalamineError as error:
        raise file.error(f"this is not a readable workbook ({error})") from None


def read_workbook(file: InputFile, options: ReadOptions) -> Iterator[Dialogue]:
    sheets = read_sheets(file, options.sheet)
    chosen = _sheets_with_pairs(sheets, options)
    splits = [names.SPLITS.get(names.fold(name)) if len(chosen) > 1 else None for name in chosen]
    if len(chosen) > 1 and not all(splits):
        raise file.error(f"the sheets {', '.join(chosen)} could all hold pairs. Choose one with --sheet.")
    for name, split in zip(chosen, splits, strict=True):
        for pairs, _ in table.read_table(file, sheets[name], options, f"sheet '{name}', row"):
            yield Dialogue(pairs, split)


def _sheets_with_pairs(sheets: dict[str, list[table.Row]], options: ReadOptions) -> list[str]:
    """The sheets with a header that names both sides; failing that, with two columns; failing that, with any."""
    heads = {
        name: list(itertools.islice((row for row in rows if not table.is_blank(row[1])), table.HEAD_ROWS))
        for name, rows in sheets.items()
    }
    return (
        [name for name, head in heads.items() if table.has_header(head, options)]
        or [name for name, head in heads.items() if any(sum(map(bool, cells)) > 1 for _, cells in head)]
        or [name for name, head in heads.items() if head][:1]
    )


def _rows(book: Any, name: str, with_merges: bool) -> list[table.Row]:
    """A cell that is merged downwards, as a post beside its responses, belongs to each of those rows."""
    asked = {"load_merged_cells": with_merges} if sys.version_info >= (3, 11) else {}  # 3.10's release always does
    sheet = book.get_sheet_by_name(name, **asked)
    rows = [list(map(_as_typed, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in (sheet.merged_cell_ranges or ()) if with_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and not table.is_blank(row):  # or a tall header would become a pair
                row[column] = rows[top][column]
    return list(enumerate(rows, 1))


def _as_typed(value: Any) -> str:
    """A cell that the spreadsheet took for a number, a time or a truth value, much as it was typed."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.time) and not value.second:
        return f"{value.hour}:{value.minute:02}"
    return str(value)
