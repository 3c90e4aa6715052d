"""Finding the table that holds the target, and reading the target's cells."""

import numpy as np
import pandas as pd

from kofn.data.misspellings import near_names, no_such_column, spelt_one_way
from kofn.data.names import ORIGINS
from kofn.data.options import ReadOptions
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.targets.survival import holds_follow_ups

_MOST_CLASSES_SHOWN = 12


def holding(table: Table, target: str | None) -> Table | None:
    """The table, turned so that `target` is a column, if it has one."""
    return next((way for way in table.orientations() if target and way.field(target) is not None), None)


def lists_only_labels(table: Table, options: ReadOptions) -> bool:
    """Whether every column is text, ids or a named one, as in a sample sheet given among the data files."""
    numeric = np.flatnonzero(2 * table.word_counts < len(table.rows)).tolist()
    named = options.named | ORIGINS
    return all(column in table.id_ranks or table.folded[column] in named for column in numeric)


def no_target(target: str | None, tables: list[Table], hint: str) -> InputError:
    """Offers the names along that side of each table which has a near one, or else looks least like ids."""

    def unlikeliness(way: Table) -> tuple[bool, bool, float]:
        repeats = 2 * len(set(way.names)) <= len(way.names)
        digits = np.mean([sum(map(str.isdigit, name)) for name in way.names[:8]] or 0)
        return repeats, not near_names(target, way.names), float(digits)

    return no_such_column(target, [min(table.orientations(), key=unlikeliness) for table in tables], hint)


def as_labels(cells: np.ndarray, ids: pd.Index, target: str) -> pd.Series:
    """Numbers if every label is one, or else text."""
    labels = pd.Series(cells.tolist(), ids, name=target)
    codes, distinct = pd.factorize(labels)
    parsed = pd.to_numeric(distinct.str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True), errors="coerce")
    numbers = pd.Series(parsed[codes], ids, name=target)
    if numbers.notna().all():
        return numbers
    if numbers.notna().mean() >= 0.9 and numbers.nunique() > _MOST_CLASSES_SHOWN:
        sample = numbers.isna().idxmax()
        raise InputError(
            f"The target {target!r} is numeric, but is {labels[sample]!r} for the sample {sample!r}."
        )
    return spelt_one_way(labels)


def describe_classes(y: pd.Series) -> str:
    if holds_follow_ups(y):
        return f"Events in {y.name!r}: {sum(each.event for each in y):,} of {len(y):,} samples."
    sizes = y.value_counts()
    if y.dtype.kind in "iuf" and len(sizes) > _MOST_CLASSES_SHOWN:
        return f"{y.name} has {len(sizes):,} distinct values, from {y.min():g} to {y.max():g}."
    shown = ", ".join(f"{name} {size:,}" for name, size in sizes.iloc[:_MOST_CLASSES_SHOWN].items())
    rest = f" and {len(sizes) - _MOST_CLASSES_SHOWN:,} more" if len(sizes) > _MOST_CLASSES_SHOWN else ""
    return f"Classes in {y.name!r}: {shown}{rest}."
