"""From rows of text to a Table, a block at a time, at one cost whichever way the table lies.

A DataFrame reader types whole columns, so one row of labels would turn a genes x samples file into text.
Here all the cells of a block are one Arrow array, which is cast in one call.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kofn.data.names import MISSING, fold, id_rank
from kofn.data.options import ReadOptions
from kofn.data.table import Table, word_list
from kofn.errors import InputError

# A record is a row's cells joined by this, the ASCII unit separator.
UNIT = "\x1f"

_BLOCK_CELLS = 200_000
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_FRACTION = r"(?i)^[+-]?\d*[{}]\d+(e[+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d?\d?[{}]\d\d\d$"
_STARTS_A_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.,"))
_COMMA_TO_POINT = bytes.maketrans(b".,", b"?.")
_NULL = pa.scalar(None, pa.string())


def read_cells(
    path: str, header: list[str], records: Iterable[str], options: ReadOptions, separator: str = ""
) -> Table:
    """Every record must have as many cells as `header`."""
    width, named = len(header), options.named
    parser = _Parser(path, width, options.decimal, separator)
    typed: dict[int, list[str]] = {
        column: [] for column, name in enumerate(header) if not column or _is_kept(name, named)
    }
    typed_rows, words = {}, []
    numbers = bytearray()  # It grows in place, where a list of blocks would be copied whole at the end.
    records, n_rows = iter(records), 0
    while block := list(islice(records, 1 + _BLOCK_CELLS // width)):
        cells = _split(block)
        for column, kept in typed.items():
            kept += pc.utf8_trim_whitespace(cells.take(np.arange(column, len(cells), width))).to_pylist()
        for row, name in enumerate(typed[0][n_rows:]):
            if name and fold(name) in named:
                typed_rows[n_rows + row] = np.array([cell.strip() for cell in block[row].split(UNIT)], object)
        values, places, text = parser.parse(cells)
        numbers += values.data
        words.append((n_rows + places // width, places % width, text))
        n_rows += len(block)
    if not n_rows:
        raise InputError(f"{path} has a header and no rows below it.")
    rows, columns, texts = zip(*words, strict=True)
    return Table(
        path,
        header,
        np.frombuffer(numbers).reshape(n_rows, width),
        word_list(
            np.concatenate(rows),
            np.concatenate(columns),
            pd.arrays.ArrowExtensionArray(pa.chunked_array(texts)),
        ),
        {column: np.array(kept, object) for column, kept in typed.items()},
        typed_rows,
        notes=("Commas are decimal marks.",) if parser.decimal == "," else (),
    )


def _split(records: list[str]) -> pa.Array:
    """Every cell, row by row. This takes a third of the time of Arrow's own split."""
    text = np.frombuffer(UNIT.join(["", *records, " "]).encode(), np.uint8)
    is_unit = text == ord(UNIT)
    starts = np.flatnonzero(is_unit).astype(np.int32)
    starts -= np.arange(len(starts), dtype=np.int32)
    data = text.tobytes().translate(None, UNIT.encode())  # The last space keeps it from being empty.
    return pa.Array.from_buffers(
        pa.string(), len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(data)]
    )


