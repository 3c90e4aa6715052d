"""GenePattern's GCT (1.2 and 1.3) and CLS."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np

from kofn.data.options import ReadOptions
from kofn.data.read.cells import UNIT
from kofn.data.read.delimited import records
from kofn.data.read.layout import read_records
from kofn.data.read.text import Lines
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import few

CLS_TARGET = "class"


def read_gct(path: str, lines: Lines, options: ReadOptions) -> Table:
    rows = ((number, record) for number, record in records(path, lines, "\t") if record.strip())
    preamble = [record.split() for _, record in islice(rows, 2)]
    sizes = preamble[1] if len(preamble) == 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{path} is not a valid GCT file: its second line must give the rows and columns.")
    n_genes, n_samples, n_about_genes, n_about_samples = [*map(int, sizes), 1, 0][:4]
    header = list(islice(rows, 1))
    about_samples = [record.split(UNIT) for _, record in islice(rows, n_about_samples)]
    table = read_records(path, chain(header, rows), options, "\t")
    width = len(table.names)
    if (len(table.rows), width - 1 - n_about_genes) != (n_genes, n_samples):
        raise InputError(
            f"{path} announces {n_genes:,} rows and {n_samples:,} samples, and has {len(table.rows):,} and "
            f"{width - 1 - n_about_genes:,}. It is cut short, or its second line is out of date."
        )
    return replace(
        table.oriented("columns"),
        skipped=tuple(range(1 + n_about_genes)),
        attributes={
            cells[0].strip(): np.array([cell.strip() for cell in (cells + [""] * width)[:width]], object)
            for cells in about_samples
        },
    )


def read_cls(path: str, lines: Lines) -> Table:
    """A table with one attribute and no ids."""
    rows = [line.strip() for _, line in lines if line.strip()]
    if len(rows) >= 3 and rows[0].lower() == "#numeric":
        if sum(row.startswith("#") for row in rows) > 2:
            raise InputError(f"{path} holds several numeric profiles. Keep the one that is the target.")
        labels = " ".join(rows[2:]).split()
    else:
        sizes = rows[0].split() if len(rows) >= 3 and rows[1].startswith("#") else []
        if len(sizes) < 2 or not all(size.isdecimal() for size in sizes):
            raise InputError(f"{path} is not a valid CLS file, which has lines of sizes, # names and labels.")
        names, labels = rows[1][1:].split(), " ".join(rows[2:]).split()
        if len(labels) != int(sizes[0]):
            raise InputError(
                f"{path} announces {sizes[0]} labels and has {len(labels):,}. It may be cut short."
            )
        labels = _class_names(path, labels, names)
    attributes = {CLS_TARGET: np.array(labels, object)}
    return Table(path, [], np.empty((len(labels), 0)), attributes=attributes, samples_in="rows")


def _class_names(path: str, labels: list[str], names: list[str]) -> list[str]:
    """Labels are the names, their numbers from 0, or any symbols, which take the names in order."""
    symbols = list(dict.fromkeys(labels))
    if set(symbols) <= set(names):
        return labels
    if set(symbols) <= set(numbers := list(map(str, range(len(names))))):
        symbols = numbers
    elif len(symbols) != len(names):
        raise InputError(f"{path} names the classes {few(names, 5)}, and its labels are {few(symbols, 5)}.")
    return [names[symbols.index(label)] for label in labels]
