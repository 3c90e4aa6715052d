"""What a report is made of. Text, HTML and JSON all render one list of these sections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kofn.runtime.wording import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
BLUE = COLOURS[0]
ORANGE = COLOURS[1]
GREY = COLOURS[-1]
HALF_PAGE = (4.6, 3.6)

_LONGEST_LABEL = 26


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "lead", "warning", "aside"] = "plain"


@dataclass(frozen=True)
class Table:
    """`align` has "<" or ">" for each column, and `marked` is the number of a row to highlight."""

    header: list[str]
    rows: list[list[str]]
    align: str
    caption: str = ""
    marked: int | None = None


@dataclass(frozen=True)
class Figure:
    """`draw` fills a matplotlib figure of `size` inches. It is called only when a page is written."""

    name: str
    caption: str
    draw: Callable[[Any], None]
    size: tuple[float, float] = HALF_PAGE


@dataclass(frozen=True)
class Headlines:
    """The main figures, which a page shows large, each as (name, value, detail)."""

    entries: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Code:
    """Lines that are shown as they are."""

    lines: list[str]


Block = Paragraph | Table | Figure | Headlines | Code


@dataclass(frozen=True)
class Section:
    """One part of a report.

    Attributes:
        blocks: What a reader sees. The terminal leaves out figures.
        data: The same as JSON. The data of all the sections is merged into one object.
        is_minor: Whether it belongs to the section before it.
        on_screen: Whether the terminal can show it too, or only the page.
        is_brief: Whether it is on the one screen that `select` and `evaluate` print without `--verbose`.
    """

    title: str
    blocks: Sequence[Block] = ()
    data: dict[str, Any] = field(default_factory=dict)
    is_minor: bool = False
    on_screen: bool = True
    is_brief: bool = False


def label(name: Any) -> str:
    """A user's name for something, short enough for a figure."""
    text = printable(str(name)).replace("\n", " ")
    if len(text) <= _LONGEST_LABEL:
        return text
    return f"{text[: _LONGEST_LABEL - 9]}…{text[-8:]}"


def name_cells(axes: Any, columns: Sequence[Any], rows: Sequence[Any]) -> None:
    """Label the picture of a matrix, and take its frame away."""
    size = 9 if len(rows) <= 16 else 7
    slant: dict[str, Any] = {}
    if sum(len(label(name)) + 2 for name in columns) >= 36:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), map(label, columns), fontsize=size, **slant)
    axes.set_yticks(range(len(rows)), map(label, rows), fontsize=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
