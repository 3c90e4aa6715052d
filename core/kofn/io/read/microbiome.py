"""Microbes: QIIME 2 and BIOM tables, and the profiles of MetaPhlAn, Kraken and Bracken."""

import io
import json
import re
import zipfile
from dataclasses import replace
from typing import IO, Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.names import fold, kept_apart
from kofn.errors import InputError
from kofn.io.read.layout import has_numbers
from kofn.io.read.single_cell import check_hdf5_size
from kofn.io.read.source import Source
from kofn.io.read.streams import check_size, library_for, unpacked
from kofn.io.read.tabular import Quantity, TabularReader, mapped
from kofn.io.table import Table, has_fractions
from kofn.matrices.frames import stored
from kofn.model.reader import Reader

_ID_HEADERS = ("#sampleid", "#sample id", "#sample_id", "#sample-id")
_TAXONOMY = "taxonomy|consensus lineage|consensuslineage|taxon"
_RANKS = {
    "species": "s",
    "genus": "g",
    "family": "f",
    "order": "o",
    "class": "c",
    "phylum": "p",
    "strain": "t",
}
_CLADE = re.compile(r'(?:^|[\t,;])[ "]*[kd]__')


class Biom(Reader):
    """A feature table as BIOM 1 (JSON) or BIOM 2 (HDF5), or as a QIIME 2 artifact (.qza)."""

    name = "biom"
    endings = (".biom", ".qza")

    def recognises(self, source: Source) -> bool:
        if source.ending != ".json":
            return super().recognises(source)
        with unpacked(source.path) as file:
            return b"Biological Observation Matrix" in file.read(1000)

    def read(self, source: Source) -> Table:
        if source.ending == ".qza":
            return _from_hdf5(source.path, _artifact(source.path))
        with unpacked(source.path, is_text=False) as file:
            start = file.read(4)
            if start != b"\x89HDF":
                return _from_json(json.loads(start + file.read()))
        return _from_hdf5(source.path, source.path)


class QiimeTable(TabularReader):
    """A QIIME feature table that `biom convert` wrote as text."""

    name = "qiime-table"
    feature = "#OTU ID|OTU ID|#ASV ID|#Feature ID"
    quantities = (Quantity("frequency", None, "(.+)"),)
    not_samples = f"{feature}|{_TAXONOMY}"
    about: ClassVar = {"taxonomy": _TAXONOMY}

    def recognises(self, source: Source) -> bool:
        is_converted = source.first_line.lstrip('"').startswith(("# Constructed from biom", "#OTU ID"))
        return is_converted and super().recognises(source)

    def body(self, source: Source) -> Source:
        return source.part((number, line.replace("#OTU ID", "OTU ID", 1)) for number, line in source.peek())

    def read(self, source: Source) -> Table:
        table = super().read(source)
        return replace(table, measurement=_measurement(table.values))


class QiimeMetadata(Reader):
    """QIIME 2's sample metadata, with its #q2: directives."""

    name = "qiime-metadata"

    def recognises(self, source: Source) -> bool:
        lines = [line.lstrip('"').lower() for line in source.head]
        is_named = source.is_sample_sheet and any(line.startswith(_ID_HEADERS) for line in lines)
        return is_named or any(line.startswith("#q2:") for line in lines)

    def read(self, source: Source) -> Table:
        lines = []
        for number, line in source.lines():
            is_kept = line.lstrip('"').lower().startswith((*_ID_HEADERS, "#q2:types"))
            if is_kept or not line.lstrip('"').startswith("#"):
                lines.append((number, line.replace("#", "", 1) if is_kept else line))
        sheet = source.part(lines)
        sheet.is_sample_sheet = True
        table = sheet.table(is_ragged=True).as_sample_sheet()
        ids = next(iter(table.sample_facts.values()))
        types = np.flatnonzero(ids == "q2:types").tolist()
        kinds = {name: fold(cells[row]) for name, cells in table.sample_facts.items() for row in types}
        categorical = frozenset(name for name, kind in kinds.items() if kind == "categorical")
        return replace(table, index=ids, skipped=tuple(types), categorical=categorical)


class MetaPhlAn(TabularReader):
    """MetaPhlAn's merged table, or Kraken's in that style: the clades of one rank, by default the species."""

    name = "metaphlan"
    feature = "clade"
    quantities = (Quantity("abundance", "abundances", "(?:relative abundance|(.+?)(?:[._-]profile)?)"),)
    not_samples = "clade|.*tax ?id|additional species|coverage|estimated number of reads.*"

    def recognises(self, source: Source) -> bool:
        """A table that has its labels in a row above the clades is a plain one."""
        column = _clade_column(source)
        if column is None:
            return False
        names = {fold(row[column]) for row in _head_rows(source) if len(row) > column}
        has_labels = not names.isdisjoint(source.options.named - {fold(source.header[column])})
        return not has_labels and super().recognises(source)

    def body(self, source: Source) -> Source:
        header = ["relative_abundance"] * 2 if len(source.header) == 2 else list(source.header)
        header[_clade_column(source) or 0] = "clade"
        lines = (each for each in source.peek() if _CLADE.search(each[1]))
        return source.part(lines, separator=source.separator, header=header)

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        lineages = super().rows(source, cells)["name"]
        taxa = lineages.str.rpartition("|")[2]
        rows = pd.DataFrame({"name": taxa.str[3:], "id": lineages, "rank": taxa.str[0]})
        return _of_one_rank(source, cells, rows, self.reads_one_sample)

    def read(self, source: Source) -> Table:
        table = super().read(source)
        return (
            replace(table, measurement=_measurement(table.values)) if (table.values > 100.5).any() else table
        )


