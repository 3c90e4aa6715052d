"""Finding the table that holds the target, and reading the target's cells."""

from typing import Literal

import numpy as np
import pandas as pd

from kofn.dataset.names import ORIGINS, as_text, fold, spelt_one_way
from kofn.errors import InputError
from kofn.io.misspellings import near_names, no_such_column
from kofn.io.options import ReadOptions
from kofn.io.table import Table, has_fractions
from kofn.matrices.frames import stored
from kofn.targets.classes.target import place_of
from kofn.targets.survival.target import holds_follow_ups
from kofn.targets.target import Label

# What a file shows of its labels: that they are categories, that commas are decimal marks, or neither.
LabelStyle = Literal["categories", "decimal commas", "plain"]

_MOST_CLASSES_SHOWN = 12
_SAMPLES_TO_A_CLASS = 3
_COLUMNS_LOOKED_AT = 200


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


def label_style(table: Table, name: str, options: ReadOptions) -> LabelStyle:
    if fold(name) in map(fold, table.categorical):
        return "categories"
    others = np.flatnonzero(np.array(table.folded) != fold(name))[:_COLUMNS_LOOKED_AT]
    is_shown = table.decimal == "," and has_fractions(stored(table.values[:, others]))
    return "decimal commas" if is_shown or options.decimal == "," else "plain"


def as_labels(cells: np.ndarray, ids: pd.Index, target: str, style: LabelStyle = "plain") -> pd.Series:
    """Text, unless the labels are known to be numbers."""
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object))
    labels = pd.Series(cells.tolist(), ids, name=target)
    parsed = pd.to_numeric(distinct.str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True), errors="coerce")
    numbers = pd.Series(parsed[codes], ids, name=target)
    if numbers.notna().all():
        is_repeating = len(cells) >= _SAMPLES_TO_A_CLASS * len(distinct)
        is_padded = distinct.str.match(r"0\d").any() and (
            is_repeating or len(distinct) <= _MOST_CLASSES_SHOWN
        )
        return labels if is_padded or (is_repeating and _are_codes(distinct, parsed, style)) else numbers
    if numbers.notna().mean() >= 0.9 and numbers.nunique() > _MOST_CLASSES_SHOWN:
        sample = numbers.isna().idxmax()
        raise InputError(
            f"The target {target!r} is numeric, but is {labels[sample]!r} for the sample {sample!r}."
        )
    return spelt_one_way(labels)


def _are_codes(labels: pd.Index, numbers: pd.Index, style: LabelStyle) -> bool:
    """Whether labels that repeat as classes do would lose something as numbers, as 4,1 and 1.10 do."""
    return bool(
        labels.str.replace(r"\.0+$", "", regex=True).nunique() > numbers.nunique()
        or (style != "decimal commas" and labels.str.contains(",").any())
        or (style == "categories" and has_fractions(numbers.to_numpy()))
    )


def in_order(y: pd.Series, order: list[str]) -> tuple[Label, ...]:
    """The levels that `order` lists, each as `y` spells it if it occurs there."""
    labels = y.unique().tolist()
    spellings: list[Label] = as_text(labels).tolist()
    places = [place_of(level, spellings) for level in order]
    return tuple(labels[place] if place >= 0 else level for level, place in zip(order, places, strict=True))


def describe_classes(y: pd.Series) -> str:
    if holds_follow_ups(y):
        return f"Events in {y.name!r}: {sum(each.event for each in y):,} of {len(y):,} samples."
    sizes = y.value_counts()
    if y.dtype.kind in "iuf" and len(sizes) > _MOST_CLASSES_SHOWN:
        return f"{y.name} has {len(sizes):,} distinct values, from {y.min():g} to {y.max():g}."
    shown = ", ".join(f"{name} {size:,}" for name, size in sizes.iloc[:_MOST_CLASSES_SHOWN].items())
    rest = f" and {len(sizes) - _MOST_CLASSES_SHOWN:,} more" if len(sizes) > _MOST_CLASSES_SHOWN else ""
    return f"Classes in {y.name!r}: {shown}{rest}."
