"""Finding, for each sample of one table, its row in another, and so which way that table lies."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kofn.dataset.names import PATIENT_RANK, UNNAMED_RANK, fold, id_rank
from kofn.dataset.sample_ids import affixed, pairings
from kofn.errors import InputError
from kofn.io.join.keys import Key, own_key, possible_keys, refuse_repeats
from kofn.io.options import ReadOptions
from kofn.io.table import Table
from kofn.runtime.wording import counted, few, option


@dataclass(frozen=True)
class Match:
    """A table with its samples in rows, joined to an anchor: the table that lists the samples.

    Attributes:
        key, anchor_key: The ids on each side; None where there are none.
        positions: For each of the anchor's samples, its place among `table.rows`, or -1.
        how: What the account says about the join.
        anchor: The table that `anchor_key` is in.
    """

    table: Table
    key: Key | None
    anchor_key: Key | None
    positions: np.ndarray
    how: str = ""
    anchor: Table | None = None

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.positions + 1)[1:]))

    @property
    def keys(self) -> list[Key]:
        return [key for key in (self.key, self.anchor_key) if key]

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
    """Join a data file, or say why it cannot be."""
    if not possible_keys(anchor, options) and not own_key(rows := table.orientations()[0], options):
        return match_by_position(rows, anchor, options)
    return checked(best_match(table, anchor, options), table, anchor, options)


def checked(match: Match | None, table: Table, anchor: Table, options: ReadOptions) -> Match:
    if match is None:
        raise nothing_in_common(table, anchor, options)
    assert match.key
    assert match.anchor_key
    refuse_repeats(match.table, match.key)
    if match.key.column is not None and match.key.name in set(match.anchor_key.ids) - {""}:
        raise InputError(
            f"{table.path} has no header: its first line starts with the sample {match.key.name!r}."
        )
    if not match.anchor_key.is_of_patients:  # A patient may stand in several rows, as one for each slide.
        refuse_repeats(anchor, match.anchor_key)
    return match


def best_match(table: Table, anchor: Table, options: ReadOptions) -> Match | None:
    """By the pair of keys that shares most ids, in the orientation that does. Ids may still be repeated."""
    anchor_keys = possible_keys(anchor, options)
    ways = [(way, possible_keys(way, options)) for way in table.orientations()]
    for pair_up in (pairings, affixed):
        best = []
        for way, keys in ways:
            matches = [
                Match(
                    way, key, other, positions, f"joined by {other.name or 'the first column'}{how}", anchor
                )
                for key, other in _key_pairs(way, keys, anchor, anchor_keys)
                for positions, how in pair_up(key.ids, other.ids)
            ]
            if matches:
                best.append(_settled(matches))
        best.sort(key=lambda match: -match.count)
        if len(best) > 1 and 2 * best[1].count > best[0].count:
            raise _either_way(table)
        if best:
            return best[0]
    return None


def _key_pairs(table: Table, keys: list[Key], anchor: Table, anchor_keys: list[Key]) -> list[tuple[Key, Key]]:
    """Dates or remarks may coincide too, so one side must look like ids."""
    pairs = [(a, b) for a in keys for b in anchor_keys if _is_likely(a, keys) or _is_likely(b, anchor_keys)]
    pairs += [(key, other) for other in anchor_keys[:1] for key in _namesake(other, table, keys)]
    pairs += [(key, other) for key in keys[:1] for other in _namesake(key, anchor, anchor_keys)]
    if all(any(_is_named(key) for key in side) for side in (keys, anchor_keys)):
        return [pair for pair in pairs if not all(key.may_number_rows for key in pair)]
    return pairs


def _namesake(key: Key, table: Table, keys: list[Key]) -> list[Key]:
    """The column of a key's name, however often its values repeat, as a donor's do among cells."""
    if not key.name or key.may_number_rows or any(fold(other.name) == fold(key.name) for other in keys):
        return []
    if key.name in table.sample_facts:
        return [Key(key.name, table.sample_facts[key.name][table.rows])]
    column = table.names.index(key.name) if table.names.count(key.name) == 1 else None
    return [] if column is None else [Key(key.name, table.text(column)[table.rows], column)]


def _is_likely(key: Key, keys: list[Key]) -> bool:
    """The table's own key, one that is called an id, or the first that could stand in for row numbers."""
    if key is keys[0] or id_rank(key.name) is not None:
        return True
    return keys[0].may_number_rows and key is next(
        (k for k in keys if k.is_distinct and not k.may_number_rows), None
    )


def _is_named(key: Key) -> bool:
    return id_rank(key.name) is not None and not key.may_number_rows


def _settled(matches: list[Match]) -> Match:
    """The best of these, unless as good a pair of keys gives some samples other partners."""
    matches = [match for match in matches if not all(key.may_number_rows for key in match.keys)] or matches
    # Columns of one name are meant to be joined, even if other numbers coincide a little more often.
    best = max(matches, key=lambda match: (match.count * (2 if _standing(match)[0] else 1), _standing(match)))
    for other in matches:
        is_as_good = 2 * other.count > best.count and _standing(other) >= _standing(best)
        if is_as_good and all(key.is_distinct for key in (*best.keys, *other.keys)):
            differ = (best.positions != other.positions) & (best.positions >= 0) & (other.positions >= 0)
            if differ.any():
                raise _keys_disagree(best, other, differ)
    return best


def _standing(match: Match) -> tuple[bool, int]:
    """Whether the keys have one name, and how surely their names announce ids."""
    ranks = [UNNAMED_RANK if (rank := id_rank(key.name)) is None else rank for key in match.keys]
    is_namesake = len({fold(key.name) for key in match.keys}) == 1
    return is_namesake, -(max(*ranks, PATIENT_RANK) if is_namesake else sum(ranks))


def _keys_disagree(best: Match, other: Match, differ: np.ndarray) -> InputError:
    assert best.anchor
    pairs = [" with ".join(dict.fromkeys(repr(key.name) for key in match.keys)) for match in (best, other)]
    return InputError(
        f"{best.table.path} and {best.anchor.path} can be joined by {pairs[0]} or by {pairs[1]}, and the two "
        f"disagree about {counted(differ.sum(), 'sample')}: {few(best.keys[1].ids[differ])}. Name the right "
        f"column with {option('id_column')}."
    )


def _either_way(table: Table) -> InputError:
    return InputError(
        f"The samples of {table.path} could be its rows or its columns. Give "
        f"{option('samples_in', 'rows')} or {option('samples_in', 'columns')}."
    )


def nothing_in_common(table: Table, anchor: Table, options: ReadOptions) -> InputError:
    ways, anchor_keys = table.orientations(), possible_keys(anchor, options)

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
