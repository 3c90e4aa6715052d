"""From the lines below a header to a Table, whichever way it lies and whatever words stand among its numbers.

pyarrow.csv types whole columns, so one row of labels or one stray word makes it fail. It therefore gets the
file a block at a time, and a block that it refuses is read cell by cell.
"""

import io
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kofn.dataset.names import ORIGINS, fold_all, folded_id_rank
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.layout import Layout, Row, split_rows
from kofn.io.read.numbers import decimal_mark, parse_numbers, refuse_thousands_points
from kofn.io.read.streams import Numbered
from kofn.io.table import MOST_FACTS, Table, has_fractions, word_list
from kofn.runtime.wording import counted

_BATCH_CELLS = 200_000
_BLOCK_CHARACTERS = 2_000_000
_MOST_BLOCK_CHARACTERS = 64_000_000
_CHARACTERS_FOR_A_COLUMN = 4000  # Arrow takes as long to set a column up as to read a hundred of its cells.


class Cells:
    """Gathers the rows below a header. `Source` and `Source.table` document the arguments."""

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        layout: Layout,
        *,
        columns: Collection[str] | None,
        text: Collection[str],
        is_ragged: bool,
        is_sample_sheet: bool,
    ) -> None:
        self.path = path
        self.layout = layout
        self.is_sample_sheet = is_sample_sheet
        self.decimal = options.decimal
        self.named = options.named | ORIGINS
        header = pd.Index(fold_all(layout.header))
        is_wanted = header.notna() if columns is None else header.isin(fold_all(columns))
        self.places = layout.margin + np.flatnonzero(is_wanted[layout.margin :])
        self.names = [layout.header[place] for place in self.places.tolist()]
        self.fewest_cells = 0 if is_ragged else self.places[-1] + 1
        self.is_only_text = header[self.places].isin(fold_all(text))
        is_typed = self.is_only_text | [self._may_describe_samples(name) for name in header[self.places]]
        self.has_row_names = columns is None or not is_typed.any()
        is_typed[0] |= self.has_row_names
        self.text_columns = np.flatnonzero(is_typed)
        self.typed: dict[int, list[pa.Array]] = {column: [] for column in self.text_columns.tolist()}
        self.typed_rows: dict[int, pa.Array] = {}
        self.words: list[tuple[np.ndarray, np.ndarray, pa.Array]] = []
        self.numbers = bytearray()  # It grows in place, where a list of blocks would be copied at the end.
        self.n_rows = 0
        self.missing = {"", "NA"}  # Only those that the file uses, as Arrow indexes them for every column.

    def read(self, pieces: Iterator[Numbered]) -> Table:
        """The table of the layout's first rows and these further pieces of whole lines."""
        self._add_rows(self.layout.first_rows)
        size = min(
            max(_BLOCK_CHARACTERS, _CHARACTERS_FOR_A_COLUMN * self.layout.width), _MOST_BLOCK_CHARACTERS
        )
        while block := _take_block(pieces, size):
            if not self._add_by_arrow(b"".join([piece.encode() for _, piece in block])):
                lines = (line for number, piece in block for line in enumerate(io.StringIO(piece), number))
                self._add_rows(split_rows(self.path, lines, self.layout.separator))
        if not self.n_rows:
            raise InputError(f"{self.path} has a header and no rows below it.")
        rows, columns, texts = zip(*self.words, strict=True)
        pa.default_memory_pool().release_unused()
        return Table(
            self.path,
            self.names,
            np.frombuffer(self.numbers).reshape(self.n_rows, len(self.names)),
            word_list(np.concatenate(rows), np.concatenate(columns), pa.chunked_array(texts)),
            {column: pa.chunked_array(parts) for column, parts in self.typed.items()},
            self.typed_rows,
            decimal=self.decimal,
            notes=self.layout.notes + (("Commas are decimal marks.",) if self.decimal == "," else ()),
        )

    def _may_describe_samples(self, folded: str) -> bool:
        if self.is_sample_sheet and len(self.names) <= MOST_FACTS:
            return True
        return bool(folded) and (folded in self.named or folded_id_rank(folded) is not None)

    def _add_rows(self, rows: Iterable[Row]) -> None:
        width = len(self.layout.header)
        fitted = self._fitted(rows)
        while batch := list(islice(fitted, 1 + _BATCH_CELLS // width)):
            by_column = (self.places[:, None] + width * np.arange(len(batch))).ravel()
            cells = pa.array(batch, pa.list_(pa.string())).flatten().take(by_column)
            values = np.empty((len(batch), len(self.names)))
            self._add(values, np.arange(len(self.names)), pc.utf8_trim_whitespace(cells))

    def _fitted(self, rows: Iterable[Row]) -> Iterator[list[str]]:
        """The rows at the header's width, without comments."""
        width, margin = len(self.layout.header), self.layout.margin
        for number, cells in rows:
            if cells[0].startswith("#") and len(cells) < width:
                continue
            if len(cells) < self.fewest_cells or any(map(str.strip, cells[width:])):
                cause = "The file may be cut short."
                if len(cells) > width:
                    cause = "A cell that holds the separator needs quotes around it."
                raise InputError(
                    f"{self.path}, line {number:,} ({cells[0][:40]!r}) has {counted(len(cells), 'cell')}, "
                    f"and the header has {width:,}. {cause}"
                )
            if any(map(str.strip, cells[:margin])):
                raise InputError(
                    f"{self.path}, line {number:,} has text left of the table. Remove that text."
                )
            yield cells[:width] + [""] * (width - len(cells))

    def _add_by_arrow(self, lines: bytes) -> bool:
        """If the lines are irregular, add none and say False."""
        needs_text_of_rows = self.is_sample_sheet and self.n_rows < MOST_FACTS < len(self.names)
        # Arrow takes a quote that follows a space for text.
        has_odd_quotes = b'"' in lines and (lines.count(b'"') % 2 or b' "' in lines)
        if needs_text_of_rows or has_odd_quotes:
            return False
        try:
            read = self._read_csv(lines)
        except pa.ArrowInvalid:
            return False
        n_rows, n_text = read.num_rows, len(self.text_columns)
        if not n_rows:
            return True
        cells = pa.concat_arrays([part for column in read.columns[:n_text] for part in column.chunks])
        cells = pc.utf8_trim_whitespace(cells)
        values = np.full((n_rows, len(self.names)), np.nan)
        if n_text < len(self.names):
            numeric = np.delete(np.arange(len(self.names)), self.text_columns)
            read = read.select(range(n_text, len(self.names))).combine_chunks()
            values[:, numeric] = read.to_batches()[0].to_tensor(null_to_nan=True)
        del read, lines
        is_unnamed = np.asarray(pc.equal(cells[:n_rows], ""))
        may_have_empty_rows = np.isnan(values[is_unnamed]).all(axis=1).any()
        shows_decimal_mark = self.decimal is None and has_fractions(values)
        if may_have_empty_rows or shows_decimal_mark or len(self._named_rows(cells[:n_rows])):
            return False
        self._add(values, self.text_columns, cells)
        return True

    def _read_csv(self, lines: bytes) -> pa.Table:
        """The text columns, then the numeric ones, and then those around the table, which must be empty."""
        layout = self.layout
        types = dict.fromkeys(self.places[self.text_columns].tolist(), pa.string())
        types |= dict.fromkeys(np.delete(self.places, self.text_columns).tolist(), pa.float64())
        types |= dict.fromkeys([*range(layout.margin), *range(len(layout.header), layout.width)], pa.null())
        return pyarrow.csv.read_csv(
            pa.py_buffer(lines),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(layout.width))),
                use_threads=False,
                block_size=len(lines) + 1,  # Each block costs time for each column.
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=b'"' in lines),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={str(place): kind for place, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=list(self.missing),
                decimal_point=self.decimal or ".",
            ),
        )

    def _add(self, values: np.ndarray, columns: np.ndarray, cells: pa.Array) -> None:
        """Add a block, whose `columns` are still text: `cells` has one of them after the other."""
        n_rows = len(values)
        numbers, is_word, is_flag = self._parsed(cells, columns, n_rows)
        values[:, columns] = numbers.T
        found = np.flatnonzero(is_word)
        self.words.append((self.n_rows + found % n_rows, columns[found // n_rows], cells.take(found)))

        n_texts = (is_word | is_flag).sum(axis=1)
        are_rows_of_text = 2 * np.count_nonzero(n_texts) > len(self.names)
        with_text = columns[2 * n_texts > n_rows if are_rows_of_text else n_texts > 0]
        if not self.n_rows and len(with_text) <= MOST_FACTS:
            self.typed |= {column: [] for column in with_text.tolist()}
        self.text_columns = np.union1d(list(self.typed), with_text)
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

    def _parsed(self, cells: pa.Array, columns: np.ndarray, n_rows: int) -> tuple[np.ndarray, ...]:
        """As `parse_numbers`, by column and row. The columns that are only text count as missing."""
        is_read = ~self.is_only_text[columns]
        numbers = np.full((len(columns), n_rows), np.nan)
        is_word, is_flag = np.zeros((2, *numbers.shape), bool)
        if not is_read.any():
            return numbers, is_word, is_flag
        cells = cells.filter(np.repeat(is_read, n_rows))
        if self.decimal is None:
            self.decimal = decimal_mark(self.path, cells, self.layout.separator)
            if self.decimal == ".":
                refuse_thousands_points(self.path, cells, n_rows)
        for whole, part in zip((numbers, is_word, is_flag), parse_numbers(cells, self.decimal), strict=True):
            whole[is_read] = part.reshape(-1, n_rows)
        is_missing = (np.isnan(numbers) & ~is_word)[is_read].ravel()
        self.missing.update(pc.unique(cells.filter(is_missing)).to_pylist())
        return numbers, is_word, is_flag

    def _named_rows(self, names: pa.Array) -> np.ndarray:
        if not self.has_row_names or self.is_only_text[0]:
            return np.empty(0, int)
        folded = fold_all(names.to_numpy(zero_copy_only=False))
        return np.flatnonzero(pd.Index(folded, object).isin(self.named))


def _take_block(pieces: Iterator[Numbered], size: int) -> list[Numbered]:
    """About `size` characters, or more, so as not to end inside a quoted cell."""
    block, length, n_quotes = [], 0, 0
    for number, piece in pieces:
        block.append((number, piece))
        length += len(piece)
        n_quotes += piece.count('"') if '"' in piece else 0
        if length >= (_MOST_BLOCK_CHARACTERS if n_quotes % 2 else size):
            break
    return block
