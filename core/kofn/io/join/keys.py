"""Which of a table's columns can be sample ids."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kofn.dataset.names import PATIENT_RANK, ROW_NUMBERS, UNNAMED_RANK, fold, id_rank, is_row_counter
from kofn.errors import InputError
from kofn.io.options import ReadOptions
from kofn.io.table import Table, has_fractions
from kofn.runtime.wording import few, option

_MOST_TEXT_KEYS = 50
_FEWEST_COUNTED_ROWS = 20


@dataclass(frozen=True)
class Key:
    """Possible ids: one for each of the table's samples, and the column that they are in, if any."""

    name: str
    ids: np.ndarray
    column: int | None = None

    @property
    def is_of_patients(self) -> bool:
        return id_rank(self.name) == PATIENT_RANK

    @cached_property
    def may_number_rows(self) -> bool:
        """Whole numbers under no header that promises ids. Sorting or filtering leaves such row numbers."""
        is_promised = id_rank(self.name) is not None and not ROW_NUMBERS.fullmatch(fold(self.name))
        are_whole = [name.removesuffix(".0").isdecimal() for name in self.ids[:100]]
        return self.column is not None and not is_promised and 2 * sum(are_whole) > len(are_whole)

    @cached_property
    def is_distinct(self) -> bool:
        return pd.Index(self.ids[self.ids != ""]).is_unique


def own_key(table: Table, options: ReadOptions) -> Key | None:
    """The ids by the table's own evidence: its format, a header such as "sample", or a column of names."""
    if options.id_column and (cells := table.field(options.id_column)) is not None:
        return Key(options.id_column, cells[table.rows], table.find(options.id_column))
    if table.index is not None:
        return Key("sample", table.index[table.rows])
    if not table.names:
        return next(
            iter(sorted(_fact_keys(table, is_named=True), key=lambda key: id_rank(key.name) or 0)), None
        )
    # Beside a group called Id, a column ID may still hold the samples' own.
    named = options.named - {
        table.folded[c] for c in table.id_ranks if table.names[c] not in options.roles and _is_sure(table, c)
    }
    free = [column for column, name in enumerate(table.folded) if name not in named]
    ranked = sorted((table.id_ranks[column], column) for column in table.id_ranks.keys() & free)
    if ranked and ranked[0][0] <= PATIENT_RANK:
        return _key(table, ranked[0][1])
    first = [column for column in free[:2] if 2 * table.word_counts[column] > len(table.rows) and column < 2]
    first = (
        first
        if ranked and ranked[0] == (UNNAMED_RANK, 0) and is_row_counter(table.text(0))
        else [c for c in first if not c]
    )
    for column in first + [column for _, column in ranked]:
        key = _key(table, column)
        is_measured = has_fractions(table.numbers(column)) and not table.word_counts[column]
        if len(set(key.ids)) > (0.9 if column else 0.5) * len(key.ids) and not is_measured:
            return key
    if free[:1] == [0] and len(table.rows) >= _FEWEST_COUNTED_ROWS and (np.diff(table.numbers(0)) == 1).all():
        return _key(table, 0)
    return None


def possible_keys(table: Table, options: ReadOptions) -> list[Key]:
    """Every column by which the table might be joined to another, its own key first."""
    own = own_key(table, options)
    if own and options.id_column == own.name:
        return [own]
    others = _fact_keys(table)
    if table.index is None:
        named = options.named
        columns = {0, *table.id_ranks, *table.text_columns[:_MOST_TEXT_KEYS]} if table.names else set()
        columns |= {column for column in table.typed_columns if table.folded[column] in named}
        others += [_key(table, column) for column in sorted(columns)]
    keys = [own] if own else []
    for key in others:
        rank, distinct = id_rank(key.name), len(set(key.ids))
        is_text = not re.fullmatch(r"[-+\d.,eE]*", key.ids[0])
        is_plausible = (
            2 * distinct > len(key.ids) if is_text else distinct == len(key.ids) and key.ids[0].isdigit()
        )
        is_new = not own or (key.name, key.column) != (own.name, own.column) or table.index is not None
        is_named = rank is not None and rank < UNNAMED_RANK
        if is_new and fold(key.name) != fold(options.target or "\0") and (is_named or is_plausible):
            keys.append(key)
    # Two files that were both saved with their row numbers must not be joined by them.
    if any(key.is_distinct and not key.may_number_rows for key in keys):
        keys = [key for key in keys if not _numbers_rows(key)]
    return [key for key in keys if id_rank(key.name) != UNNAMED_RANK or not is_row_counter(key.ids)] or keys


def _numbers_rows(key: Key) -> bool:
    """Under the header that pandas or R gives row numbers, and starting as low as those do."""
    is_unnamed = key.may_number_rows and (ROW_NUMBERS.fullmatch(fold(key.name)) or key.name == "X")
    return bool(is_unnamed and np.nanmin(pd.to_numeric(key.ids, errors="coerce")) <= len(key.ids))


def _fact_keys(table: Table, is_named: bool = False) -> list[Key]:
    facts = [name for name in table.sample_facts if not is_named or id_rank(name) is not None]
    return [Key(name, table.sample_facts[name][table.rows]) for name in facts]


def _is_sure(table: Table, column: int) -> bool:
    return table.id_ranks[column] < PATIENT_RANK and _key(table, column).is_distinct


def _key(table: Table, column: int) -> Key:
    return Key(table.names[column], table.text(column)[table.rows], column)


def refuse_repeats(table: Table, key: Key) -> None:
    if not key.is_distinct:
        ids = pd.Index(key.ids[key.ids != ""])
        hint = f" If samples share a patient, label each sample and give {option('group', key.name)}."
        where = "its header" if table.samples_in == "columns" else f"the column {key.name!r}"
        raise InputError(
            f"{table.path} repeats the sample ids {few(ids[ids.duplicated()].unique())} in {where}. Keep "
            f"one of each, or name the column of ids with {option('id_column')}."
            + (hint if key.is_of_patients else "")
        )
