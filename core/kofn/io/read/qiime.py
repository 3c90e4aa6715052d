"""QIIME 2's feature tables, as artifacts, as BIOM or exported to text, and its metadata."""

import io
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.read.delimited import read_delimited
from kofn.io.read.h5ad import check_hdf5_size, needing
from kofn.io.read.sizes import check_size
from kofn.io.read.source import Source
from kofn.io.table import Table, has_fractions
from kofn.matrices.frames import stored
from kofn.model.reader import Reader

_ID_HEADERS = ("#sampleid", "#sample id", "#sample_id", "#sample-id")
_TAXONOMY = ("taxonomy", "consensus lineage", "consensuslineage", "taxon")


class Biom(Reader):
    """A QIIME 2 feature table as an artifact (.qza), or as BIOM 2."""

    name = "biom"
    endings = (".biom", ".qza")

    def read(self, source: Source) -> Table:
        h5py = needing("h5py", source.path)
        with h5py.File(_unpacked(source.path) if source.ending == ".qza" else source.path) as file:
            check_hdf5_size(source.path, file)
            samples, features = (file[f"{side}/ids"].asstr()[:] for side in ("sample", "observation"))
            parts = tuple(file[f"sample/matrix/{part}"][:] for part in ("data", "indices", "indptr"))
        values = sparse.csr_array(parts, (len(samples), len(features)))
        values.check_format()
        return Table.from_matrix(values, samples, features, measurement=_measurement(values))


class QiimeTable(Reader):
    """A QIIME feature table that `biom convert` wrote as text."""

    name = "qiime-table"

    def recognises(self, source: Source) -> bool:
        return source.first_line.lstrip('"').startswith(("# Constructed from biom", "#OTU ID"))

    def read(self, source: Source) -> Table:
        lines = (
            (n, line.replace("#OTU ID", "OTU ID", 1)) for n, line in source.lines() if "from biom" not in line
        )
        table = read_delimited(source, lines)
        taxonomy = [column for column, name in enumerate(table.folded) if name in _TAXONOMY]
        samples = [column for column in range(1, len(table.names)) if column not in taxonomy]
        values = table.matrix(samples).T
        return Table.from_matrix(
            values,
            [table.names[column] for column in samples],
            table.text(0),
            feature_facts={"taxonomy": table.text(taxonomy[0])} if taxonomy else None,
            measurement=_measurement(values),
            samples_in="columns",
        )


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
        sheet = Source(source.path, source.options, is_sample_sheet=True)
        table = read_delimited(sheet, lines, is_ragged=True).as_sample_sheet()
        ids = next(iter(table.sample_facts.values()))
        types = np.flatnonzero(ids == "q2:types").tolist()
        kinds = {name: fold(cells[row]) for name, cells in table.sample_facts.items() for row in types}
        categorical = frozenset(name for name, kind in kinds.items() if kind == "categorical")
        return replace(table, index=ids, skipped=tuple(types), categorical=categorical)


def _unpacked(path: str) -> io.BytesIO:
    with zipfile.ZipFile(path) as archive:
        tables = [each for each in archive.infolist() if each.filename.endswith("/data/feature-table.biom")]
        if len(tables) != 1:
            raise InputError(f"{path} is a QIIME 2 artifact, but no feature table.")
        check_size(path, n_bytes=tables[0].file_size)
        return io.BytesIO(archive.read(tables[0]))


def _measurement(values: Any) -> str | None:
    """Frequencies are counts, and relative ones are abundances."""
    cells = stored(values)
    return None if np.any(cells < 0) else "abundances" if has_fractions(cells) else "counts"
