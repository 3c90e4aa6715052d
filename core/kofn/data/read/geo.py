"""GEO series matrix files."""

import re
from dataclasses import replace

import numpy as np

from kofn.data.names import kept_apart
from kofn.data.options import ReadOptions
from kofn.data.read.cells import UNIT
from kofn.data.read.delimited import records
from kofn.data.read.layout import read_records
from kofn.data.read.text import Lines
from kofn.data.table import Table
from kofn.errors import InputError


def read_series_matrix(path: str, lines: Lines, options: ReadOptions) -> Table:
    """The values, with each sample's characteristics and other !Sample_ lines as attributes."""
    rows = records(path, lines, "\t")
    described = []
    for _, record in rows:
        if record.startswith("!series_matrix_table_begin"):
            break
        if record.startswith("!Sample_"):
            described.append(record.removeprefix("!Sample_").split(UNIT))
    body = _until_the_end(path, rows)
    header, first = next(body, None), next(body, None)
    if header is None:
        raise InputError(f"{path} has no table between !series_matrix_table_begin and its end.")
    if first is None:  # Sequencing series: the file can still give the labels.
        names = header[1].rstrip(UNIT).split(UNIT)[1:]
        note = "This series matrix has no values; GEO keeps those of sequencing runs in supplementary files."
        table = Table(
            path,
            [],
            np.empty((len(names), 0)),
            index=np.array(names, object),
            samples_in="columns",
            notes=(note,),
        )
        return replace(table, attributes=_attributes(described, len(names)))
    table = read_records(path, (row for part in ([header, first], body) for row in part), options, "\t")
    table = table.oriented("columns")
    attributes = _attributes(described, len(table.rows) + len(table.skipped) - 1)
    return replace(table, attributes={name: np.insert(cells, 0, "") for name, cells in attributes.items()})


def _until_the_end(path: str, rows: Lines) -> Lines:
    for number, record in rows:
        if record.startswith("!series_matrix_table_end"):
            return
        if record.strip():
            yield number, record
    raise InputError(f"{path} is cut short: it ends before the line !series_matrix_table_end.")


def _attributes(described: list[list[str]], n_samples: int) -> dict[str, np.ndarray]:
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
