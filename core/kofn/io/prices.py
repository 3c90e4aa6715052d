"""Price lists and lists of features, from files as a laboratory saves them."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from kofn.dataset.names import GENE_ANNOTATIONS, TOTALS, as_text, fold, is_missing
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.read.dispatch import read_table
from kofn.io.read.source import WORKBOOKS, Source
from kofn.io.read.streams import explaining, file_ending
from kofn.runtime.wording import few

# A header may go on with a unit, as in "Cost (USD)".
_HEADERS = {
    "feature": re.compile(r"(feature|marker|gene|test)s?( name)?|name|symbol"),
    "setup": re.compile(r"set ?up\b.*"),
    "cost": re.compile(r"(unit )?(cost|price)s?\b.*"),
    "assay": re.compile(r"assays?"),
}
_AMOUNT = re.compile(r"(?P<before>[^\d.,]*)(?P<number>[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)(?P<after>\D*)")
_CURRENCY_CODE = re.compile(r"[A-Za-z]{3}|[A-Z]{1,2}\$|[kK]r\.?|Fr\.?|zł")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def read_prices(path: str | os.PathLike[str]) -> pd.DataFrame:
    """The columns feature and cost, and assay and setup if the file has them. An empty amount is NaN."""
    path = os.fspath(path)
    rows, separator = _rows(path)
    start = next((i for i, row in enumerate(rows) if {"feature", "cost"} <= set(price_columns(row))), None)
    if start is None:
        found = f"it begins with {few(rows[0], 5)}" if rows else "it is empty"
        raise InputError(f"{path} needs a header with the columns feature and cost; {found}.")
    header = rows[start]
    body = [row for row in rows[start + 1 :] if fold(next(filter(None, row))) not in TOTALS]
    for row in body:
        if any(row[len(header) :]):
            raise InputError(
                f"{path} has more cells than its header in the row of {row[0]!r}. If a price has a comma, "
                "put it in quotes."
            )
    cells = pd.DataFrame(body).reindex(columns=range(len(header))).fillna("")
    columns = {role: cells[place].to_numpy(object) for role, place in price_columns(header).items()}
    return pd.DataFrame(columns | amounts_in(columns, path, separator))


def read_names(path: str | os.PathLike[str]) -> list[str]:
    """One feature a line, under a header or none."""
    path = os.fspath(path)
    rows = [row for row in _rows(path, separator="\t")[0] if not row[0].startswith("#")]
    names = [next(filter(None, row)).strip(",;").strip('"') for row in rows]
    if names and fold(names[0]).removesuffix("s") in GENE_ANNOTATIONS:
        del names[0]
    if not any(names):
        raise InputError(f"{path} lists no feature. Write one a line.")
    return list(filter(None, names))


def price_columns(header: Sequence[str]) -> dict[str, int]:
    """{feature, cost, assay or setup: its column}. An exact header beats a synonym."""
    folded = [fold(str(name)) for name in header]
    found = {}
    for role, pattern in _HEADERS.items():
        places = [place for place, name in enumerate(folded) if name == role]
        places = places or [place for place, name in enumerate(folded) if pattern.fullmatch(name)]
        if len(places) > 1:
            raise InputError(
                f"The price list has {few(header[place] for place in places)}. Call just one {role!r}."
            )
        if places:
            found[role] = places[0]
    return found


def amounts_in(columns: Mapping[str, np.ndarray], source: str, separator: str = ",") -> dict[str, np.ndarray]:
    """The columns cost and setup as numbers. Text must have one currency and one decimal mark."""
    given = {name: columns[name] for name in ("cost", "setup") if name in columns}
    if all(cells.dtype.kind in "iuf" for cells in given.values()):
        return {name: cells.astype(float) for name, cells in given.items()}
    cells = pd.DataFrame({name: as_text(cells) for name, cells in given.items()})
    distinct = pd.unique(cells.to_numpy().ravel())
    parts = {cell: _parts(cell, source) for cell in distinct[~is_missing(distinct)]}
    currencies = sorted({currency for _, _, currency in parts.values()} - {""})
    if len(currencies) > 1:
        raise InputError(f"{source} has prices in {few(currencies)}. Give them all in one currency.")
    mark = _decimal_mark([digits for _, digits, _ in parts.values()], source, separator)
    amounts = {}
    for cell, (sign, digits, _) in parts.items():
        whole, _, fraction = digits.partition(mark)
        if _THOUSANDS.fullmatch(whole):
            whole = re.sub("[.,]", "", whole)
        try:
            amounts[cell] = sign * float(f"{whole}.{fraction}" if fraction else whole)
        except ValueError as error:
            raise InputError(f"{source} has {cell!r} among prices with {mark!r} for decimals.") from error
    return {name: cells[name].map(amounts).to_numpy(float) for name in given}


def _parts(cell: str, source: str) -> tuple[int, str, str]:
    """A price's sign, digits and currency. Accountants put a negative amount in brackets."""
    text = unicodedata.normalize("NFKC", cell)
    text = re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]|[.,]-$", "", text).replace("\N{MINUS SIGN}", "-")
    if found := _AMOUNT.fullmatch(text):
        around = found["before"] + found["after"]
        currency = re.sub(r"[-+()]", "", around)
        # A sign that was saved in a Windows code page arrives as U+FFFD.
        is_sign = len(currency) == 1 and (unicodedata.category(currency) == "Sc" or currency == "\ufffd")
        if is_sign or not currency or _CURRENCY_CODE.fullmatch(currency):
            return -1 if {"-", "("} & set(around) else 1, found["number"], currency.upper()
    raise InputError(f"{source} has {cell!r} where a price belongs. Write a number, such as 12.50.")


def _decimal_mark(numbers: list[str], source: str, separator: str) -> str:
    """The decimal mark that most of the prices use. A price such as 1,200 does not show it."""
    marks = [re.findall("[.,]", number) for number in numbers if not _THOUSANDS.fullmatch(number)]
    last = [found[-1] for found in marks if found]
    if last:
        return max(".,", key=last.count)
    for number in filter(_THOUSANDS.fullmatch, numbers):
        if "," in number or separator == ";":
            raise InputError(
                f"{source} has the price {number!r}, where the mark may stand for decimals or for thousands. "
                "Write the prices without thousands marks, or with two decimals."
            )
    return "."


def _rows(path: str, separator: str = "") -> tuple[list[list[str]], str]:
    """The cells of each row that is not blank, and what separates them."""
    if file_ending(path) in WORKBOOKS:
        table = read_table(path, ReadOptions(), is_sample_sheet=True)
        columns = np.array([table.text(column) for column in range(len(table.names))], str)
        return [table.names, *filter(any, columns.T.tolist())], ""
    with explaining(path, "list"), Source(path) as whole:
        if "\0" in whole.first_line:
            raise InputError(f"{path} is binary or UTF-16, not UTF-8 text. Save it as 'CSV UTF-8'.")
        source = whole.part(separator=separator)
        separator = source.separator
        return list(source.rows(is_strict=False)), separator
