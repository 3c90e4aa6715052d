"""Parquet, through pyarrow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kofn.data.names import fold, id_rank
from kofn.data.options import ReadOptions
from kofn.data.read.cells import UNIT, read_cells
from kofn.data.read.sizes import check_size
from kofn.data.table import Table, as_text, word_list
from kofn.errors import InputError

_NUMERIC = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_decimal,
    pa.types.is_null,
)
_COLUMNS_AT_ONCE = 500

Named = Iterator[tuple[str, pa.ChunkedArray]]


def read_parquet(path: str, options: ReadOptions) -> Table:
    names: list[str] = []
    words, typed, named = [word_list()], {}, options.named
    numbers = bytearray()
    for place, (name, column) in enumerate(_flat_columns(path)):
        is_numeric = any(is_kind(column.type) for is_kind in _NUMERIC)
        if not is_numeric or fold(name) in named or id_rank(name) is not None:
            typed[place] = as_text(pd.Series(column.to_pylist(), dtype=object))
        if is_numeric:
            values = pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        else:
            cells = read_cells(path, [name], (cell.replace(UNIT, " ") for cell in typed[place]), options)
            values = cells.values
            words.append(cells.words.assign(column=place))
        names.append(name)
        numbers += values.data
    values = np.frombuffer(numbers).reshape(len(names), -1).T
    return Table(path, names, values, pd.concat(words, ignore_index=True), typed)


def _flat_columns(path: str) -> Named:
    """The columns, with a DataFrame's index first and Slideflow's vectors spread out."""
    about = pq.read_metadata(path)
    if not about.num_rows:
        raise InputError(f"{path} has no rows.")
    check_size(path, n_cells=about.num_rows * about.num_columns)
    schema = about.schema.to_arrow_schema()
    indices = (schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(dict.fromkeys(schema.names), key=lambda name: name not in indices)
    for index in indices:
        if isinstance(index, dict) and index.get("name"):  # A range is stored as its bounds.
            bounds = index["start"], index["stop"], index["step"]
            if len(range(*bounds)) == about.num_rows:
                yield str(index["name"]), pa.array(np.arange(*bounds))
    unnamed = "slide" if "activations" in order and "slide" not in order else ""
    for name, column in _stored_columns(path, about, order):
        if name == "activations" and pa.types.is_nested(column.type):
            lengths = pc.unique(pc.list_value_length(column)).to_pylist()
            if len(lengths) != 1 or not lengths[0]:
                raise InputError(f"{path}: the vectors in 'activations' are missing or differ in length.")
            vectors = pc.list_flatten(column).to_numpy().reshape(-1, lengths[0])
            yield from ((f"Feature_{i}", pa.array(vector)) for i, vector in enumerate(vectors.T))
        else:
            yield unnamed if name.startswith("__index_level_") else name.strip(), column


def _stored_columns(path: str, about: pq.FileMetaData, names: list[str]) -> Named:
    """Text is read as dictionaries, since one long value that repeats is small in the file's own figures."""
    n_bytes, n_cells, texts = 0, 0, set()
    for group in map(about.row_group, range(about.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            n_bytes, n_cells = n_bytes + chunk.total_uncompressed_size, n_cells + chunk.num_values
            if chunk.physical_type == "BYTE_ARRAY":
                texts.add(chunk.path_in_schema)
    check_size(path, n_bytes=n_bytes, n_cells=n_cells)
    with pq.ParquetFile(path, metadata=about, read_dictionary=list(texts), pre_buffer=False) as file:
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            part = file.read(names[start : start + _COLUMNS_AT_ONCE])
            for name, column in zip(part.column_names, part.columns, strict=True):
                for piece in column.chunks if pa.types.is_dictionary(column.type) else ():
                    n_bytes += pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0
                check_size(path, n_bytes=n_bytes)
                yield name, column