def _buffers(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts and the last one ends, and their bytes."""
    _, offsets, data = cells.buffers()
    return np.frombuffer(offsets, np.int32), np.frombuffer(data, np.uint8)


def _first_bytes(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's first byte, and whether it has none."""
    starts, data = _buffers(cells)
    is_empty = starts[1:] == starts[:-1]
    return data.take(starts[:-1], mode="clip") if len(data) else np.zeros(len(cells), np.uint8), is_empty


def _is_kept(name: str, named: set[str]) -> bool:
    return bool(name) and (fold(name) in named or id_rank(name) is not None)


class _Parser:
    """Casts blocks of cells, and remembers the decimal mark and which columns tend to hold words."""

    def __init__(self, path: str, width: int, decimal: str | None, separator: str) -> None:
        self.path, self.decimal, self.separator = path, decimal, separator
        self.wordy = np.zeros(width, bool)
        self.missing = pa.array(MISSING)

    def parse(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """The numbers, and the positions and text of the words."""
        if self.decimal is None:
            self.decimal = self._decimal_mark(cells)
        firsts, is_empty = _first_bytes(cells)
        if 10 * np.count_nonzero(firsts == ord(" ")) > len(cells):
            firsts, is_empty = _first_bytes(cells := pc.ascii_trim_whitespace(cells))
        doubtful = ~_STARTS_A_NUMBER.take(firsts)
        doubtful |= np.tile(self.wordy, len(cells) // len(self.wordy))
        valid = pa.py_buffer(np.packbits(~(doubtful | is_empty), bitorder="little"))
        try:
            plain = pa.Array.from_buffers(pa.string(), len(cells), [valid, *cells.buffers()[1:]])
            values = _floats(self._pointed(plain))
        except pa.ArrowInvalid:
            values, doubtful = np.full(len(cells), np.nan), np.ones(len(cells), bool)
        places = np.flatnonzero(doubtful & ~is_empty)
        text = pc.utf8_trim_whitespace(cells.take(places))
        is_missing = np.asarray(pc.is_in(text, self.missing))
        places, text = places[~is_missing], text.filter(~is_missing)
        values[places], is_word = self._one_by_one(text)
        in_column = np.bincount(places[is_word] % len(self.wordy), minlength=len(self.wordy))
        self.wordy = 4 * in_column > max(4, len(cells) // len(self.wordy))
        return values, places[is_word], text.filter(is_word)

    def _one_by_one(self, text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        pointed = pc.replace_substring(self._pointed(text), "\N{MINUS SIGN}", "-")
        values = _floats(pc.if_else(pc.match_substring_regex(pointed, _NUMBER), pointed, _NULL))
        lower = pc.utf8_lower(text)
        for word, value in (("false", 0.0), ("true", 1.0)):
            values[np.asarray(pc.equal(lower, word))] = value
        return values, np.isnan(values) & ~np.asarray(pc.is_in(lower, pc.utf8_lower(self.missing)))

    def _pointed(self, cells: pa.Array) -> pa.Array:
        """With a decimal point. Among decimal commas, a cell that has a point is no number."""
        if self.decimal != "," or not len(cells):
            return cells
        valid, starts, data = cells.buffers()
        pointed = pa.py_buffer(data.to_pybytes().translate(_COMMA_TO_POINT))
        return pa.Array.from_buffers(pa.string(), len(cells), [valid, starts, pointed])

    def _decimal_mark(self, cells: pa.Array) -> str | None:
        """The mark of most fractions, or None while there has been none."""
        marked = pc.utf8_trim_whitespace(cells.take(_with_marks(cells)))
        fractions = {
            mark: marked.filter(pc.match_substring_regex(marked, _FRACTION.format(mark))) for mark in ".,"
        }
        mark = max(fractions, key=lambda mark: len(fractions[mark]))
        if not len(found := fractions[mark]):
            return None
        if mark == "," and self.separator == "," and len(found) < 0.05 * len(cells):
            return None  # A few quoted cells are more likely lists, or slips.
        is_usual = mark == ("," if self.separator == ";" else ".")
        if not is_usual and pc.all(pc.match_substring_regex(found, _THOUSANDS.format(mark))).as_py():
            whole = pc.sum(pc.match_substring_regex(cells, r"^ *\d\d\d? *$")).as_py()
            if mark == "," or whole:
                raise InputError(
                    f"{self.path} has numbers such as {found[0].as_py()!r}, where {mark!r} may mark decimals "
                    f"or thousands. Give --decimal {mark} for decimals, or save it without thousands marks."
                )
        return mark


def _with_marks(cells: pa.Array) -> np.ndarray:
    """The cells with a point or a comma. Tables of whole numbers ask in every block, so this scans bytes."""
    starts, data = _buffers(cells)
    marks = np.flatnonzero((data == ord(".")) | (data == ord(",")))
    return np.unique(np.searchsorted(starts, marks.astype(np.int32), side="right") - 1)


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
