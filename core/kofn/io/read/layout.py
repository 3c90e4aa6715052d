"""Finding the header among titles and comments, and holding every row to it."""

import re
import statistics
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kofn.dataset.names import fold, fold_all
from kofn.errors import InputError
from kofn.io.read.cells import UNIT, Cells
from kofn.io.table import Table
from kofn.runtime.wording import counted

if TYPE_CHECKING:
    from kofn.io.read.source import Source

HEAD_ROWS = 40

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_CONTENT = re.compile(r"\S")  # The unit separator counts as space.
_LONG_RECORD = 20_000
_FEWEST_LONG_ROWS = 6


class Layout:
    """Where the table is, by the first of its (line number, record) pairs. The others are left unread.

    Attributes:
        header: The cells of the header, up to the last column in use.
        margin: The number of empty columns on the left.
        width: The number of cells that the file writes in a row, with empty ones on the right.
        first_rows: The records below the header that were looked at.
    """

    def __init__(
        self,
        source: "Source",
        records: Iterator[tuple[int, str]],
        is_ragged: bool,
        names: Sequence[str] | None = None,
    ) -> None:
        self.path, self.is_ragged, named = source.path, is_ragged, source.options.named
        if not (head := _head(records, named)):
            raise InputError(f"{self.path} is empty.")
        rows = [_cells(record) for _, record in head]
        position = _header_position(rows, named)
        if names is not None:  # What would pass for the header is then the first row.
            head, rows, position = [(0, ""), *head[position:]], [list(names), *rows[position:]], 0
        header, below = rows[position], rows[position + 1 :]
        is_one_short = below and all(len(row) == len(header) + 1 for row in below)
        if is_one_short and not is_ragged and any(row[-1] for row in below):
            header = ["", *header]  # R leaves out the name of the row names.
        self.header = header[: max(map(_reach, [header, *below]))]
        self.margin = min(next((i for i, cell in enumerate(row) if cell), 0) for row in [header, *below])
        self.width = max(len(self.header), len(rows[-1]))
        self.first_rows = head[position + 1 :]
        self._notes = (f"The header is line {head[position][0]:,}.",) if position else ()

    @property
    def names(self) -> list[str]:
        return self.header[self.margin :]

    def cells(
        self,
        source: "Source",
        separator: str = "",
        columns: Collection[str] | None = None,
        text: Collection[str] = (),
    ) -> Cells:
        """The first rows, read. The others can be added."""
        places = range(self.margin, len(self.header))
        needed = set(map(fold, columns or ()))
        wanted = [place for place in places if columns is None or fold(self.header[place]) in needed]
        cells = Cells(source, self.header, wanted, separator, text)
        cells.add_records(list(self.fitted(self.first_rows)))
        return cells

    def table(self, cells: Cells) -> Table:
        table = cells.table()
        return replace(table, notes=(*self._notes, *table.notes))

    def fitted(self, records: Iterable[tuple[int, str]]) -> Iterator[str]:
        """The records at the header's width, without empty rows and comments."""
        width = len(self.header)
        for line, record in records:
            count = record.count(UNIT) + 1
            if not _CONTENT.search(record) or (record.startswith("#") and count < width):
                continue
            if count != width or self.margin:
                cells = record.split(UNIT)
                is_short = count < width and not self.is_ragged
                if is_short or _CONTENT.search("".join(cells[: self.margin] + cells[width:])):
                    cause = (
                        "The file may be cut short."
                        if is_short
                        else "A cell may hold the separator unquoted."
                    )
                    raise InputError(
                        f"{self.path}, line {line:,} ({cells[0][:40]!r}) has {counted(count, 'cell')}, and "
                        f"the header has {width:,}. {cause}"
                    )
                record = UNIT.join((cells + [""] * (width - count))[:width])
            yield record


def _head(records: Iterator[tuple[int, str]], named: set[str]) -> list[tuple[int, str]]:
    """The first records below any comments, with the last comment if that is the header."""
    comments: list[tuple[int, str]] = []
    head: list[tuple[int, str]] = []
    for line, record in records:
        if _CONTENT.search(record):
            (comments if record.startswith("#") and not head else head).append((line, record))
        is_wide = len(head) >= _FEWEST_LONG_ROWS and len(head[len(head) // 3][1]) > _LONG_RECORD
        if is_wide or len(head) > HEAD_ROWS:
            break
    if comments and (not head or _is_header(_cells(comments[-1][1]), _cells(head[0][1]), named)):
        head.insert(0, comments.pop())
    return head


def _cells(record: str) -> list[str]:
    return [cell.strip() for cell in record.split(UNIT)]


def _reach(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((i + 1 for i in reversed(range(len(row))) if row[i]), 0)


def has_numbers(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _names_any(row: list[str], named: set[str]) -> bool:
    return not named.isdisjoint(fold_all(row))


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
