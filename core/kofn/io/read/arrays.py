"""Microarrays: GEO's series matrix, GenePattern's GCT and CLS, and Illumina's tables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import GENE_ANNOTATIONS, fold, kept_apart
from kofn.errors import InputError
from kofn.io.read.source import Source
from kofn.io.read.streams import Numbered
from kofn.io.read.tabular import unless_logged
from kofn.io.table import Table
from kofn.model.reader import Reader
from kofn.runtime.wording import few, option

CLS_TARGET = "class"

_GCT_MISSING = -666
_NO_VALUES = "This series matrix has no values; GEO keeps those of sequencing runs in supplementary files."
_DETECTION = re.compile(r"detection[ ._-]*p[ ._-]*val", re.IGNORECASE)
# GenomeStudio writes the name of the quantity before or after that of the sample.
_SIGNAL, _BETA, _METHYLATED, _UNMETHYLATED = (
    re.compile(rf"[ ._-]*(?<![a-z])({quantity})(?![a-z])[ ._-]*", re.IGNORECASE)
    for quantity in ("avg.signal", "avg.beta", "methylated.signal|signal.b", "unmethylated.signal|signal.a")
)
_BETA_OFFSET = 100  # Illumina's own, which steadies the ratio of two faint signals.


class SeriesMatrix(Reader):
    """A GEO series matrix, with each sample's characteristics."""

    name = "geo"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('" ').lower().startswith(("!series_", "!sample_"))

    def read(self, source: Source) -> Table:
        # GEO passes on its submitters' prose in whatever encoding it came.
        after_key = re.search("[\t,;]", source.first_line)
        source = source.part(source.lines(is_strict=False), separator=after_key[0] if after_key else "\t")
        described = []
        for key, *cells in source.rows():
            if key.startswith("!series_matrix_table_begin"):
                break
            if key.startswith("!Sample_"):
                described.append([key.removeprefix("!Sample_"), *cells])
        body = source.part(_until_the_end(source))
        if not body.head:
            raise InputError(f"{source.path} has no table between !series_matrix_table_begin and its end.")
        if len(body.head) == 1:  # A sequencing series can still give the labels.
            ids = list(filter(None, next(body.rows())[1:]))
            facts, values = _characteristics(described, len(ids)), np.empty((len(ids), 0))
            return Table.from_matrix(
                values, ids, [], sample_facts=facts, notes=[_NO_VALUES], samples_in="columns"
            )
        table = body.table().oriented("columns")
        facts = _characteristics(described, table.values.shape[0] - 1)
        return replace(table, sample_facts={name: np.insert(cells, 0, "") for name, cells in facts.items()})


def _until_the_end(source: Source) -> Iterator[Numbered]:
    for number, line in source.lines():
        if line.startswith(("!series_matrix_table_end", '"!series_matrix_table_end')):
            return
        yield number, line
    raise InputError(f"{source.path} is cut short: it ends before the line !series_matrix_table_end.")


def _characteristics(described: list[list[str]], n_samples: int) -> dict[str, np.ndarray]:
    """A characteristic goes by the key in each cell: where a sample lacks one, its later ones move up."""
    characteristics: dict[str, np.ndarray] = {}
    plain = []
    for key, *cells in described:
        cells = (cells + [""] * n_samples)[:n_samples]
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


class Gct(Reader):
    """GCT 1.2 and 1.3, with the rows of 1.3 that describe the samples."""

    name = "gct"

    def recognises(self, source: Source) -> bool:
        return bool(re.match(r'[" ]*#1\.[23]([\s",;]|$)', source.first_line))

    def read(self, source: Source) -> Table:
        path = source.path
        source = source.part(source.lines(), separator=source.separator)
        sizes = " ".join(chain(*islice(source.rows(), 2))).split()[1:]
        if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
            raise InputError(
                f"{path} is not a valid GCT file: its second line must give the rows and columns."
            )
        n_genes, n_samples, n_about_genes, n_about_samples = [*map(int, sizes), 1, 0][:4]
        header = list(islice((each for each in source.lines() if each[1].strip()), 1))
        about_samples = list(islice(source.rows(), n_about_samples))
        table = source.part(chain(header, source.lines())).table()
        width = len(table.names)
        if (len(table.rows), width - 1 - n_about_genes) != (n_genes, n_samples):
            raise InputError(
                f"{path} announces {n_genes:,} rows and {n_samples:,} samples, and has {len(table.rows):,} "
                f"and {width - 1 - n_about_genes:,}. It is cut short, or its second line is out of date."
            )
        is_marked = table.values == _GCT_MISSING
        runs_as_low = np.any((table.values < _GCT_MISSING / 2) & ~is_marked)  # As old Affymetrix values do.
        if not runs_as_low:
            table.values[is_marked] = np.nan
        facts = {row[0]: _known((row + [""] * width)[:width]) for row in about_samples}
        return replace(table.oriented("columns"), skipped=tuple(range(1 + n_about_genes)), sample_facts=facts)


