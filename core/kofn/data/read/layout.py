"""Finding the header among titles and comments, and holding every row to it."""

import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from kofn.data.names import fold
from kofn.data.options import ReadOptions
from kofn.data.read.cells import UNIT, read_cells
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import counted

HEAD_ROWS = 40

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_CONTENT = re.compile(r"\S")  # The unit separator counts as space.


def read_records(
    path: str, numbered: Iterable[tuple[int, str]], options: ReadOptions, separator: str = ""
) -> Table:
    """The table in these (line number, record) pairs. A sheet has no `separator`; its rows end early."""
    records = ((line, record) for line, record in numbered if _CONTENT.search(record))
    comments, head = [], []
    for line, record in records:
        if not record.startswith("#"):
            head = [(line, record), *islice(records, HEAD_ROWS)]
            break
        comments.append((line, record))
    if comments and (not head or _is_header(_cells(comments[-1][1]), _cells(head[0][1]), options.named)):
        head.insert(0, comments.pop())
    if not head:
        raise InputError(f"{path} is empty.")
    rows = [_cells(record) for _, record in head]
    position = _header_position(rows, options.named)
    header, below = rows[position], rows[position + 1 :]
    if (
        separator
        and below
        and all(len(row) == len(header) + 1 for row in below)
        and any(row[-1] for row in below)
    ):
        header = ["", *header]  # R leaves out the name of the row names.
    header = header[: max(map(_reach, [header, *below]))]
    margin = min(next(i for i, cell in enumerate(row) if cell) for row in [header, *below])
    body = _fitted(
        path, chain(head[position + 1 :], records), len(header), margin, may_end_early=not separator
    )
    table = read_cells(path, header[margin:], body, options, separator)
    if position:
        table = replace(table, notes=(f"The header is line {head[position][0]:,}.", *table.notes))
    return table


def _cells(record: str) -> list[str]:
    return [cell.strip() for cell in record.split(UNIT)]


def _reach(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((i + 1 for i in reversed(range(len(row))) if row[i]), 0)


def has_numbers(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _names_any(row: list[str], named: set[str]) -> bool:
    return any(fold(cell) in named for cell in row)


def _is_header(comment: list[str], first: list[str], named: set[str]) -> bool:
    """Whether a line that starts with # names the columns, as "#sample" does."""
    if _reach(comment) < max(2, _reach(first)) or _names_any(first[1:], named):
        return False
    return _names_any(comment[1:], named) or (has_numbers(first) and not has_numbers(comment))


def _header_position(rows: list[list[str]], named: set[str]) -> int:
    """The first row that is about as wide as the table, unless the next is wider and all words."""
    reaches = [_reach(row) for row in rows]
    usual = max(statistics.median_high(reaches[len(rows) // 2 :]), min(2, max(reaches)))
    for position, (row, reach) in enumerate(zip(rows[:-1], reaches, strict=False)):
        if reach >= usual - 1 and _names_any(row, named):
            return position
        following = rows[position + 1]
        is_title = (reaches[position + 1] > reach and not has_numbers(following)) or (
            _names_any(following[1:], named) and not _names_any(following[:1], named)
        )
        if 2 * reach > usual and not is_title:
            return position
    return 0


def _fitted(
    path: str, records: Iterable[tuple[int, str]], width: int, margin: int, may_end_early: bool
) -> Iterator[str]:
    for line, record in records:
        count = record.count(UNIT) + 1
        if count != width or margin:
            cells = record.split(UNIT)
            if record.startswith("#") and count < width:
                continue
            is_short = count < width and not may_end_early
            if is_short or _CONTENT.search("".join(cells[:margin] + cells[width:])):
                cause = (
                    "The file may be cut short." if is_short else "A cell may hold the separator unquoted."
                )
                raise InputError(
                    f"{path}, line {line:,} ({cells[0][:40]!r}) has {counted(count, 'cell')}, and the header "
                    f"has {width:,}. {cause}"
                )
            record = UNIT.join((cells + [""] * (width - count))[margin:width])
        yield record
