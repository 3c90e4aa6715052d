"""Columns that come typed, as those of Parquet do, as a Table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kofn.dataset.names import as_text, fold, id_rank
from kofn.io.read.numbers import decimal_mark, parse_numbers
from kofn.io.read.source import Source
from kofn.io.table import Table, word_list

Named = Iterable[tuple[str, pa.Array | pa.ChunkedArray]]

_NUMERIC = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_decimal,
    pa.types.is_null,
)


def columns_table(source: Source, columns: Named) -> Table:
    names: list[str] = []
    words, typed, named = [word_list()], {}, source.options.named
    numbers = bytearray()
    for place, (name, column) in enumerate(columns):
        is_numeric = any(is_kind(column.type) for is_kind in _NUMERIC)
        if not is_numeric or fold(name) in named or id_rank(name) is not None:
            typed[place] = as_text(pd.Series(column.to_pylist(), dtype=object))
        if is_numeric:
            values = pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        else:
            cells = pa.array(typed[place], pa.string())
            decimal = source.options.decimal or decimal_mark(source.path, cells, "")
            values, is_word, _ = parse_numbers(cells, decimal)
            rows = np.flatnonzero(is_word)
            words.append(word_list(rows, np.full(len(rows), place), typed[place][rows]))
        names.append(name)
        numbers += values.data
    values = np.frombuffer(numbers).reshape(len(names), -1).T
    return Table(source.path, names, values, pd.concat(words, ignore_index=True), typed)
