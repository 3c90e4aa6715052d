"""From a table with its samples in rows to its features: what counts as one, and what is set aside."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.genes import split_gencode, told_apart
from kofn.dataset.names import (
    ORIGINS,
    READ_TALLIES,
    TOTALS,
    UNNAMED_RANK,
    are_misspelt_numbers,
    fold,
    folded_id_rank,
    is_missing,
)
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.table import WRITE_A_NUMBER, Table, has_fractions
from kofn.matrices.frames import cut, is_not_measured, stored, total
from kofn.preprocess.detection import dip_below_zero
from kofn.runtime.wording import counted, few, option

_MOST_CLASSES = 10
_TALLIES = "as summary rows, not genes"
_TOTAL = "as the sum of the others"
_PREFIX = re.compile(r"([A-Za-z_]+):.")


@dataclass
class Block:
    """One file's features, for the joined samples.

    Attributes:
        name: The modality's name.
        values: Samples x `names`; an array or a sparse matrix.
        categories: {name: each sample's category}, for the columns that the user called categorical.
        facts: What the file says about each of `names`.
        described: The table's columns that were set aside because they describe the samples.
        prefix: What stands before each name in the joined table.
    """

    name: str
    path: str
    names: list[str]
    values: Any
    categories: dict[str, np.ndarray]
    facts: pd.DataFrame
    described: list[int]
    bins: int | None = None
    prefix: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def modalities(self) -> list[str]:
        """Each numeric feature's. Files that were merged earlier show theirs as in "rna:TP53"."""
        found = [_PREFIX.match(name) for name in self.names]
        if not self.prefix and 2 * sum(map(bool, found)) > len(found):
            return [prefix[1] if prefix else self.name for prefix in found]
        return [self.name] * len(self.names)


def take_features(
    table: Table,
    name: str,
    rows: np.ndarray,
    ids: Any,
    options: ReadOptions,
    *,
    key_column: int | None,
    role_columns: Collection[int | None] = (),
    numeric: Collection[str] = (),
) -> Block:
    """The features of these `rows`, whose samples are `ids`. Columns named in `numeric` cannot be text."""
    categories = take_categories(table, rows, options)
    taken = {key_column, *role_columns, *(table.find(name) for name in options.categorical)}
    aside = _not_measurements(table, rows, options, taken, numeric)
    is_feature = np.ones(len(table.names), bool)
    for found in [[column for column in taken if column is not None], *aside.values()]:
        is_feature[found] = False

    words = table.words[is_feature[table.words["column"].to_numpy()] & table.words["row"].isin(rows)]
    text = [column for column in _text_columns(table, rows, words) if table.names[column] not in numeric]
    row_ids = np.empty(table.values.shape[0], object)
    row_ids[rows] = ids
    refuse_words(table, words[~words["column"].isin(text)], row_ids)
    is_feature[text] = False
    aside[f"as text ({option('categorical')} makes one a feature)"] = text
    described = sorted(
        column for reason, found in aside.items() if reason not in (_TALLIES, _TOTAL) for column in found
    )

    columns = np.flatnonzero(is_feature)
    unnamed = "row" if table.samples_in == "columns" else "column"
    facts = pd.DataFrame(
        {fact: cells[columns] for fact, cells in table.feature_facts.items()}, range(len(columns))
    )
    names = [table.names[column] or f"{unnamed} {column + 1}" for column in columns.tolist()]
    names, facts = told_apart(*split_gencode(names, facts))
    is_named = np.array([bool(table.names[column]) for column in columns.tolist()], bool)
    if is_named.any():
        facts["ambiguous"] |= ~is_named
    notes = [
        f"Set aside {reason}: {few(listed, 5)}."
        for reason, found in aside.items()
        if (listed := [table.names[column] for column in found if table.names[column]])
    ]
    notes += _notes_on_repeats(names, facts)
    facts["measurement"] = table.measurement
    values = cut(table.values, rows, columns)
    if table.measurement and isinstance(values, np.ndarray):
        notes += _notes_on_unmeasured(values, ids, names)
    is_from_htseq = table.samples_in == "columns" and len(aside.get(_TALLIES, ())) > 1
    if is_from_htseq and not table.measurement and not has_fractions(stored(values)):
        facts["measurement"] = "counts"
    is_unstated = (
        not table.measurement and options.measurement in (None, "abundances") and options.counts == "auto"
    )
    if is_unstated and isinstance(values, np.ndarray) and values.size and dip_below_zero(values):
        notes.append("Some amounts are slightly below zero, and are read as 0.")
        values[values < 0] = 0
        facts["measurement"] = "abundances"
    if "symbol" in facts:
        is_probe = facts["symbol"].duplicated(keep=False) & (facts["symbol"] != "")
        if is_probe.any():  # `locate` chooses among a gene's probes by their means.
            facts["mean"] = np.where(is_probe, total(values, axis=0) / len(rows), np.nan)
    return Block(name, table.path, names, values, categories, facts, described, table.bins, notes=notes)


def _notes_on_unmeasured(values: np.ndarray, ids: Any, names: list[str]) -> list[str]:
    rows, columns = np.nonzero(is_not_measured(values))
    if not len(rows):
        return []
    examples = ", ".join(
        f"{names[column]} in {ids[row]}" for row, column in zip(rows[:3], columns, strict=False)
    )
    return [f"Not measured, so treated as missing: {counted(len(rows), 'value')}, such as {examples}."]


def _notes_on_repeats(names: list[str], facts: pd.DataFrame) -> list[str]:
    notes, listed = [], np.array(names, object)
    if "shared_name" in facts and len(told := listed[(facts["shared_name"] != "") & ~facts["ambiguous"]]):
        notes.append(f"Added ids to the repeated names: {few(told)}.")
    if len(ambiguous := listed[facts["ambiguous"]]):
        notes.append(
            f"Numbered the repeated or missing names; other files cannot match these: {few(ambiguous, 5)}."
        )
    return notes


def take_categories(table: Table, rows: np.ndarray, options: ReadOptions) -> dict[str, np.ndarray]:
    found = {name: cells[rows] for name in options.categorical if (cells := table.field(name)) is not None}
    return {name: np.where(is_missing(cells), np.array(None), cells) for name, cells in found.items()}


def _not_measurements(
    table: Table, rows: np.ndarray, options: ReadOptions, taken: set[int | None], numeric: Collection[str]
) -> dict[str, list[int]]:
    """{reason: columns} for those whose header rules them out."""
    ignored, roles = set(map(fold, options.ignore)), set(map(fold, options.roles))
    aside: dict[str, list[int]] = {}
    for column, (name, folded) in enumerate(zip(table.names, table.folded, strict=True)):
        if column in taken or name in numeric:
            continue
        rank = folded_id_rank(folded)
        if folded in ignored:
            reason = "as asked"
        elif folded in roles and _repeats_role(table, rows, column):
            reason = "as the label, group or batch"
        elif folded in ORIGINS:
            reason = f"as sites or batches (see {option('group')} and {option('batch')})"
        elif READ_TALLIES.fullmatch(name):
            reason = _TALLIES
        elif folded in TOTALS and (table.measurement or _is_total(table, rows, column)):
            reason = _TOTAL
        elif rank is not None and _holds_ids(table, rows, column, rank):
            reason = "as ids"
        else:
            continue
        aside.setdefault(reason, []).append(column)
    return aside


def _repeats_role(table: Table, rows: np.ndarray, column: int) -> bool:
    """A gene may share its name with a label, as PGR does. It then has another case, and many values."""
    return len(set(table.text(column)[rows])) <= _MOST_CLASSES or not table.names[column].isupper()


def _is_total(table: Table, rows: np.ndarray, column: int) -> bool:
    """Nearly, since a spreadsheet's total is rounded, and may leave out a few features or samples."""
    own = table.numbers(column)[rows]
    others = total(table.values, axis=1)[rows] - own
    return bool(2 * np.isclose(own, others, rtol=0.05).sum() >= np.count_nonzero(~np.isnan(own)))


def _holds_ids(table: Table, rows: np.ndarray, column: int, rank: int) -> bool:
    if rank < UNNAMED_RANK:
        return True
    numbers = table.numbers(column)[rows]
    numbers = numbers[~np.isnan(numbers)]
    is_count = not has_fractions(numbers) and len(np.unique(numbers)) == len(numbers)
    return not len(numbers) or (table.samples_in == "rows" and is_count)


def _text_columns(table: Table, rows: np.ndarray, words: pd.DataFrame) -> list[int]:
    """The columns in which at least half of the filled cells are words, and no misspelt numbers."""
    text = []
    for column, cells in words.groupby("column")["text"]:
        n_numbers = np.count_nonzero(~np.isnan(table.values[rows, column]))
        if len(cells) >= n_numbers and not are_misspelt_numbers(cells.iloc[:100].tolist()):
            text.append(int(column))
    return text


def refuse_words(table: Table, words: pd.DataFrame, row_ids: np.ndarray) -> None:
    if not len(words):
        return
    row, column, text = words.iloc[0][["row", "column", "text"]]
    sample = (
        f"the sample {row_ids[row]!r}"
        if isinstance(row_ids[row], str)
        else f"row {row + 1:,} below the header"
    )
    more = f" ({counted(len(words), 'cell')} in all)" if len(words) > 1 else ""
    raise InputError(
        f"{table.path}: cannot read {text[:60]!r} as a number, in {table.names[column]!r} for "
        f"{sample}{more}. {WRITE_A_NUMBER}. If the feature holds no numbers, name it in "
        f"{option('categorical')} or {option('ignore')}."
    )
