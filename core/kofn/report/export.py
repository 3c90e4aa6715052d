"""A report's figures, tables and text, each in a file of its own."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

import pandas as pd

from kofn.errors import InputError
from kofn.report.html import new_figure
from kofn.report.predictions import write_csv
from kofn.runtime.files import replacing
from kofn.runtime.sections import Figure, Paragraph, Section, Table

FIGURE_FORMATS = ("svg", "pdf")

_NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
_ESTIMATE = re.compile(rf"({_NUMBER})(?: \(({_NUMBER}) to ({_NUMBER})\))?")
_LONGEST_NAME = 100
# Without a date, the same run gives the same bytes.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def export_sections(
    sections: Sequence[Section], folder: Path, formats: Sequence[str] = FIGURE_FORMATS
) -> None:
    """Write figure-*.svg and .pdf, table-*.csv, their captions.txt, and methods.txt."""
    if unknown := set(formats).difference(FIGURE_FORMATS):
        raise InputError(f"A figure can be saved as svg or pdf; got {sorted(unknown)}.")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    captions = []
    for name, block in _named(sections):
        if isinstance(block, Table):
            write_csv(_frame(block), folder / f"{name}.csv")
        else:
            _write_figure(block, folder / name, formats)
        if block.caption:
            captions.append(f"{name}: {block.caption}")
    methods = [
        block.text
        for section in sections
        if section.title in ("Methods", "References")
        for block in section.blocks
        if isinstance(block, Paragraph)
    ]
    for name, paragraphs in {"captions.txt": captions, "methods.txt": methods}.items():
        if paragraphs:
            with replacing(folder / name) as scratch:
                scratch.write_text("\n\n".join(paragraphs) + "\n", "utf-8", "backslashreplace")


def _write_figure(picture: Figure, stem: Path, formats: Sequence[str]) -> None:
    with new_figure(*picture.size) as figure:
        picture.draw(figure)
        for kind in formats:
            with replacing(stem.with_suffix(f".{kind}")) as scratch:
                figure.savefig(scratch, format=kind, dpi=300, bbox_inches="tight", metadata=_UNDATED[kind])


def _named(sections: Sequence[Section]) -> Iterator[tuple[str, Figure | Table]]:
    """A name says where on the page its block is, and holds only letters, digits and hyphens."""
    taken = set()
    major = ""
    for section in sections:
        if section.title and not section.is_minor:
            major = section.title
        for block in section.blocks:
            if isinstance(block, Figure):
                words = f"figure {major} {block.name}"
            elif isinstance(block, Table):
                words = f"table {major} {section.title if section.is_minor else ''}"
            else:
                continue
            if isinstance(block, Table) and _slug(words) in taken:
                words += f" {block.header[0]}"
            name = stem = _slug(words)
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add(name)
            yield name, block


def _slug(words: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", words.lower().replace("'", "")))[:_LONGEST_NAME]


def _frame(table: Table) -> pd.DataFrame:
    """Numbers become numbers, and an interval gets two columns of its own."""
    columns = []
    for place, (title, side) in enumerate(zip(table.header, table.align, strict=True)):
        cells = [_parsed(row[place]) if side == ">" else [row[place]] for row in table.rows]
        parts = pd.DataFrame(cells, dtype=object)
        columns.append(parts.set_axis([title, f"{title}, from", f"{title}, to"][: parts.shape[1]], axis=1))
    return pd.concat(columns, axis=1)


def _parsed(cell: str) -> list[Decimal] | list[str]:
    estimate = _ESTIMATE.fullmatch(cell)
    if not estimate:
        return [cell]
    return [Decimal(number.replace(",", "")) for number in estimate.groups() if number]
