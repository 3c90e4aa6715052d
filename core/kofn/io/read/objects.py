"""DataFrames, Series and AnnData objects, read as if they had been saved."""

from typing import Any

import pandas as pd
import pyarrow as pa

from kofn.dataset.names import as_text
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.columns import Named, columns_table
from kofn.io.read.h5ad import anndata_table
from kofn.io.read.source import Source
from kofn.io.table import Table, categorical_columns
from kofn.matrices.frames import to_matrix


def object_table(thing: Any, name: str, options: ReadOptions) -> Table:
    """`name` is what the account calls it."""
    path = f"{name} ({type(thing).__name__})"
    if hasattr(thing, "obs_names") and hasattr(thing, "layers"):
        table = anndata_table(path, thing.to_memory() if thing.isbacked else thing, options.layer)
    elif isinstance(thing, pd.Series):
        table = _frame_table(
            path, thing.to_frame(options.target if thing.name is None else thing.name), options
        )
    elif isinstance(thing, pd.DataFrame):
        table = _frame_table(path, thing, options)
    else:
        raise InputError(
            f"{name} must be a path, a DataFrame or an AnnData object; got {type(thing).__name__}."
        )
    table.path = path
    return table


def _frame_table(path: str, frame: pd.DataFrame, options: ReadOptions) -> Table:
    if frame.empty:
        raise InputError(f"{path} is empty.")
    is_sparse = [isinstance(kind, pd.SparseDtype) for kind in frame.dtypes]
    if any(is_sparse):
        features, facts = frame.loc[:, is_sparse], frame.loc[:, [not each for each in is_sparse]]
        return Table.from_matrix(to_matrix(features), frame.index, features.columns, sample_facts=facts)
    table = columns_table(Source(path, options), _columns(frame))
    table.categorical = categorical_columns(frame)
    return table


def _columns(frame: pd.DataFrame) -> Named:
    """The index comes first, unless it only counts the rows."""
    index = frame.index
    is_counter = index.name is None and index.equals(pd.RangeIndex(len(index)))
    levels = (
        []
        if is_counter
        else [(name, index.get_level_values(level)) for level, name in enumerate(index.names)]
    )
    for name, column in [*levels, *frame.items()]:
        cells = column.array if column.dtype.kind in "biuf" else as_text(column)
        yield "" if name is None else str(name).strip(), pa.array(cells, from_pandas=True)
