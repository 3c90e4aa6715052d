"""AnnData files and objects, through anndata."""

import warnings
from typing import Any

from scipy import sparse

from kofn.data.read.sizes import check_size
from kofn.data.read.source import Source
from kofn.data.read.text import refuse_compressed
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.model.reader import Reader
from kofn.runtime.wording import few, option


class H5ad(Reader):
    """AnnData's h5ad. A sparse matrix stays sparse."""

    name = "h5ad"
    endings = (".h5ad",)

    def read(self, source: Source) -> Table:
        refuse_compressed(path := source.path)
        try:
            import anndata
            import h5py
        except ImportError as error:
            raise InputError(
                f'Reading {path} needs anndata: run `pip install ".[h5ad]"` in a clone of kofn.'
            ) from error
        with h5py.File(path) as file:
            parts: list[Any] = []
            file.visititems(lambda _, part: parts.append(part) if isinstance(part, h5py.Dataset) else None)
            check_size(path, n_bytes=sum(p.nbytes for p in parts), n_cells=sum(p.size or 0 for p in parts))
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore"
            )  # About old layouts, and repeated names, which are reported later.
            return anndata_table(path, anndata.read_h5ad(path), source.options.layer)


def anndata_table(path: str, data: Any, layer: str | None) -> Table:
    matrices = {"X": (data.X, data.var)} if data.X is not None else {}
    if data.raw is not None:
        matrices["raw"] = (data.raw.X, data.raw.var)
    matrices |= {name: (values, data.var) for name, values in data.layers.items() if name}
    chosen = layer or "X"
    if chosen not in matrices:
        known = few(matrices, 10) or "none"
        raise InputError(f"{path} has no matrix {chosen!r}. {option('layer')} can be: {known}.")
    values, genes = matrices.pop(chosen)
    note = f"Read the {'sparse' if sparse.issparse(values) else 'dense'} matrix {chosen}"
    note += f"; {option('layer')} chooses among the others: {few(matrices, 10)}." if matrices else "."
    return Table.from_matrix(values, data.obs_names, genes.index, sample_facts=data.obs, notes=[note])
