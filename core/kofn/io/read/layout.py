"""How a text table is laid out: its separator, and its header among titles and comments."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from kofn.dataset.names import fold_all
from kofn.errors import InputError
from kofn.io.read.streams import Numbered

Row = tuple[int, list[str]]  # Cells, after the number of their first line.

HEAD_ROWS = 40

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_MANY_CELLS = 3000
_FEWEST_WIDE_ROWS = 6


@dataclass(frozen=True)
class Layout:
    """Where a table is in its file.

    Attributes:
        header: The cells of the header, up to the last column in use.
        margin: The number of empty columns on the left.
        width: The number of cells that the file writes in a row, with empty ones on the right.
        first_rows: The rows below the header that were read to find it.
    """

    separator: str
    header: list[str]
    margin: int
    width: int
    first_rows: list[Row]
    notes: tuple[str, ...]


def find_separator(lines: Iterable[Numbered]) -> str:
    """The mark that cuts most lines into one number of cells. Commas come last, as they may be decimal."""
    filled = (line for _, line in lines if not line.isspace() and not line.startswith("#"))
    unquoted = ["".join(line.split('"')[::2]) for line in islice(filled, HEAD_ROWS)]

    def agreeing(mark: str) -> int:
        counts = Counter(line.count(mark) for line in unquoted)
        del counts[0]
        return max(counts.values(), default=0) if 2 * counts.total() >= len(unquoted) else 0

    best = max("\t;,|", key=agreeing)
    if agreeing(best):
        return best
    return " " if len(unquoted) > 1 and agreeing(" ") >= len(unquoted) - 1 and " " in unquoted[0] else ","


def split_rows(path: str, lines: Iterable[Numbered], separator: str) -> Iterator[Row]:
    """The rows that are not blank. A quoted cell may run on over further lines."""
    lines = iter(lines)
    for number, line in lines:
        is_closed = line.count('"') % 2 == 0
        if '"' not in line or (line.startswith("#") and not is_closed):
            cells = line.rstrip("\n").split(separator)
        else:
            onward = chain([line], () if is_closed else (text for _, text in lines))
            try:
                cells = next(
                    csv.reader(onward, delimiter=separator, skipinitialspace=True, strict=not is_closed)
                )
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number:,} has a quote that is not closed ({error})."
                ) from error
        if any(map(str.strip, cells)):
            yield number, cells


def find_layout(
    path: str,
    lines: Iterator[Numbered],
    separator: str,
    named: set[str],
    is_ragged: bool,
    names: Sequence[str] | None,
) -> Layout:
    """By the first `lines`; the others are left unread. `names` are the columns of a file with no header."""
    head = _head(split_rows(path, lines, separator), named)
    if not head:
        raise InputError(f"{path} is empty.")
    cells = [row for _, row in head]
    position = _header_position(cells, named)
    header = cells[position] if names is None else list(names)
    start = position + 1 if names is None else position
    below = cells[start:]
    is_one_short = below and all(len(row) == len(header) + 1 for row in below)
    if is_one_short and not is_ragged and any(row[-1] for row in below):
        header = ["", *header]  # R leaves out the name of the row names.
    header = header[: max(map(_reach, [header, *below]))]
    margin = min(next((place for place, cell in enumerate(row) if cell), 0) for row in [header, *below])
    notes = (f"The header is line {head[position][0]:,}.",) if position and names is None else ()
    return Layout(separator, header, margin, max(len(header), len(cells[-1])), head[start:], notes)


def _head(rows: Iterator[Row], named: set[str]) -> list[Row]:
    """The first rows below any comments, with the last comment if that is the header."""
    comments: list[Row] = []
    head: list[Row] = []
    for number, cells in rows:
        is_comment = cells[0].startswith("#") and not head
        (comments if is_comment else head).append((number, [cell.strip() for cell in cells]))
        is_wide = len(head) >= _FEWEST_WIDE_ROWS and len(head[len(head) // 3][1]) > _MANY_CELLS
        if is_wide or len(head) > HEAD_ROWS:
            break
    if comments and (not head or _is_header(comments[-1][1], head[0][1], named)):
        head.insert(0, comments.pop())
    return head


def _reach(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((place + 1 for place in reversed(range(len(row))) if row[place]), 0)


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
        is_above_words = reaches[position + 1] > reach and not has_numbers(following)
        is_above_names = _names_any(following[1:], named) and not _names_any(following[:1], named)
        if 2 * reach > usual and not is_above_words and not is_above_names:
            return position
    return 0
