"""Cell Ranger's folders of matrix.mtx, barcodes.tsv and features.tsv."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.genes import gene_facts
from kofn.errors import InputError
from kofn.io.read.dispatch import explaining
from kofn.io.read.one_sample import files_below, sample_names
from kofn.io.read.sizes import check_size
from kofn.io.read.source import Source, file_ending
from kofn.io.table import Table
from kofn.model.reader import Reader

_MODALITIES = {"Gene Expression": "rna", "Antibody Capture": "protein"}


class TenX(Reader):
    """10x Genomics' matrix.mtx with its barcodes and features, or a folder of several. It stays sparse."""

    name = "10x"

    def recognises(self, source: Source) -> bool:
        return bool(_matrices(source))

    def read(self, source: Source) -> Table | dict[str, Table]:
        paths = _matrices(source)
        lists = [(_beside(path, "barcodes"), _beside(path, "features", "genes")) for path in paths]
        genes, parts, cells = _rows(lists[0][1]), [], []
        for path, (barcodes, features) in zip(paths, lists, strict=True):
            if features != lists[0][1] and not _rows(features)[0].equals(genes[0]):
                raise InputError(f"{features} and {lists[0][1]} list different features.")
            cells.append(_rows(barcodes)[0])
            parts.append(_counts(path, len(cells[-1]), len(genes)))
        ids, facts = pd.concat(cells).to_numpy(object), {}
        if len(paths) > 1:  # Every run draws on the same barcodes.
            runs = np.repeat(np.array(sample_names(paths), object), list(map(len, cells)))
            ids, facts = runs + "_" + ids, {"sample": runs}
        counts, tables = sparse.vstack(parts, "csr"), {}
        for kind, own in genes.groupby(genes[2] if 2 in genes else np.zeros(len(genes)), sort=False):
            table = Table.from_matrix(
                counts if len(own) == len(genes) else counts[:, own.index],
                ids,
                own[0],
                sample_facts=facts,
                feature_facts=gene_facts({"symbol": own[1].to_numpy(object)}) if 1 in own else None,
                measurement="counts",
            )
            files = (*paths, *(path for pair in lists for path in pair))
            tables[_MODALITIES.get(kind) or str(kind).lower().replace(" ", "_")] = replace(table, files=files)
        return tables if len(tables) > 1 else tables.popitem()[1]


def _matrices(source: Source) -> list[str]:
    """Cell Ranger writes every droplet to a raw matrix, and the cells among them to a filtered one."""
    paths = files_below(source.path) if source.is_folder else [source.path] if source.ending else []
    paths = [path for path in paths if file_ending(path) == ".mtx" and "matrix" in Path(path).name]
    return [path for path in paths if not Path(path).parent.name.startswith("raw")] or paths


def _beside(matrix: str, *kinds: str) -> str:
    """GEO puts each sample's name before those of its three files."""
    path = Path(matrix)
    prefix = path.name.rpartition("matrix")[0]
    names = [f"{prefix}{kind}.tsv{packed}" for kind in kinds for packed in ("", ".gz")]
    if found := [path.with_name(name) for name in names if path.with_name(name).is_file()]:
        return str(found[0])
    raise InputError(f"{matrix} needs {names[0]} or {names[1]} beside it.")


def _rows(path: str) -> pd.DataFrame:
    with Source(path) as source, explaining(path, "list"):
        rows = [line.rstrip("\n").split("\t") for _, line in source.lines() if line.strip()]
    if not rows:
        raise InputError(f"{path} is empty.")
    return pd.DataFrame(rows, dtype=object).fillna("")


def _counts(path: str, n_cells: int, n_features: int) -> sparse.csr_array:
    from scipy.io import mminfo, mmread

    with explaining(path, "Matrix Market file"):
        n_rows, n_columns, n_entries = mminfo(path)[:3]
        check_size(path, n_cells=n_entries)
        if (n_rows, n_columns) != (n_features, n_cells):
            raise InputError(
                f"{path} has {n_rows:,} features and {n_columns:,} cells, and the lists beside it have "
                f"{n_features:,} and {n_cells:,}."
            )
        return sparse.csr_array(mmread(path).T, dtype=np.float32)
