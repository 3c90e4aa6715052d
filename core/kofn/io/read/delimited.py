"""The lines of a CSV or TSV file as a Table. Most text formats are this, under a preamble of their own."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from kofn.errors import InputError
from kofn.io.read.cells import UNIT, Cells
from kofn.io.read.layout import HEAD_ROWS, Layout
from kofn.io.read.text import Lines, Numbered
from kofn.io.table import Table

if TYPE_CHECKING:
    from kofn.io.read.source import Source

_SMALL_BLOCK_CELLS = 200_000
_BLOCK_CHARACTERS = 2_000_000
_MOST_BLOCK_CHARACTERS = 64_000_000
_FEWEST_LINES = 400  # Arrow takes as long to set a column up as to read about a hundred of its cells.


def find_header(source: "Source", lines: Iterable[Numbered]) -> list[str]:
    return _layout(source, Lines(lines), "")[0].names


def read_delimited(
    source: "Source",
    pieces: Iterable[Numbered],
    separator: str = "",
    *,
    columns: Collection[str] | None = None,
    text: Collection[str] = (),
    header: Sequence[str] | None = None,
    is_ragged: bool = False,
) -> Table:
    """Without a `separator`, the lines show it. `Source.table` documents the keywords."""
    layout, separator = _layout(source, lines := Lines(pieces), separator, is_ragged, header)
    cells = layout.cells(source, separator, columns, text)
    longest = max((len(record) for _, record in layout.first_rows), default=0)
    size = min(max(_BLOCK_CHARACTERS, _FEWEST_LINES * longest), _MOST_BLOCK_CHARACTERS)
    while block := _take(lines, size):
        _read_block(block, lines, layout, cells)
    return layout.table(cells)


def _take(lines: Lines, n_characters: int) -> list[Numbered]:
    block = []
    for number, piece in lines.pieces():
        block.append((number, piece))
        if (n_characters := n_characters - len(piece)) <= 0:
            break
    return block


def _read_block(block: list[Numbered], rest: Iterator[Numbered], layout: Layout, cells: Cells) -> None:
    """An irregular block is halved until the parts are regular or small. A quote may run on into `rest`."""
    if not block or (not layout.margin and cells.add_lines([piece for _, piece in block], layout.width)):
        return
    block = list(Lines(block))
    if len(block) < 2 or len(block) * len(layout.header) < _SMALL_BLOCK_CELLS:
        cells.add_records(list(layout.fitted(records(cells.path, block, cells.separator, rest))))
        return
    second_half = iter(block[len(block) // 2 :])
    _read_block(block[: len(block) // 2], chain(second_half, rest), layout, cells)
    _read_block(list(second_half), rest, layout, cells)


def _layout(
    source: "Source",
    lines: Lines,
    separator: str,
    is_ragged: bool = False,
    header: Sequence[str] | None = None,
) -> tuple[Layout, str]:
    """The layout and the separator. The lines below those that the layout has looked at are left."""
    if not separator:
        head, sample = [], []
        for number, line in lines:
            head.append((number, line))
            if not line.isspace() and not line.startswith("#"):
                sample.append(line)
            if len(sample) >= HEAD_ROWS:
                break
        lines.put_back(head)
        separator = _separator(sample)
    return Layout(source, records(source.path, lines, separator), is_ragged, header), separator


def _separator(lines: list[str]) -> str:
    """The mark that cuts most lines into one number of cells. Commas come last, as they may be decimal."""
    unquoted = ["".join(line.split('"')[::2]) for line in lines]

    def agreeing(mark: str) -> int:
        counts = Counter(line.count(mark) for line in unquoted)
        del counts[0]
        return max(counts.values(), default=0) if 2 * counts.total() >= len(lines) else 0

    best = max("\t;,|", key=agreeing)
    if agreeing(best):
        return best
    return " " if len(lines) > 1 and agreeing(" ") >= len(lines) - 1 and " " in lines[0] else ","


def records(
    path: str, lines: Iterable[Numbered], separator: str, rest: Iterable[Numbered] = ()
) -> Iterator[Numbered]:
    """Each row's cells joined by `UNIT`. A quoted cell may run on over further lines, and into `rest`."""
    lines = iter(lines)
    for number, line in lines:
        is_closed = line.count('"') % 2 == 0
        if '"' not in line or (line.startswith("#") and not is_closed):
            yield number, line.rstrip("\n").replace(separator, UNIT)
            continue
        source = [line] if is_closed else chain([line], (text for _, text in chain(lines, rest)))
        try:
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=not is_closed))
        except csv.Error as error:
            raise InputError(f"{path}, line {number:,} has a quote that is not closed ({error}).") from error
        yield number, UNIT.join(cells)
