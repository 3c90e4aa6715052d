"""AnnData files and objects, through anndata."""

import importlib
import warnings
from typing import Any

import pandas as pd

from kofn.dataset.genes import gene_facts
from kofn.dataset.names import as_text
from kofn.errors import InputError
from kofn.io.read.sizes import check_size
from kofn.io.read.source import Source, chosen_layer
from kofn.io.read.text import refuse_compressed
from kofn.io.table import Table
from kofn.model.reader import Reader


class H5ad(Reader):
    """AnnData's h5ad. A sparse matrix stays sparse."""

    name = "h5ad"
    endings = (".h5ad",)

    def read(self, source: Source) -> Table:
        anndata = needing("anndata", path := source.path)
        with needing("h5py", path).File(path) as file:
            check_hdf5_size(path, file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About old layouts, and repeated names, which we report later.
            return anndata_table(path, anndata.read_h5ad(path), source.options.layer)


def needing(module: str, path: str) -> Any:
    """A library for HDF5 files."""
    refuse_compressed(path)
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'Reading {path} needs {module}: run `pip install ".[h5ad]"` in a clone of kofn.'
        ) from error


def check_hdf5_size(path: str, file: Any) -> None:
    parts: list[Any] = []
    file.visititems(lambda _, part: parts.append(part) if hasattr(part, "nbytes") else None)
    check_size(path, n_bytes=sum(p.nbytes for p in parts), n_cells=sum(p.size or 0 for p in parts))


def anndata_table(path: str, data: Any, layer: str | None) -> Table:
    matrices = {"X": (data.X, data.var)} if data.X is not None else {}
    if data.raw is not None:
        matrices["raw"] = (data.raw.X, data.raw.var)
    matrices |= {name: (values, data.var) for name, values in data.layers.items() if name}
    chosen, note = chosen_layer(path, list(matrices), layer or "X")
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
