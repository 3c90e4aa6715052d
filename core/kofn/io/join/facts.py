"""Gathering, from every file, the columns that describe the samples."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from kofn.dataset.names import fold, is_missing
from kofn.io.features import Block
from kofn.io.join.tables import Match
from kofn.io.options import ReadOptions
from kofn.io.table import MOST_FACTS, Table


def sheet_columns(sheet: Table, blocks: list[Block]) -> list[int]:
    """All of a sample sheet's, unless it is a table of measurements that was given for its labels."""
    features = {name for block in blocks if block.path == sheet.path for name in block.names}
    columns = range(len(sheet.names)) if len(sheet.names) <= MOST_FACTS else sheet.text_columns[:MOST_FACTS]
    return [column for column in columns if sheet.names[column] not in features]


def sample_facts(
    described: Iterable[tuple[Match, Sequence[int]]], rows: np.ndarray, ids: pd.Index, options: ReadOptions
) -> pd.DataFrame:
    """Each table's own facts and these of its columns, for the anchor's `rows`, as text or None.

    Columns of one name that agree become one. A column that only repeats the ids is left out.
    """
    taken = {fold(name) for name in (*options.roles, *options.categorical, *options.ignore)}
    facts: dict[str, np.ndarray] = {}
    for match, columns in described:
        table, key = match.table, match.key
        is_sample_key = (
            key is not None and not key.is_of_patients and match.count == (match.positions >= 0).sum()
        )
        columns = [*columns, *([key.column] if key and key.column is not None else [])]
        columns = [c for c in dict.fromkeys(columns) if not (is_sample_key and key and c == key.column)]
        for name, every in [*table.sample_facts.items(), *((table.names[c], table.text(c)) for c in columns)]:
            cells = match.spread(every)[rows]
            if not name or fold(name) in taken or np.array_equal(cells, ids):
                continue
            cells = np.where(is_missing(cells), np.array(None), cells)
            known = facts.get(name, cells)
            if (pd.notna(known) & pd.notna(cells) & (known != cells)).any():
                name, known = f"{name} ({os.path.basename(table.path)})", cells
            facts[name] = np.where(pd.isna(known), cells, known)
    return pd.DataFrame(facts, ids, dtype=object)
