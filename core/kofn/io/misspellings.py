"""The error for a column name that is not found."""

import difflib
from collections.abc import Iterable

import numpy as np

from kofn.dataset.names import fold
from kofn.errors import InputError
from kofn.io.table import Table
from kofn.runtime.wording import few, option


def near_names(wanted: str | None, known: Iterable[str]) -> list[str]:
    """Stricter than for options, since among thousands of genes something is always a little alike."""
    if not wanted:
        return []
    by_folded, wanted = {fold(name): name for name in known}, fold(wanted)
    near = difflib.get_close_matches(wanted, by_folded, cutoff=0.8)
    return [
        by_folded[name] for name in near or [name for name in by_folded if f" {wanted} " in f" {name} "][:3]
    ]


def no_such_column(name: str | None, tables: list[Table], hint: str = "") -> InputError:
    """No `name` stands for a target that was not given."""
    known: list[str] = []
    for table in tables:  # Text first, where a label most likely is.
        order = np.argsort(table.word_counts == 0, kind="stable")
        known += [*table.sample_facts, *filter(None, (table.names[column] for column in order))]
    paths = " or ".join(dict.fromkeys(table.path for table in tables))
    fault = (
        f"There is no column {name!r} in {paths}."
        if name
        else f"Name the column of labels with {option('target')}."
    )
    if near := near_names(name, known):
        return InputError(f"{fault} Did you mean {' or '.join(map(repr, near))}?")
    others = tables[0].other_sheets
    sheets = f" {option('sheet')} chooses another sheet: {few(others, 5)}." if others else ""
    return InputError(f"{fault} The columns are {few(dict.fromkeys(known), 8)}.{sheets}{hint}")
