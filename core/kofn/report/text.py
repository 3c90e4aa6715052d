"""Sections as text for the terminal, and as one JSON object."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from kofn.runtime.sections import Block, Code, Headlines, Paragraph, Section, Table
from kofn.runtime.wording import printable

# The header, the rows, and "<" or ">" for each column.
TextTable = tuple[list[str], list[list[str]], str]

_TEXT_WIDTH = 100


def as_text(sections: Sequence[Section], is_verbose: bool = True) -> str:
    parts = []
    for section in sections:
        blocks = list(filter(None, map(_block_as_text, section.blocks)))
        if not (blocks and section.on_screen and (is_verbose or section.is_brief)):
            continue
        if section.title and is_verbose:
            underline = ("-" if section.is_minor else "=") * cell_len(section.title)
            blocks[0] = f"{section.title}\n{underline}\n{blocks[0]}"
        elif section.title and not any(isinstance(block, Table) for block in section.blocks):
            blocks[0] = f"{section.title}:\n{blocks[0]}"
        parts += blocks
    return "\n\n".join(parts)


def as_data(sections: Sequence[Section]) -> dict[str, Any]:
    """The sections' data in one object. Where two have an object under one key, those are merged too."""
    merged: dict[str, Any] = {}
    for section in sections:
        for key, value in section.data.items():
            are_objects = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if are_objects else value
    return merged


def _block_as_text(block: Block) -> str:
    if isinstance(block, Paragraph):
        return wrapped(block.text)
    if isinstance(block, Code):
        return "\n".join(f"  {line}" for line in block.lines)
    if isinstance(block, Headlines):
        return table(block.entries[0], block.entries[1:], "<><")
    if isinstance(block, Table):
        return "\n\n".join(
            filter(None, [table(block.header, block.rows, block.align), wrapped(block.caption)])
        )
    return ""


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """Aligned columns that never cut a cell short. `align` has "<" or ">" for each column."""
    lines = [[printable(cell).replace("\n", r"\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if side == "<" else space + cell

    return "\n".join("  ".join(map(padded, line, widths, align)).rstrip() for line in lines)


def wrapped(text: str) -> str:
    return textwrap.fill(text, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)


def without_empty_columns(header: list[str], rows: list[list[str]], align: str) -> TextTable:
    kept = [place for place in range(len(header)) if any(row[place] for row in rows)]
    return (
        [header[i] for i in kept],
        [[row[i] for i in kept] for row in rows],
        "".join(align[i] for i in kept),
    )
