"""Finding, for each sample of one table, its row in another, and so which way that table lies."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kofn.data.join.keys import Key, own_key, possible_keys, refuse_repeats
from kofn.data.join.samples import pairings
from kofn.data.names import fold, id_rank
from kofn.data.options import ReadOptions
from kofn.data.table import Table
from kofn.errors import InputError
from kofn.runtime.wording import few, option


@dataclass(frozen=True)
class Match:
    """A table with its samples in rows, joined to an anchor: the table that lists the samples.

    Attributes:
        key, anchor_key: The ids on each side; None where there are none.
        positions: For each of the anchor's samples, its place among `table.rows`, or -1.
        how: What the account says about the join.
    """

    table: Table
    key: Key | None
    anchor_key: Key | None
    positions: np.ndarray
    how: str = ""

    @property
    def count(self) -> int:
        return len(np.unique(self.positions[self.positions >= 0]))

    def field(self, name: str) -> np.ndarray | None:
        """A column of the table, for each of the anchor's samples."""
        cells = self.table.field(name)
        return None if cells is None else self.spread(cells)

    def spread(self, cells: np.ndarray) -> np.ndarray:
        """From a cell for each of the table's rows to one for each of the anchor's samples."""
        return np.append(cells[self.table.rows], "")[self.positions]


def match_itself(table: Table, options: ReadOptions) -> Match:
    if key := own_key(table, options):
        refuse_repeats(table, key)
    how = f"ids in {key.name!r}" if key and key.name and key.column is not None else ""
    return Match(table, key, key, np.arange(len(table.rows)), how)


def match_by_position(table: Table, anchor: Table, options: ReadOptions) -> Match:
    ways = table.orientations()
    fitting = [way for way in ways if len(way.rows) == len(anchor.rows)]
    if not fitting:
        sizes = " or ".join(f"{len(way.rows):,} samples in {way.samples_in}" for way in ways)
        raise InputError(
            f"{anchor.path} has no ids and {len(anchor.rows):,} samples; {table.path} has {sizes}."
        )
    if len(fitting) > 1:
        raise _either_way(table)
    own = match_itself(fitting[0], options)
    return Match(
        own.table,
        own.key,
        None,
        own.positions,
        f"joined by position, as {os.path.basename(anchor.path)} has no ids",
    )


def match_by_id(table: Table, anchor: Table, options: ReadOptions) -> Match:
    anchor_keys, ways = possible_keys(anchor, options), table.orientations()
    if not anchor_keys and not own_key(ways[0], options):
        return match_by_position(ways[0], anchor, options)
    best = []
    for way in ways:
        keys = possible_keys(way, options)
        # Dates or remarks may coincide too, so one side must look like ids.
        pairs = [
            (a, b) for a in keys for b in anchor_keys if _is_likely(a, keys) or _is_likely(b, anchor_keys)
        ]
        if matches := [match for pair in pairs for match in _joins(way, *pair)]:
            best.append(max(matches, key=_merit))
    if not best:
        raise _nothing_in_common(ways, anchor, anchor_keys, options)
    best.sort(key=lambda match: -match.count)
    if len(best) > 1 and 2 * best[1].count > best[0].count:
        raise _either_way(table)
    match = best[0]
    assert match.key
    assert match.anchor_key
    refuse_repeats(match.table, match.key)
    if match.key.column is not None and match.key.name in set(match.anchor_key.ids) - {""}:
        raise InputError(
            f"{table.path} has no header: its first line starts with the sample {match.key.name!r}."
        )
    # A patient may stand in several rows if another column tells them apart, as that of slides does.
    if not match.anchor_key.is_of_patients or all(len(set(k.ids)) < len(k.ids) for k in anchor_keys):
        refuse_repeats(anchor, match.anchor_key)
    return match


def _is_likely(key: Key, keys: list[Key]) -> bool:
    return key is keys[0] or id_rank(key.name) is not None


def _merit(match: Match) -> int:
    """Columns of one name are meant to be joined, even if other numbers coincide a little more often."""
    assert match.key
    assert match.anchor_key
    return match.count * (2 if fold(match.key.name) == fold(match.anchor_key.name) else 1)


def _joins(table: Table, key: Key, anchor_key: Key) -> Iterator[Match]:
    for positions, how in pairings(key.ids, anchor_key.ids):
        yield Match(
            table, key, anchor_key, positions, f"joined by {anchor_key.name or 'the first column'}{how}"
        )


def _either_way(table: Table) -> InputError:
    return InputError(
        f"The samples of {table.path} could be its rows or its columns. Give "
        f"{option('samples_in', 'rows')} or {option('samples_in', 'columns')}."
    )


def _nothing_in_common(
    ways: list[Table], anchor: Table, anchor_keys: list[Key], options: ReadOptions
) -> InputError:
    def shown(table: Table, keys: list[Key]) -> list[str]:
        return [
            f"{few(key.ids)} in {'its header' if table.samples_in == 'columns' else repr(key.name)}"
            for key in keys[:2]
        ]

    ours = [text for way in ways for text in shown(way, possible_keys(way, options)[:1])]
    return InputError(
        f"{ways[0].path} and {anchor.path} have no sample id in common. The first has "
        f"{', and '.join(ours) or 'no ids'}. The second has "
        f"{', and '.join(shown(anchor, anchor_keys)) or 'no ids'}."
    )
