"""Plain-text tables for the terminal."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

if TYPE_CHECKING:
    from kofn.evaluation.scores import Estimate

# The header, the rows, and "<" or ">" for each column.
TextTable = tuple[list[str], list[list[str]], str]

_TEXT_WIDTH = 100


class Captioned(NamedTuple):
    title: str
    table: TextTable
    caption: str


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """Aligned columns that never cut a cell short. `align` has "<" or ">" for each column."""
    lines = [[printable(cell).replace("\n", r"\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if side == "<" else space + cell

    return "\n".join("  ".join(map(padded, line, widths, align)).rstrip() for line in lines)


def captioned(block: Captioned) -> str:
    caption = wrapped(f"{block.title}. {block.caption}")
    return f"{table(*block.table)}\n\n{caption}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def joined(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def with_interval(estimate: "Estimate", sign: str = "") -> str:
    return f"{estimate.value:{sign}z.3f} ({estimate.low:{sign}z.3f} to {estimate.high:{sign}z.3f})"


def wrapped(text: str) -> str:
    return textwrap.fill(text, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)


def without_empty_columns(header: list[str], rows: list[list[str]], align: str) -> TextTable:
    kept = [place for place in range(len(header)) if any(row[place] for row in rows)]
    return (
        [header[i] for i in kept],
        [[row[i] for i in kept] for row in rows],
        "".join(align[i] for i in kept),
    )
