"""Single cells: AnnData, and Cell Ranger's matrices as Matrix Market or HDF5. They stay sparse."""

import io
import re
import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import as_text
from kofn.dataset.sample_ids import sample_names
from kofn.errors import InputError, LimitError
from kofn.io.read.file_sets import files_below
from kofn.io.read.source import Source
from kofn.io.read.streams import check_size, explaining, file_ending, library_for, unpacked
from kofn.io.table import Table, checked_sparse
from kofn.model.reader import Reader

_MODALITIES = {"Gene Expression": "rna", "Antibody Capture": "protein"}
_RAW = re.compile(r"(^|[/\\_])raw_(feature|gene)_bc|(^|[/\\])raw[^/\\]*[/\\][^/\\]*$")
_MTX_SIZES = re.compile(rb"\n *\d.*\n")
_LONGEST_MTX_HEADER = 10**6
_LONGEST_MTX_ENTRY = 64


class _Run(NamedTuple):
    """`genes` has the columns 0, 1 and 2 for the id, the symbol and the kind, as far as they are known."""

    counts: sparse.csr_array
    barcodes: np.ndarray
    genes: pd.DataFrame
    files: list[str]


class H5ad(Reader):
    """AnnData's h5ad."""

    name = "h5ad"
    endings = (".h5ad",)

    def read(self, source: Source) -> Table:
        anndata = library_for(source.path, "anndata", "h5ad")
        with library_for(source.path, "h5py", "h5ad").File(source.path) as file:
            check_hdf5_size(source.path, file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About old layouts, and repeated names, which we report later.
            return anndata_table(source, anndata.read_h5ad(source.path))


class TenX(Reader):
    """10x Genomics' .h5, or matrix.mtx with its barcodes and features, or a folder of several runs."""

    name = "10x"
    endings = (".h5",)

    def recognises(self, source: Source) -> bool:
        return bool(_matrices(source))

    def read(self, source: Source) -> Table | dict[str, Table]:
        paths = _matrices(source)
        runs = [_hdf5_run(path) if file_ending(path) == ".h5" else _mtx_run(path) for path in paths]
        genes = runs[0].genes
        for path, run in zip(paths, runs, strict=True):
            if not run.genes[0].equals(genes[0]):
                raise InputError(f"{path} and {paths[0]} list different features.")
        ids, facts = np.concatenate([run.barcodes for run in runs]), {}
        if len(runs) > 1:  # Every run draws on the same barcodes.
            facts["sample"] = np.repeat(
                np.array(sample_names(paths), object), [len(run.barcodes) for run in runs]
            )
            ids = facts["sample"] + "_" + ids
        counts = sparse.vstack([run.counts for run in runs], "csr") if len(runs) > 1 else runs[0].counts
        files = tuple(file for run in runs for file in run.files)
        tables = {}
        for kind, own in genes.groupby(genes[2] if 2 in genes else np.zeros(len(genes)), sort=False):
            table = Table.from_matrix(
                counts if len(own) == len(genes) else counts[:, own.index],
                ids,
                own[0],
                sample_facts=facts,
                feature_facts=gene_facts({"symbol": own[1].to_numpy(object)}) if 1 in own else None,
                measurement="counts",
                samples_in="columns",
            )
            tables[_MODALITIES.get(kind) or str(kind).lower().replace(" ", "_")] = replace(table, files=files)
        return tables if len(tables) > 1 else tables.popitem()[1]


def check_hdf5_size(path: str, file: Any) -> None:
    parts: list[Any] = []
    file.visititems(lambda _, part: parts.append(part) if hasattr(part, "nbytes") else None)
    check_size(path, n_bytes=sum(p.nbytes for p in parts), n_cells=sum(p.size or 0 for p in parts))


def anndata_table(source: Source, data: Any) -> Table:
    matrices = {"X": (data.X, data.var)} if data.X is not None else {}
    if data.raw is not None:
        matrices["raw"] = (data.raw.X, data.raw.var)
    matrices |= {name: (values, data.var) for name, values in data.layers.items() if name}
    chosen, note = source.chosen_layer(list(matrices))
    values, genes = matrices[chosen]
    facts = gene_facts(
        {str(name): as_text(cells) for name, cells in genes.items() if cells.dtype.kind in "Oi"}
    )
    names = _names(genes, facts.get("symbol"))
    return Table.from_matrix(
        values, _names(data.obs), names, sample_facts=data.obs, feature_facts=facts, notes=[note]
    )


def _names(frame: pd.DataFrame, symbols: Any = None) -> Any:
    """Converters from Seurat leave row numbers as the index, and the names in a column."""
    if not all(map(str.isdecimal, frame.index.astype(str))):
        return frame.index
    is_counter = frame.index.astype(str).equals(pd.RangeIndex(len(frame)).astype(str))
    named = [frame[name] for name in ("_index", "features") if name in frame]
    return named[0] if named else symbols if is_counter and symbols is not None else frame.index


def _matrices(source: Source) -> list[str]:
    """Cell Ranger writes every droplet to a raw matrix, and the cells among them to a filtered one."""
    if not source.is_folder:
        is_matrix = source.ending == ".h5" or (source.ending == ".mtx" and "matrix" in Path(source.path).name)
        return [source.path] if is_matrix else []
    named = [path for path in files_below(source.path) if "matri" in Path(path).name]
    paths = [path for path in named if file_ending(path) == ".mtx"]
    paths = paths or [path for path in named if file_ending(path) == ".h5"]
    return [path for path in paths if not _RAW.search(path)] or paths


def _hdf5_run(path: str) -> _Run:
    """Cell Ranger 3 and later write a group "matrix"; earlier ones name it after the genome."""
    with explaining(path, "10x file"), library_for(path, "h5py", "h5ad").File(path) as file:
        check_hdf5_size(path, file)
        groups = [group for group in file.values() if hasattr(group, "keys") and "barcodes" in group]
        if len(groups) != 1:
            raise InputError(f"{path} is HDF5, but not a single 10x matrix. Save it as h5ad, Parquet or CSV.")
        group = groups[0]
        lists = ["features/id", "features/name", "features/feature_type", "genes", "gene_names"]
        genes = pd.DataFrame([group[name].asstr("utf-8")[:] for name in lists if name in group]).T
        barcodes = group["barcodes"].asstr()[:]
        parts = group["data"][:].astype(np.float32), group["indices"][:], group["indptr"][:]
        return _Run(
            checked_sparse(sparse.csr_array(parts, (len(barcodes), len(genes)))), barcodes, genes, [path]
        )


def _mtx_run(path: str) -> _Run:
    """The header says how long the file can be, so one that unpacks to more is refused at once."""
    from scipy.io import mminfo, mmread

    files = [path, _beside(path, "barcodes"), _beside(path, "features", "genes")]
    with explaining(path, "Matrix Market file"), unpacked(path) as file:
        content = bytearray(file.read(_LONGEST_MTX_HEADER))
        if len(content) == _LONGEST_MTX_HEADER and not _MTX_SIZES.search(content):
            raise LimitError(f"{path} has a header past {_LONGEST_MTX_HEADER:,} characters, the limit.")
        n_genes, n_cells, n_entries = mminfo(io.BytesIO(content))[:3]
        check_size(path, n_cells=n_entries)
        barcodes, genes = _listed(files[1], n_cells), _listed(files[2], n_genes)
        if (n_genes, n_cells) != (len(genes), len(barcodes)):
            raise InputError(
                f"{path} has {n_genes:,} features and {n_cells:,} cells, and the lists beside it have "
                f"{len(genes):,} and {len(barcodes):,}."
            )
        most_bytes = _LONGEST_MTX_HEADER + _LONGEST_MTX_ENTRY * min(n_entries, n_genes * n_cells)
        while piece := file.read(_LONGEST_MTX_HEADER):
            content += piece
            if len(content) > most_bytes:
                raise LimitError(
                    f"{path} unpacks to more than its {n_entries:,} entries can fill, the limit."
                )
        counts = sparse.csr_array(mmread(io.BytesIO(content)).T, dtype=np.float32)
    return _Run(counts, barcodes[0].to_numpy(object), genes, files)


def _beside(matrix: str, *kinds: str) -> str:
    """GEO puts each sample's name before those of its three files."""
    path = Path(matrix)
    prefix = path.name.rpartition("matrix")[0]
    names = [f"{prefix}{kind}.tsv{packed}" for kind in kinds for packed in ("", ".gz")]
    if found := [path.with_name(name) for name in names if path.with_name(name).is_file()]:
        return str(found[0])
    raise InputError(f"{matrix} needs {names[0]} or {names[1]} beside it.")


def _listed(path: str, n_expected: int) -> pd.DataFrame:
    """R puts the names in quotes."""
    with Source(path) as source, explaining(path, "list"):
        rows = list(islice(source.part(source.lines(), separator="\t").rows(), 2 * n_expected + 1000))
    if not rows:
        raise InputError(f"{path} is empty.")
    return pd.DataFrame(rows, dtype=object).fillna("")
