"""Copies and near copies: a panel takes one, and lists the rest as interchangeable."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from kofn.information.measures import chance_information, interaction_information
from kofn.matrices.correlation import centred_ranks, rank_correlations
from kofn.objectives.candidates import FeatureTable

# Copies reach this absolute rank correlation, or have bins that split the samples alike.
NEAR_COPY_CORRELATION = 0.95
# The chance of keeping both of two near copies for a synergy that is only noise.
_FALSE_SYNERGY_RATE = 1e-6
# Near copies share well over this part of their entropy, so it shortlists them without reading raw values.
_SHORTLIST_SHARE = 0.2
_READ_WIDTH = 64


class DistinctColumns:
    """A pool without copies, but among those `given`. It takes `room` more, beginning with `first`."""

    def __init__(
        self, table: FeatureTable, given: Sequence[int], room: int, first: Iterable[int] = ()
    ) -> None:
        self._table, self._n_given = table, len(given)
        self._members: list[int] = []
        self._refused: set[int] = set()
        self._ranks = np.empty((2, len(given) + room, table.columns.n_samples), np.float32)
        self._partitions: set[bytes] = set()
        for column in given:
            self._add(column, _ranks(table, [column]))
        for column in first:
            self.admit(column)

    def __contains__(self, column: int) -> bool:
        return column in self._members

    @property
    def admitted(self) -> list[int]:
        return self._members[self._n_given :]

    @property
    def is_full(self) -> bool:
        return len(self._members) == self._ranks.shape[1]

    def admit(self, column: int) -> bool:
        """Add `column` if there is room and it is no copy of a member. True if it is a member now."""
        if column in self or self.is_full or column in self._refused:
            return column in self
        if _partition(self._table, column) not in self._partitions:
            ranks = _ranks(self._table, [column])
            close = rank_correlations(self._ranks[:, : len(self._members)], ranks) >= NEAR_COPY_CORRELATION
            if all(_differ_usefully(self._table, column, self._members[i]) for i in np.flatnonzero(close)):
                self._add(column, ranks)
                return True
        self._refused.add(column)
        return False

    def _add(self, column: int, ranks: np.ndarray) -> None:
        self._ranks[:, len(self._members)] = ranks[:, 0]
        self._members.append(column)
        self._partitions.add(_partition(self._table, column))


def by_relevance(table: FeatureTable, columns: np.ndarray) -> list[int]:
    """The most relevant columns first and constant ones last; ties keep their order."""
    relevance = np.zeros(len(columns)) if table.target is None else table.binned.relevance[columns]
    return columns[np.lexsort([-relevance, ~table.varies[columns]])].tolist()


def copies_of(table: FeatureTable, column: int, panel: Sequence[int]) -> list[int]:
    """The copies and near copies of `column` outside `panel`, the closest first."""
    if len(panel) == table.columns.n_features:
        return []
    entropies = table.binned.entropies
    shared = table.binned.against(column)[0]
    shortlist = np.flatnonzero(shared > _SHORTLIST_SHARE * np.minimum(entropies, entropies[column]))
    own_ranks, own_partition = _ranks(table, [column]), _partition(table, column)
    closeness = {}
    for start in range(0, len(shortlist), _READ_WIDTH):
        others = shortlist[start : start + _READ_WIDTH].tolist()
        for other, correlation in zip(
            others, rank_correlations(_ranks(table, others), own_ranks), strict=True
        ):
            is_near = correlation >= NEAR_COPY_CORRELATION and not _differ_usefully(table, column, other)
            if is_near or _partition(table, other) == own_partition:
                closeness[other] = correlation
    return sorted(closeness.keys() - {column, *panel}, key=lambda other: (-closeness[other], other))


def _differ_usefully(table: FeatureTable, first: int, second: int) -> bool:
    """Whether the label lies in the small difference between two columns, as it can in a ratio of genes."""
    if table.target is None:
        return False
    a, b, y = table.codes.column(first), table.codes.column(second), table.target.codes
    cells = len(np.unique(a.astype(int) << 8 | b))
    chance = chance_information(cells * (table.target.n_codes - 1), len(y), _FALSE_SYNERGY_RATE)
    return -interaction_information(a, b, y) > chance


def _ranks(table: FeatureTable, columns: list[int]) -> np.ndarray:
    return centred_ranks(table.columns.read(columns, fill=False))


def _partition(table: FeatureTable, column: int) -> bytes:
    return pd.factorize(table.codes.column(column))[0].astype(np.uint8).tobytes()
