"""AnnData files, through anndata."""

import warnings
from typing import Any

from scipy import sparse

from kofn.data.options import ReadOptions
from kofn.data.read.sizes import check_size
from kofn.data.table import Table, as_text
from kofn.errors import InputError
from kofn.runtime.wording import few


def read_h5ad(path: str, options: ReadOptions) -> Table:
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
        warnings.simplefilter("ignore")  # About old layouts, and repeated names, which are reported later.
        data = anndata.read_h5ad(path)
    matrices = {"X": (data.X, data.var_names)} if data.X is not None else {}
    if data.raw is not None:
        matrices["raw"] = (data.raw.X, data.raw.var_names)
    matrices |= {name: (layer, data.var_names) for name, layer in data.layers.items() if name}
    chosen = options.layer or "X"
    if chosen not in matrices:
        raise InputError(f"{path} has no matrix {chosen!r}. --layer can be: {few(matrices, 10) or 'none'}.")
    values, genes = matrices.pop(chosen)
    kind = values.dtype if values.dtype.kind == "f" and values.dtype.itemsize >= 4 else float
    note = f"Read the {'sparse' if sparse.issparse(values) else 'dense'} matrix {chosen}"
    return Table(
        path,
        as_text(genes).tolist(),
        sparse.csr_array(values, dtype=kind) if sparse.issparse(values) else values.astype(kind, copy=False),
        index=as_text(data.obs_names),
        attributes={str(name): as_text(column) for name, column in data.obs.items()},
        samples_in="rows",
        notes=(note + (f"; --layer chooses among the others: {few(matrices, 10)}." if matrices else "."),),
    )
