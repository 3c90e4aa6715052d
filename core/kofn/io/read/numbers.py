"""Which cells are numbers, and under which decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kofn.dataset.names import MISSING
from kofn.errors import InputError
from kofn.runtime.wording import option

# What instruments write where they have no value. As a label, each is a class like any other.
_NO_SIGNAL = ("Undetermined", "Undet.", "No Ct", "No Cq", "Filtered", "No Data")
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_FRACTION = r"(?i)^[+-]?\d*[{}]\d+(e[+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d?\d?[{}]\d\d\d$"
_MOST_FILLERS = 2  # A zero, or a floor and a ceiling, may be written bare among decimals.


def parse_numbers(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's number or NaN; whether it is a word; and whether it is TRUE or FALSE, which are 1 and 0."""
    encoded = pc.dictionary_encode(cells)
    text = pc.replace_substring(pc.utf8_lower(encoded.dictionary), "\N{MINUS SIGN}", "-")
    is_missing = np.asarray(pc.is_in(text, pc.utf8_lower(pa.array([*MISSING, *_NO_SIGNAL]))))
    if decimal == ",":  # Among decimal commas, a cell that has a point is no number.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, pa.scalar(None, pa.string()))
    values = pc.cast(numbers, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    is_true, is_false = (np.asarray(pc.equal(text, word)) for word in ("true", "false"))
    values[is_true], values[is_false] = 1, 0
    codes = encoded.indices.to_numpy()
    return values[codes], (np.isnan(values) & ~is_missing)[codes], (is_true | is_false)[codes]


def decimal_mark(path: str, cells: pa.Array, separator: str) -> str | None:
    """The mark of most fractions, or None if there is none."""
    fractions = {mark: _matching(cells, mark) for mark in ".,"}
    mark = max(fractions, key=lambda mark: len(fractions[mark]))
    if not len(found := fractions[mark]):
        return None
    if mark == "," and separator == "," and len(found) < 0.05 * len(cells):
        return None  # A few quoted cells are more likely lists, or slips.
    is_usual = mark == ("," if separator == ";" else ".")
    if not is_usual and pc.all(pc.match_substring_regex(found, _THOUSANDS.format(mark))).as_py():
        whole = pc.sum(pc.match_substring_regex(cells, r"^\d\d\d?$")).as_py()
        if mark == "," or whole:
            raise _decimals_or_thousands(path, found[0].as_py(), mark)
    return mark


def refuse_thousands_points(path: str, cells: pa.Array, n_rows: int) -> None:
    """Ask where 87 stands among numbers like 1.311, since what writes three decimals would write 87.000.

    `cells` has one column after the other. A whole row or column of whole numbers, such as ages, is no sign.
    """
    is_marked, is_bare = (
        np.asarray(pc.match_substring_regex(cells, pattern)).reshape(-1, n_rows)
        for pattern in (_THOUSANDS.format("."), r"^\d{1,3}$")
    )
    is_among = is_bare & is_marked.any(axis=0) & is_marked.any(axis=1, keepdims=True)
    are_varied = len(pc.unique(cells.filter(is_among.ravel()))) > _MOST_FILLERS
    if are_varied and is_marked.sum() == len(fractions := _matching(cells, ".")):
        raise _decimals_or_thousands(path, fractions[0].as_py(), ".")


def _decimals_or_thousands(path: str, example: str, mark: str) -> InputError:
    return InputError(
        f"{path} has numbers such as {example!r}, where {mark!r} may mark decimals or "
        f"thousands. Give {option('decimal', mark)} for decimals, or save it without thousands marks."
    )


def _matching(cells: pa.Array, mark: str) -> pa.Array:
    marked = cells.filter(pc.match_substring(cells, mark))
    if not len(marked):  # Compiling the pattern is a good part of the time that a small file takes.
        return marked
    return marked.filter(pc.match_substring_regex(marked, _FRACTION.format(mark)))
