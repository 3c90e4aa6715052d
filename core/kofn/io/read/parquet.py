"""Parquet, through pyarrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kofn.errors import InputError
from kofn.io.read.columns import Named, columns_table
from kofn.io.read.sizes import check_size
from kofn.io.read.source import Source
from kofn.io.read.text import refuse_compressed
from kofn.io.table import Table
from kofn.model.reader import Reader

_COLUMNS_AT_ONCE = 500


class Parquet(Reader):
    """Parquet. A stored pandas index gives the ids."""

    name = "parquet"
    endings = (".parquet", ".pq")

    def read(self, source: Source) -> Table:
        refuse_compressed(source.path)
        return columns_table(source, _flat_columns(source.path))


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
                if pa.types.is_dictionary(column.type):
                    lengths = (
                        pc.binary_length(piece.dictionary).take(piece.indices) for piece in column.chunks
                    )
                    n_bytes += sum(pc.sum(each).as_py() or 0 for each in lengths)
                check_size(path, n_bytes=n_bytes)
                yield name, column
