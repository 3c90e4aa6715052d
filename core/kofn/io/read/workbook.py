"""Excel workbooks, through openpyxl."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.read.cells import UNIT
from kofn.io.read.layout import HEAD_ROWS, Layout, has_numbers
from kofn.io.read.sizes import MOST_WORKBOOK_BYTES, check_size
from kofn.io.read.source import Source
from kofn.io.read.text import refuse_compressed
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import few, option

_BLOCK_CELLS = 200_000


class Workbook(Reader):
    """Excel workbooks: the first sheet that holds a table, or the one that is named."""

    name = "xlsx"
    endings = (".xlsx", ".xlsm")

    def read(self, source: Source) -> Table:
        import openpyxl

        refuse_compressed(path := source.path)
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(path, n_bytes=unpacked, most_bytes=MOST_WORKBOOK_BYTES)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which it leaves out.
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                sheets = {sheet.title: sheet for sheet in book.worksheets}
                title = _choose(source, sheets)
                table = _read_sheet(source, sheets[title])
        if others := tuple(name for name in sheets if name != title):
            note = f"Read the sheet {title!r}; {option('sheet')} chooses among the others: {few(others, 5)}."
            return replace(table, other_sheets=others, notes=(note, *table.notes))
        return table


def _read_sheet(source: Source, sheet: Any) -> Table:
    records = enumerate(map(UNIT.join, _rows(sheet)), 1)
    layout = Layout(source, records, is_ragged=True)
    cells = layout.cells(source)
    while block := list(islice(records, 1 + _BLOCK_CELLS // len(layout.header))):
        cells.add_records(list(layout.fitted(block)))
    return layout.table(cells)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs store wrong ones.
    return (["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True))


def _choose(source: Source, sheets: dict[str, Any]) -> str:
    """The sheet that was named, or else the first with numbers. Labels come from one that has the target."""
    path, options = source.path, source.options
    if len(sheets) == 1:
        return next(iter(sheets))
    titles = sorted(
        sheets, key=lambda title: (title != options.sheet, sheets[title].sheet_state != "visible")
    )
    heads = {title: list(islice(_rows(sheets[title]), HEAD_ROWS)) for title in titles}
    if source.is_sample_sheet and options.target:
        target = fold(options.target)
        naming = [title for title, head in heads.items() if any(target in map(fold, row) for row in head)]
        if naming:  # A legend names the target too, but below its own header.
            return min(naming, key=lambda title: target not in map(fold, next(_wide(heads[title]), [])))
    elif options.sheet:
        if options.sheet not in sheets:
            raise InputError(f"{path} has no sheet {options.sheet!r}; it has {few(sheets, 10)}.")
        return options.sheet
    tables = [title for title, head in heads.items() if len(list(_wide(head))) > 1]
    measured = (title for title in tables if np.mean([*map(has_numbers, _wide(heads[title]))]) >= 0.5)
    return next(measured, [*tables, *titles][0])


def _wide(rows: list[list[str]]) -> Iterator[list[str]]:
    return (row for row in rows if sum(map(bool, row)) > 1)
