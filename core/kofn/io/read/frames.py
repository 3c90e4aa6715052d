"""Tables whose columns come typed: DataFrames, Parquet files and R objects."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kofn.dataset.names import as_text, fold, id_rank
from kofn.errors import InputError
from kofn.io.read.dispatch import read_source
from kofn.io.read.numbers import decimal_mark, parse_numbers
from kofn.io.read.source import Source
from kofn.io.read.streams import check_size, library_for, unpacked
from kofn.io.table import Table, categorical_columns, word_list
from kofn.matrices.frames import to_matrix
from kofn.model.reader import Reader

Columns = Iterable[tuple[str, pa.Array | pa.ChunkedArray]]

_NUMERIC = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_decimal,
    pa.types.is_null,
)
_COLUMNS_AT_ONCE = 500
_R_PACKINGS = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz", b"\x28\xb5": ".zst"}


class Parquet(Reader):
    """Parquet. A stored pandas index gives the ids."""

    name = "parquet"
    endings = (".parquet", ".pq")

    def read(self, source: Source) -> Table:
        return _columns_table(source, _parquet_columns(source.path))


class RObject(Reader):
    """An R matrix, sparse matrix, data frame or edgeR DGEList, from saveRDS or alone in an .RData file."""

    name = "rds"
    endings = (".rds", ".rda", ".rdata")

    def read(self, source: Source) -> Table:
        path, found = source.path, _r_object(source.path)
        if isinstance(found, dict) and len(found) == 1:
            (found,) = found.values()
        if isinstance(found, pd.DataFrame):
            has_row_names = found.index.dtype.kind not in "iu"
            return frame_table(source, found if has_row_names else found.reset_index(drop=True))
        if hasattr(found, "coords") and len(found.coords) == found.ndim == 2:
            return frame_table(source, found.to_pandas().rename_axis(index=None, columns=None))
        if isinstance(found, dict) and hasattr(found.get("counts"), "coords"):
            counts = found["counts"].to_pandas().T
            facts = found.get("samples")
            return Table.from_matrix(counts, *counts.axes, sample_facts=facts, measurement="counts")
        if "dgCMatrix" in getattr(found, "class", ()) and all(names is not None for names in found.Dimnames):
            values = sparse.csr_array((found.x, found.i, found.p), tuple(found.Dim[::-1]))
            return Table.from_matrix(values, *found.Dimnames[::-1], samples_in="columns")
        raise InputError(
            f"{path} holds no data frame, and no matrix with row and column names. Save just that in R, as "
            "in saveRDS(assay(x), 'counts.rds')."
        )


def frame_table(source: Source, frame: pd.DataFrame) -> Table:
    """A frame, read as if it had been saved. The index comes first, unless it only counts the rows."""
    if frame.empty:
        raise InputError(f"{source.path} is empty.")
    is_sparse = np.array([isinstance(kind, pd.SparseDtype) for kind in frame.dtypes])
    if is_sparse.any():
        features, facts = frame.loc[:, is_sparse], frame.loc[:, ~is_sparse]
        return Table.from_matrix(to_matrix(features), frame.index, features.columns, sample_facts=facts)
    return _columns_table(source, _frame_columns(frame), categorical_columns(frame))


def _frame_columns(frame: pd.DataFrame) -> Columns:
    index = frame.index
    is_counter = index.name is None and index.equals(pd.RangeIndex(len(index)))
    levels = [] if is_counter else map(index.get_level_values, range(index.nlevels))
    for column in (*levels, *(column for _, column in frame.items())):
        cells = column.array if column.dtype.kind in "biuf" else as_text(column)
        yield "" if column.name is None else str(column.name).strip(), pa.array(cells, from_pandas=True)


def _columns_table(source: Source, columns: Columns, categorical: frozenset[str] = frozenset()) -> Table:
    """The columns may have any of the layouts that a text file can, so the readers are asked again."""
    path, options = source.path, source.options
    named = options.named
    names: list[str] = []
    words, typed = [word_list()], {}
    numbers = bytearray()
    for place, (name, column) in enumerate(columns):
        if any(is_kind(column.type) for is_kind in _NUMERIC):
            values = pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if fold(name) in named or id_rank(name) is not None:
                typed[place] = as_text(pd.Series(column.to_pylist(), dtype=object))
        else:
            typed[place] = cells = _as_strings(column)
            values, is_word, _ = parse_numbers(cells, options.decimal or decimal_mark(path, cells, ""))
            rows = np.flatnonzero(is_word)
            words.append(word_list(rows, np.full(len(rows), place), pa.chunked_array([cells.take(rows)])))
        names.append(name)
        numbers += values.data
    values = np.frombuffer(numbers).reshape(len(names), -1).T
    table = Table(path, names, values, pd.concat(words, ignore_index=True), typed, categorical=categorical)
    return read_source(Source(path, options, is_sample_sheet=source.is_sample_sheet, cells=table))[""]


def _as_strings(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array(as_text(pd.Series(column.to_pylist(), dtype=object)), pa.string())
    cells = pa.chunked_array([pc.cast(column, pa.string())]).combine_chunks()
    return pc.utf8_trim_whitespace(cells).fill_null("")


def _parquet_columns(path: str) -> Columns:
    """The columns, with a DataFrame's index first and Slideflow's vectors spread out."""
    parquet = library_for(path, "pyarrow.parquet")
    about = parquet.read_metadata(path)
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
    for name, column in _stored_columns(parquet, path, about, order):
        if name == "activations" and pa.types.is_nested(column.type):
            lengths = pc.unique(pc.list_value_length(column)).to_pylist()
            if len(lengths) != 1 or not lengths[0]:
                raise InputError(f"{path}: the vectors in 'activations' are missing or differ in length.")
            vectors = pc.list_flatten(column).to_numpy().reshape(-1, lengths[0])
            yield from ((f"Feature_{i}", pa.array(vector)) for i, vector in enumerate(vectors.T))
        else:
            yield unnamed if name.startswith("__index_level_") else name.strip(), column


def _stored_columns(parquet: Any, path: str, about: Any, names: list[str]) -> Columns:
    """Text is read as dictionaries, since one long value that repeats is small in the file's own figures."""
    groups = map(about.row_group, range(about.num_row_groups))
    n_bytes, n_cells, texts = 0, 0, set()
    for chunk in (group.column(place) for group in groups for place in range(group.num_columns)):
        n_bytes += chunk.total_uncompressed_size
        n_cells += chunk.num_values
        if chunk.physical_type == "BYTE_ARRAY":
            texts.add(chunk.path_in_schema)
    check_size(path, n_bytes=n_bytes, n_cells=n_cells)
    with parquet.ParquetFile(path, metadata=about, read_dictionary=list(texts), pre_buffer=False) as file:
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            part = file.read(names[start : start + _COLUMNS_AT_ONCE])
            for name, column in zip(part.column_names, part.columns, strict=True):
                for piece in column.chunks if pa.types.is_dictionary(column.type) else ():
                    n_bytes += pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0
                check_size(path, n_bytes=n_bytes)
                yield name, column


def _r_object(path: str) -> Any:
    """rdata runs no R code. It would unpack without a limit, so it gets the bytes."""
    rdata = library_for(path, "rdata", "rds")
    with open(path, "rb") as file:
        packing = _R_PACKINGS.get(file.read(2), ".rds")
    with unpacked(path, is_text=False, packing=packing) as file:
        content = file.read()
    if not content.startswith((b"X\n", b"A\n", b"RD")):
        raise ValueError("it does not start as R's files do")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About classes that it reads as their parents, such as tibbles.
        return rdata.conversion.convert(rdata.parser.parse_data(content))
