"""GEO series matrix files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from kofn.dataset.names import kept_apart
from kofn.errors import InputError
from kofn.io.read.cells import UNIT
from kofn.io.read.delimited import read_delimited, records
from kofn.io.read.source import Source
from kofn.io.read.text import Lines, Numbered
from kofn.io.table import Table
from kofn.model.reader import Reader

_NO_VALUES = "This series matrix has no values; GEO keeps those of sequencing runs in supplementary files."


class SeriesMatrix(Reader):
    """A GEO series matrix, with each sample's characteristics."""

    name = "geo"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('" ').lower().startswith(("!series_", "!sample_"))

    def read(self, source: Source) -> Table:
        # GEO passes on its submitters' prose in whatever encoding it came.
        path, lines, described = source.path, source.lines(is_strict=False), []
        for _, record in records(path, lines, "\t"):
            if record.startswith("!series_matrix_table_begin"):
                break
            if record.startswith("!Sample_"):
                described.append(record.removeprefix("!Sample_").split(UNIT))
        body = Lines(_until_the_end(path, lines))
        if not (start := list(islice((each for each in body if not each[1].isspace()), 2))):
            raise InputError(f"{path} has no table between !series_matrix_table_begin and its end.")
        if len(start) == 1:  # A sequencing series can still give the labels.
            ids = next(records(path, start, "\t"))[1].rstrip(UNIT).split(UNIT)[1:]
            facts, values = _sample_facts(described, len(ids)), np.empty((len(ids), 0))
            return Table.from_matrix(
                values, ids, [], sample_facts=facts, notes=[_NO_VALUES], samples_in="columns"
            )
        table = read_delimited(source, chain(start, body.pieces()), "\t").oriented("columns")
        facts = _sample_facts(described, table.values.shape[0] - 1)
        return replace(table, sample_facts={name: np.insert(cells, 0, "") for name, cells in facts.items()})


def _until_the_end(path: str, lines: Lines) -> Iterator[Numbered]:
    for number, piece in lines.pieces():
        table, end, _ = piece.partition("!series_matrix_table_end")
        yield number, table.removesuffix('"') if end else table
        if end:
            return
    raise InputError(f"{path} is cut short: it ends before the line !series_matrix_table_end.")


def _sample_facts(described: list[list[str]], n_samples: int) -> dict[str, np.ndarray]:
    """A characteristic goes by the key in each cell: where a sample lacks one, its later ones move up."""
    characteristics: dict[str, np.ndarray] = {}
    plain = []
    for key, *cells in described:
        cells = [cell.strip() for cell in (cells + [""] * n_samples)[:n_samples]]
        channel = re.fullmatch(r"characteristics(_ch\d)?", key)
        if not channel or not any(":" in cell for cell in cells):
            plain.append((key, np.array(cells, object)))
            continue
        for sample, cell in enumerate(cells):
            name, colon, value = cell.partition(":")
            if colon:
                name = name.strip() + ("" if channel[1] in (None, "_ch1") else channel[1])
                values = characteristics.setdefault(name, np.full(n_samples, "", object))
                values[sample] = "; ".join(filter(None, [values[sample], value.strip()]))
    every = [*characteristics.items(), *plain]
    return dict(zip(kept_apart([name for name, _ in every])[0], (cells for _, cells in every), strict=True))