def _known(cells: list[str]) -> np.ndarray:
    return np.where(pd.to_numeric(cells, errors="coerce") == _GCT_MISSING, "", np.array(cells, object))


class Cls(Reader):
    """GenePattern's and GSEA's class labels, which have no ids."""

    name = "cls"
    endings = (".cls",)

    def read(self, source: Source) -> Table:
        labels = _labels(source, [line.strip() for _, line in source.lines() if line.strip()])
        facts = {CLS_TARGET: np.array(labels, object)}
        return Table(source.path, [], np.empty((len(labels), 0)), sample_facts=facts, samples_in="rows")


def _labels(source: Source, rows: list[str]) -> list[str]:
    path = source.path
    if len(rows) >= 3 and rows[0].lower() == "#numeric":
        if sum(row.startswith("#") for row in rows) > 2:
            raise InputError(f"{path} holds several numeric profiles. Keep the one that is the target.")
        return " ".join(rows[2:]).split()
    sizes = rows[0].split() if len(rows) >= 3 and rows[1].startswith("#") else []
    if len(sizes) < 2 or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{path} is not a valid CLS file, which has lines of sizes, # names and labels.")
    names, labels = rows[1][1:].split(), " ".join(rows[2:]).split()
    if len(labels) != int(sizes[0]):
        raise InputError(f"{path} announces {sizes[0]} labels and has {len(labels):,}. It may be cut short.")
    return _class_names(path, labels, names, source.options.cls_order)


def _class_names(path: str, labels: list[str], names: list[str], order: str | None) -> list[str]:
    """Labels are the names, their numbers from 0, or any symbols, which take the names in order."""
    symbols = list(dict.fromkeys(labels))
    if set(symbols) <= set(names):
        return labels
    if set(symbols) <= set(numbers := list(map(str, range(len(names))))):
        if order is None and symbols != numbers[: len(symbols)] and len(symbols) == len(names):
            raise InputError(
                f"{path} starts with the label {symbols[0]}. GenePattern reads that as "
                f"{names[int(symbols[0])]!r}, and GSEA as {names[0]!r}. Give {option('cls_order', 'number')} "
                f"for the first, or {option('cls_order', 'appearance')} for the second."
            )
        symbols = symbols if order == "appearance" else numbers
    elif len(symbols) != len(names):
        raise InputError(f"{path} names the classes {few(names, 5)}, and its labels are {few(symbols, 5)}.")
    return [names[symbols.index(label)] for label in labels]


class Illumina(Reader):
    """Illumina's non-normalised tables, without the detection p-value beside each sample."""

    name = "illumina"

    def recognises(self, source: Source) -> bool:
        return sum(bool(_DETECTION.search(name)) for name in source.header[:200]) > (len(source.header) > 3)

    def read(self, source: Source) -> Table:
        table = source.table(columns=[name for name in source.header if not _DETECTION.search(name)])
        others = [c for c, name in enumerate(table.names) if not _DETECTION.search(name)]
        about = [c for c in others if c in table.text_columns or _is_about_probes(table.names[c])] or [0]
        betas, signals, methylated, unmethylated = (
            {mark.sub("", table.names[c]): c for c in others if mark.search(table.names[c])}
            for mark in (_BETA, _SIGNAL, _METHYLATED, _UNMETHYLATED)
        )
        measurement: str | None = "as-is"
        if betas:
            samples, values = list(betas), table.matrix(list(betas.values()))
        elif methylated:
            if methylated.keys() != unmethylated.keys():
                raise InputError(f"{source.path} does not have both signals of methylation for every sample.")
            samples = list(methylated)
            on, off = (
                table.matrix([side[name] for name in samples]).clip(0) for side in (methylated, unmethylated)
            )
            values = on / (on + off + _BETA_OFFSET)
        else:
            columns = list(signals.values()) or [column for column in others if column not in about]
            samples, values = list(signals) or [table.names[c] for c in columns], table.matrix(columns)
            measurement = unless_logged("intensities", values)
        probes = next(
            (column for column in about if table.folded[column] in ("probe id", "id ref")), about[0]
        )
        return Table.from_matrix(
            values.T,
            samples,
            table.text(probes),
            feature_facts=gene_facts({table.names[c]: table.text(c) for c in about if c != probes}),
            measurement=measurement,
            notes=["Set aside the detection p-values."],
            samples_in="columns",
        )


def _is_about_probes(name: str) -> bool:
    return fold(name) in GENE_ANNOTATIONS or fold(name) in ("probeid", "array address id", "")
