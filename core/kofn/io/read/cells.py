"""From blocks of rows to a Table, whichever way the table lies and whatever words stand among its numbers.

pyarrow.csv types whole columns, so one row of labels or one stray word makes it fail. It therefore gets the
file a block at a time, and a block that it refuses is read cell by cell.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kofn.dataset.names import ORIGINS, fold, fold_all, folded_id_rank
from kofn.errors import InputError
from kofn.io.read.numbers import decimal_mark, parse_numbers, refuse_thousands_points
from kofn.io.table import Table, has_fractions, word_list

if TYPE_CHECKING:
    from kofn.io.read.source import Source

# A record is a row's cells joined by this, the ASCII unit separator.
UNIT = "\x1f"

# A table with more columns than this holds measurements, and their text is not worth its memory.
MOST_FACTS = 1000


class Cells:
    """Gathers the rows below a header.

    Args:
        header: The name of every column in the file.
        places: The columns to read.
        text: Columns that are needed as they were typed, and not as numbers.
    """

    def __init__(
        self,
        source: "Source",
        header: list[str],
        places: Sequence[int],
        separator: str = "",
        text: Collection[str] = (),
    ) -> None:
        self.path, self.separator, self.decimal = source.path, separator, source.options.decimal
        self.width, self.places = len(header), np.array(places, int)
        self.names = [header[place] for place in places]
        self.is_sample_sheet, self.named = source.is_sample_sheet, source.options.named | ORIGINS
        named, is_all_text = (
            self.named | set(map(fold, text)),
            self.is_sample_sheet and len(places) <= MOST_FACTS,
        )
        self.typed: dict[int, list[pa.Array]] = {
            column: []
            for column, name in enumerate(fold_all(self.names))
            if is_all_text or not column or (name and (name in named or folded_id_rank(name) is not None))
        }
        self.is_only_text = pd.Index(fold_all(self.names)).isin(fold_all(text))
        self.text_columns = np.array(list(self.typed), int)
        self.typed_rows: dict[int, np.ndarray] = {}
        self.words: list[tuple[np.ndarray, np.ndarray, pa.Array]] = []
        self.numbers = bytearray()  # It grows in place, where a list of blocks would be copied at the end.
        self.n_rows = 0
        self.missing = {
            "",
            "NA",
        }  # Only those that the file uses, as Arrow indexes them anew for every column.

    def add_records(self, records: list[str]) -> None:
        """Read cell by cell. Each record has as many cells as the header."""
        if not records:
            return
        cells = pc.list_flatten(pc.split_pattern(pa.array(records, pa.string()), UNIT))
        by_column = (self.places[:, None] + self.width * np.arange(len(records))).ravel()
        values = np.empty((len(records), len(self.names)))
        self._add(values, np.arange(len(self.names)), pc.utf8_trim_whitespace(cells.take(by_column)))

    def add_lines(self, pieces: list[str], width: int) -> bool:
        """Read lines of `width` cells by pyarrow.csv. If they are irregular, read none and say False."""
        needs_rows = self.is_sample_sheet and self.n_rows < MOST_FACTS < len(self.names)
        if needs_rows or not _has_plain_quotes(data := b"".join(map(str.encode, pieces))):
            return False
        try:
            read = self._by_arrow(data, width)
        except pa.ArrowInvalid:
            return False
        n_rows, n_text = read.num_rows, len(self.text_columns)
        if not n_rows:
            return True
        cells = pa.concat_arrays([part for column in read.columns[:n_text] for part in column.chunks])
        cells = pc.utf8_trim_whitespace(cells)
        values = np.full((n_rows, len(self.names)), np.nan)
        is_numeric = np.ones(len(self.names), bool)
        is_numeric[self.text_columns] = False
        if is_numeric.any():
            batch = read.select(range(n_text, len(self.names))).combine_chunks().to_batches()[0]
            values[:, is_numeric] = batch.to_tensor(null_to_nan=True)
            del batch
        is_unnamed = np.asarray(pc.equal(cells[:n_rows], ""))
        if (
            np.isnan(values[is_unnamed]).all(axis=1).any()  # It may be an empty row.
            or len(self._named_rows(cells[:n_rows]))
            or (self.decimal is None and has_fractions(values))
        ):
            return False
        del read, data
        self._add(values, self.text_columns, cells)
        return True

    def table(self) -> Table:
        if not self.n_rows:
            raise InputError(f"{self.path} has a header and no rows below it.")
        rows, columns, texts = zip(*self.words, strict=True)
        pa.default_memory_pool().release_unused()
        return Table(
            self.path,
            self.names,
            np.frombuffer(self.numbers).reshape(self.n_rows, len(self.names)),
            word_list(np.concatenate(rows), np.concatenate(columns), pa.chunked_array(texts)),
            {column: pa.concat_arrays(parts) for column, parts in self.typed.items()},
            self.typed_rows,
            decimal=self.decimal,
            notes=("Commas are decimal marks.",) if self.decimal == "," else (),
        )

    def _by_arrow(self, data: bytes, width: int) -> pa.Table:
        """The text columns, then the numeric ones, and then those past the header, which must be empty."""
        texts, numeric = self.places[self.text_columns], np.delete(self.places, self.text_columns)
        kinds = [(texts, pa.string()), (numeric, pa.float64()), (np.arange(self.width, width), pa.null())]
        types = {str(place): kind for places, kind in kinds for place in places.tolist()}
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))),
                use_threads=False,
                block_size=len(data) + 1,  # Each block costs time for each column.
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=list(self.missing),
                decimal_point=self.decimal or ".",
            ),
        )

    def _add(self, values: np.ndarray, columns: np.ndarray, cells: pa.Array) -> None:
        """Add a block, whose `columns` are still text: `cells` has one of them after the other."""
        n_rows = len(values)
        numbers, is_word, is_flag = self._parsed(cells, columns, n_rows)
        values[:, columns] = numbers.reshape(-1, n_rows).T
        found = np.flatnonzero(is_word)
        self.words.append((self.n_rows + found % n_rows, columns[found // n_rows], cells.take(found)))

        is_word, is_text = is_word.reshape(-1, n_rows), (is_word | is_flag).reshape(-1, n_rows)
        has_text = is_text.any(axis=1)
        if 2 * has_text.sum() > len(self.names):  # Then it may be rows that hold the text.
            has_text = 2 * is_text.sum(axis=1) > n_rows
        if not self.n_rows and has_text.sum() <= MOST_FACTS:
            self.typed |= {column: [] for column in columns[has_text].tolist()}
        self.text_columns = np.union1d(list(self.typed), columns[has_text])
        for column, parts in self.typed.items():
            start = int(np.searchsorted(columns, column)) * n_rows
            parts.append(pa.concat_arrays([cells[start : start + n_rows]]))  # A copy, which frees the block.
        if len(columns) == len(self.names):
            is_fact = (2 * is_word.sum(axis=0) > len(columns)) | self.is_sample_sheet
            facts = np.flatnonzero(is_fact)[: max(0, MOST_FACTS - len(self.typed_rows))]
            for row in np.union1d(facts, self._named_rows(cells[:n_rows])).tolist():
                self.typed_rows[self.n_rows + row] = cells.take(np.arange(row, len(cells), n_rows))
        self.numbers += values.data
        self.n_rows += n_rows

    def _parsed(
        self, cells: pa.Array, columns: np.ndarray, n_rows: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `parse_numbers`. The cells that are not to be read count as missing."""
        is_read = np.repeat(~self.is_only_text[columns], n_rows)
        cells = cells.filter(is_read)
        if self.decimal is None:
            self.decimal = decimal_mark(self.path, cells, self.separator)
            if self.decimal == ".":
                refuse_thousands_points(self.path, cells, n_rows)
        numbers, is_word, is_flag = np.full(len(is_read), np.nan), *np.zeros((2, len(is_read)), bool)
        numbers[is_read], is_word[is_read], is_flag[is_read] = parse_numbers(cells, self.decimal)
        self.missing.update(pc.unique(cells.filter((np.isnan(numbers) & ~is_word)[is_read])).to_pylist())
        return numbers, is_word, is_flag

    def _named_rows(self, names: pa.Array) -> np.ndarray:
        folded = [] if self.is_only_text[0] else fold_all(names.to_numpy(zero_copy_only=False))
        return (
            np.flatnonzero(pd.Index(folded).isin(self.named))
            if self.named.intersection(folded)
            else np.zeros(0, int)
        )


def _has_plain_quotes(data: bytes) -> bool:
    """Whether every quote is closed, and none follows a space, where Arrow would take it for text."""
    return b'"' not in data or (data.count(b'"') % 2 == 0 and b' "' not in data)