class MetaPhlAnProfile(MetaPhlAn):
    """MetaPhlAn's profile of one sample."""

    name = "metaphlan-profile"
    reads_one_sample = True
    unlisted = 0

    def recognises(self, source: Source) -> bool:
        return (source.has_columns("relative_abundance") or len(source.header) == 2) and super().recognises(
            source
        )


class Kraken(TabularReader):
    """Kraken's report of one sample: the reads in each clade of one rank, by default the species."""

    name = "kraken"
    reads_one_sample = True
    counts_are_whole = True
    unlisted = 0
    feature = "taxName"
    quantities = (Quantity("reads", "counts"),)
    about: ClassVar = {"rank": "rank"}

    def recognises(self, source: Source) -> bool:
        first = source.header
        return len(first) in (6, 8) and has_numbers(first[:1]) and first[-1] in ("unclassified", "root")

    def body(self, source: Source) -> Source:
        minimizers = ["minimizers", "distinct minimizers"] if len(source.header) == 8 else []
        return source.part(header=["%", "reads", "taxReads", *minimizers, "rank", "taxID", "taxName"])

    def rows(self, source: Source, cells: Table) -> pd.DataFrame:
        rows = _of_one_rank(source, cells, super().rows(source, cells), is_one_sample=True)
        return rows.assign(name=kept_apart(rows["name"].tolist())[0])


class Bracken(TabularReader):
    """Bracken's estimates for one sample."""

    name = "bracken"
    reads_one_sample = True
    counts_are_whole = True
    unlisted = 0
    marks = ("taxonomy_lvl",)
    feature = "name"
    quantities = (Quantity("new_est_reads", "counts"), Quantity("fraction_total_reads", "abundances"))


def _head_rows(source: Source) -> list[list[str]]:
    return [[cell.strip('" \n') for cell in line.split(source.separator)] for line in source.head]


def _clade_column(source: Source) -> int | None:
    """The first column, or one that lists a kingdom above its phyla. Any other only gives OTUs' lineages."""
    if not any("|p__" in line for line in source.head) or any(map(_CLADE.match, source.header[1:-1])):
        return None
    for row in _head_rows(source):
        for column, cell in enumerate(row[: len(source.header)]):
            if _CLADE.match(cell) and (column == 0 or "|" not in cell):
                return column
    return None


def _of_one_rank(source: Source, cells: Table, rows: pd.DataFrame, is_one_sample: bool) -> pd.DataFrame:
    """A clade holds the reads of those below it, so ranks are never features side by side."""
    ranks = mapped(rows.pop("rank"), str.lower)
    # One sample may lack a rank that the others have.
    rank, note = source.chosen_layer(
        [name for name in _RANKS if is_one_sample or (ranks == _RANKS[name]).any()]
    )
    cells.notes += (note,)
    return rows[ranks == _RANKS[rank]]


def _artifact(path: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        tables = [each for each in archive.infolist() if each.filename.endswith("/data/feature-table.biom")]
        if len(tables) != 1:
            raise InputError(f"{path} is a QIIME 2 artifact, but not a feature table.")
        check_size(path, n_bytes=tables[0].file_size)
        return io.BytesIO(archive.read(tables[0]))


def _from_hdf5(path: str, opened: str | IO[bytes]) -> Table:
    with library_for(path, "h5py", "h5ad").File(opened) as file:
        check_hdf5_size(path, file)
        samples, features = (file[f"{side}/ids"].asstr()[:] for side in ("sample", "observation"))
        parts = tuple(file[f"sample/matrix/{part}"][:] for part in ("data", "indices", "indptr"))
    values = sparse.csr_array(parts, (len(samples), len(features)))
    return Table.from_matrix(
        values, samples, features, measurement=_measurement(values), samples_in="columns"
    )


def _from_json(biom: dict[str, Any]) -> Table:
    samples, features = ([each["id"] for each in biom[side]] for side in ("columns", "rows"))
    values = np.array(biom["data"], float)
    if biom["matrix_type"] == "sparse":
        rows, columns, cells = values.reshape(-1, 3).T
        values = sparse.coo_array(
            (cells, (rows.astype(int), columns.astype(int))), (len(features), len(samples))
        )
    return Table.from_matrix(
        values.T,
        samples,
        features,
        sample_facts=pd.DataFrame([each.get("metadata") or {} for each in biom["columns"]]),
        measurement=_measurement(values),
        samples_in="columns",
    )


def _measurement(values: Any) -> str | None:
    """Frequencies are counts, and relative ones are abundances."""
    cells = stored(values)
    return None if np.any(cells < 0) else "abundances" if has_fractions(cells) else "counts"
