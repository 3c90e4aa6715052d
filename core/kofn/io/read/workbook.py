"""Excel workbooks. A sheet is passed on as lines of text, so it may hold any format that a text file can."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.read.dispatch import read_source
from kofn.io.read.layout import has_numbers
from kofn.io.read.source import WORKBOOKS, Source
from kofn.io.read.streams import MOST_BYTES_IN_MEMORY, check_size, library_for
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import few, option

Sheets = dict[str, Callable[[], Iterator[list[str]]]]  # By title, with the visible ones first.

_HEAD_ROWS = 80


class Workbook(Reader):
    """Excel workbooks: the first sheet that holds a table, or the one that is named."""

    name = "xlsx"
    endings = WORKBOOKS

    def read(self, source: Source) -> Table:
        with ExitStack() as stack, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which it leaves out.
            sheets = _xls_sheets(source.path) if source.ending == ".xls" else _xlsx_sheets(source.path, stack)
            title = _choose(source, sheets)
            lines = enumerate(map(_as_line, sheets[title]()), 1)
            table = read_source(source.part(lines, separator="\t"))[""]
        if others := tuple(name for name in sheets if name != title):
            note = f"Read the sheet {title!r}; {option('sheet')} can choose another: {few(others, 5)}."
            return replace(table, other_sheets=others, notes=(note, *table.notes))
        return table


def _xlsx_sheets(path: str, stack: ExitStack) -> Sheets:
    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs store wrong ones.
        for row in sheet.iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]

    openpyxl = library_for(path, "openpyxl")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_size(path, n_bytes=unpacked, most_bytes=MOST_BYTES_IN_MEMORY)
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    stack.callback(book.close)
    in_order = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    return {sheet.title: partial(rows, sheet) for sheet in in_order}


def _xls_sheets(path: str) -> Sheets:
    def rows(sheet: Any) -> Iterator[list[str]]:
        for row in sheet.get_rows():
            yield [text(cell) for cell in row]

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        return str(cell.value).removesuffix(".0") if cell.ctype == xlrd.XL_CELL_NUMBER else str(cell.value)

    xlrd = library_for(path, "xlrd", "xls")
    in_order = sorted(xlrd.open_workbook(path, logfile=io.StringIO()), key=lambda sheet: sheet.visibility)
    return {sheet.name: partial(rows, sheet) for sheet in in_order}


def _as_line(cells: list[str]) -> str:
    line = "\t".join(cells)
    if '"' in line or "\n" in line or line.count("\t") >= len(cells):
        line = "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells)
    return line + "\n"


def _choose(source: Source, sheets: Sheets) -> str:
    """The sheet that was named, or else the first with numbers. Labels come from one that has the target."""
    options = source.options
    if len(sheets) == 1:
        return next(iter(sheets))
    titles = sorted(sheets, key=lambda title: title != options.sheet)
    heads = {}
    for title in titles:
        heads[title] = [row for row in islice(sheets[title](), _HEAD_ROWS) if sum(map(bool, row)) > 1]
    if source.is_sample_sheet and options.target:
        target = fold(options.target)
        naming = [title for title, head in heads.items() if any(target in map(fold, row) for row in head)]
        if naming:  # A legend names the target too, but below its own header.
            return min(naming, key=lambda title: target not in map(fold, heads[title][0]))
    elif options.sheet:
        if options.sheet not in sheets:
            raise InputError(f"{source.path} has no sheet {options.sheet!r}; it has {few(sheets, 10)}.")
        return options.sheet
    if any(row[0] == "Well" for row in heads.get("Results", [])):
        return "Results"  # qPCR instruments put the plate's set-up and the raw curves first.
    tables = [title for title, head in heads.items() if len(head) > 1]
    measured = (title for title in tables if 2 * sum(map(has_numbers, heads[title])) >= len(heads[title]))
    return next(measured, [*tables, *titles][0])
