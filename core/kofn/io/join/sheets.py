"""Joining sample sheets, and gathering from every file the columns that describe the samples.

A sheet may describe patients, or be tied to the samples only through another sheet.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.dataset.names import fold, is_missing
from kofn.dataset.sample_ids import barcode_length
from kofn.io.features import Block
from kofn.io.join.keys import own_key, refuse_repeats
from kofn.io.join.tables import Match, best_match, checked, match_by_id, match_itself, nothing_in_common
from kofn.io.labels import holding
from kofn.io.options import ReadOptions
from kofn.io.table import MOST_FACTS, Table


def first_match(data: Table, labels: Table, sheets: list[Table], options: ReadOptions) -> tuple[Match, Table]:
    """The first data file, joined to the table that lists its samples, and that table.

    It is `labels`, unless those are by patient. Then it is the data file, if that names each sample's
    patient, or else the one of the other `sheets` which does. It is also the data file if several sheets
    share out the labels.
    """
    direct = best_match(data, labels, options)
    if direct and direct.key:
        if direct.key.is_distinct and any(holding(each, options.target) for each in sheets):
            return Match(direct.table, direct.key, direct.key, np.arange(len(direct.key.ids))), direct.table
        if not direct.key.is_distinct and direct.anchor_key and direct.anchor_key.is_distinct:
            own = own_key(direct.table, options)
            if own and own.is_distinct and not own.may_number_rows:
                return match_itself(direct.table, options), direct.table
    # A barcode tells tumours from normal tissue, which a sheet would give its patient's label.
    if not (
        direct and direct.key and (direct.count == len(direct.key.ids) or barcode_length(direct.key.ids))
    ):
        for sheet in (way for each in sheets for way in each.orientations()):
            through, onward = best_match(data, sheet, options), best_match(labels, sheet, options)
            n_linked = np.sum((through.positions >= 0) & (onward.positions >= 0)) if through and onward else 0
            if n_linked > (direct.count if direct else 0):
                return checked(through, data, sheet, options), sheet
    return (checked(direct, data, labels, options) if direct else match_by_id(data, labels, options)), labels


def sheet_matches(
    sheets: list[Table], anchor: Table, joined: list[Match], options: ReadOptions
) -> list[Match]:
    """Each sheet's row for the anchor's samples: through whichever table ties it to most of them."""
    links = [*joined, Match(anchor, None, None, np.arange(len(anchor.rows)))]
    links = list({id(link.table): link for link in links}.values())
    is_used = np.all([match.positions >= 0 for match in joined], axis=0)
    matches: dict[int, Match] = {}
    while waiting := [place for place in range(len(sheets)) if place not in matches]:
        for place in waiting:
            found = [
                replace(match, positions=np.append(match.positions, -1)[link.positions])
                for link in links
                if (match := best_match(sheets[place], link.table, options))
            ]
            if found:
                matches[place] = max(
                    found, key=lambda m: ((m.positions[is_used] >= 0).sum(), m.keys[0].is_distinct)
                )
                _refuse_doubt(matches[place], options)
                links.append(matches[place])
        if not matches.keys() & waiting:
            raise nothing_in_common(sheets[waiting[0]], anchor, options)
    return [matches[place] for place in range(len(sheets))]


def _refuse_doubt(match: Match, options: ReadOptions) -> None:
    """A patient may have several rows, as in GDC's clinical file, if they agree on what is used."""
    table, key = match.table, match.keys[0]
    used = [
        cells[table.rows]
        for name in (*options.roles, *options.categorical)
        if (cells := table.field(name)) is not None
    ]
    rows = pd.DataFrame(dict(enumerate([key.ids, *used])))
    refuse_repeats(
        table, replace(key, ids=rows.drop_duplicates()[0].to_numpy()) if key.is_of_patients else key
    )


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
