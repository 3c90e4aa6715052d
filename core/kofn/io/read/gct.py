"""GenePattern's GCT, versions 1.2 and 1.3."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.io.read.cells import UNIT
from kofn.io.read.delimited import read_delimited, records
from kofn.io.read.source import Source
from kofn.io.table import Table
from kofn.model.reader import Reader

_MISSING = -666


class Gct(Reader):
    """GCT 1.2 and 1.3, with the rows of 1.3 that describe the samples."""

    name = "gct"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('" ').split()[:1] in (["#1.2"], ["#1.3"])

    def read(self, source: Source) -> Table:
        path, every = source.path, source.lines()
        lines = ((number, line) for number, line in every if line.strip())
        preamble = [record.split() for _, record in records(path, islice(lines, 2), "\t")]
        sizes = preamble[1] if len(preamble) == 2 else []
        if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
            raise InputError(
                f"{path} is not a valid GCT file: its second line must give the rows and columns."
            )
        n_genes, n_samples, n_about_genes, n_about_samples = [*map(int, sizes), 1, 0][:4]
        header = list(islice(lines, 1))
        about_samples = [
            record.split(UNIT) for _, record in records(path, islice(lines, n_about_samples), "\t")
        ]
        table = read_delimited(source, chain(header, every.pieces()), "\t")
        width = len(table.names)
        if (len(table.rows), width - 1 - n_about_genes) != (n_genes, n_samples):
            raise InputError(
                f"{path} announces {n_genes:,} rows and {n_samples:,} samples, and has {len(table.rows):,} "
                f"and {width - 1 - n_about_genes:,}. It is cut short, or its second line is out of date."
            )
        is_marked = table.values == _MISSING
        if not np.any((table.values < _MISSING / 2) & ~is_marked):  # Old Affymetrix values do run that low.
            table.values[is_marked] = np.nan
        return replace(
            table.oriented("columns"),
            skipped=tuple(range(1 + n_about_genes)),
            sample_facts={
                cells[0].strip(): _known((cells + [""] * width)[:width]) for cells in about_samples
            },
        )


def _known(cells: list[str]) -> np.ndarray:
    text = np.array([cell.strip() for cell in cells], object)
    return np.where(pd.to_numeric(text, errors="coerce") == _MISSING, "", text)
