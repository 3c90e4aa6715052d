"""Copies and near copies: a panel takes one, and lists the rest as interchangeable."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from kofn.information.measures import chance_information, entropy_of_counts
from kofn.matrices.blocks import map_blocks, one_blas_thread
from kofn.matrices.correlation import centred_ranks, rank_correlations
from kofn.objectives.candidates import FeatureTable

# Copies reach this absolute rank correlation, or have bins that split the samples alike.
NEAR_COPY_CORRELATION = 0.95
# The chance of keeping both of two near copies for a synergy that is only noise.
_FALSE_SYNERGY_RATE = 1e-6
# The bin numbers of near copies correlate by well over this, so only such pairs need be ranked.
_BIN_CORRELATION = 0.8
_SAME_ENTROPY = 1e-9


class DistinctColumns:
    """A pool without copies, but among those `given`. It takes `room` more, beginning with `first`."""

    def __init__(
        self, table: FeatureTable, given: Sequence[int], room: int, first: Iterable[int] = ()
    ) -> None:
        self._table, self._n_given = table, len(given)
        self._members: list[int] = []
        self._refused: set[int] = set()
        self._bins = np.empty((len(given) + room, table.columns.n_samples), np.float32)
        self._partitions: set[bytes] = set()
        self._ranks: dict[int, np.ndarray] = {}
        for column in given:
            self._add(column, _unit_bins(table, [column])[0], _partition(table, column))
        for column in first:
            self.admit(column)

    def __contains__(self, column: int) -> bool:
        return column in self._members

    @property
    def admitted(self) -> list[int]:
        return self._members[self._n_given :]

    @property
    def is_full(self) -> bool:
        return len(self._members) == len(self._bins)

    def admit(self, column: int) -> bool:
        """Add `column` if there is room and it is no copy of a member. True if it is a member now."""
        if column in self or self.is_full or column in self._refused:
            return column in self
        bins, partition = _unit_bins(self._table, [column])[0], _partition(self._table, column)
        if partition in self._partitions or self._is_near_a_member(column, bins):
            self._refused.add(column)
            return False
        self._add(column, bins, partition)
        return True

    def _is_near_a_member(self, column: int, bins: np.ndarray) -> bool:
        likeness = np.abs(self._bins[: len(self._members)] @ bins)
        alike = [self._members[i] for i in np.flatnonzero(likeness >= _BIN_CORRELATION)]
        if not alike:
            return False
        if unranked := [member for member in alike if member not in self._ranks]:
            self._ranks.update(zip(unranked, _ranks(self._table, unranked).swapaxes(0, 1), strict=True))
        ranks = np.stack([self._ranks[member] for member in alike], axis=1)
        close = rank_correlations(ranks, _ranks(self._table, [column])) >= NEAR_COPY_CORRELATION
        return not all(_differ_usefully(self._table, column, alike[i]) for i in np.flatnonzero(close))

    def _add(self, column: int, bins: np.ndarray, partition: bytes) -> None:
        self._bins[len(self._members)] = bins
        self._members.append(column)
        self._partitions.add(partition)


def by_relevance(table: FeatureTable, columns: np.ndarray) -> list[int]:
    """The most relevant columns first and constant ones last; ties keep their order."""
    relevance = np.zeros(len(columns)) if table.target is None else table.binned.relevance[columns]
    return columns[np.lexsort([-relevance, ~table.varies[columns]])].tolist()


def copies_of(table: FeatureTable, panel: Sequence[int]) -> dict[int, list[int]]:
    """{a column of `panel`: its copies and near copies outside it, the closest first}."""
    outside = table.varies.copy()
    outside[panel] = False
    own_bins, n_samples = _unit_bins(table, panel), table.columns.n_samples

    def suspects_in(block: np.ndarray) -> np.ndarray:
        return np.abs(own_bins @ _unit_bins(table, block).T) >= _BIN_CORRELATION

    with one_blas_thread():
        suspects = np.hstack(map_blocks(suspects_in, np.arange(len(outside)), n_samples, "Finding copies"))
    suspects = (suspects | _may_split_alike(table, panel)) & outside
    places, others = np.nonzero(suspects)
    pairs = np.column_stack([np.asarray(panel)[places], others])
    correlations = _rank_correlations(table, pairs)
    entropies = table.binned.entropies[pairs]
    is_near = correlations >= NEAR_COPY_CORRELATION
    is_as_even = np.abs(entropies[:, 0] - entropies[:, 1]) < _SAME_ENTROPY
    copies: dict[int, list[int]] = {column: [] for column in panel}
    for i in np.argsort(-correlations, kind="stable").tolist():
        column, other = pairs[i].tolist()
        if (is_near[i] and not _differ_usefully(table, column, other)) or (
            is_as_even[i] and _partition(table, other) == _partition(table, column)
        ):
            copies[column].append(other)
    return copies


def _may_split_alike(table: FeatureTable, panel: Sequence[int]) -> np.ndarray:
    """[panel's column, any column]: whether their bins could be the same under other numbers."""
    leading = table.codes.tiles[:, :65]
    repeats = np.packbits(leading[:, 1:] == leading[:, :-1], axis=1).astype(np.uint64)
    shifts = 8 * np.arange(repeats.shape[1], dtype=np.uint64)[:, None]
    patterns = (repeats << shifts).sum(axis=1).ravel()[: table.columns.n_features]
    entropies = table.binned.entropies
    return (patterns == patterns[panel, None]) & (np.abs(entropies - entropies[panel, None]) < _SAME_ENTROPY)


def _rank_correlations(table: FeatureTable, pairs: np.ndarray) -> np.ndarray:
    def of_block(rows: np.ndarray) -> np.ndarray:
        columns, places = np.unique(pairs[rows], return_inverse=True)
        ranks = _ranks(table, columns)
        return rank_correlations(ranks[:, places[:, 0]], ranks[:, places[:, 1]])

    blocks = map_blocks(of_block, np.arange(len(pairs)), table.columns.n_samples, "Ranking copies")
    return np.concatenate([np.empty(0), *blocks])


def _differ_usefully(table: FeatureTable, first: int, second: int) -> bool:
    """Whether the label lies in the small difference between two columns, as it can in a ratio of genes."""
    if table.target is None or table.target.is_censored:
        return False
    codes, target = table.codes, table.target
    shape = codes.levels[first], codes.levels[second], target.n_codes
    cells = np.ravel_multi_index((codes.column(first), codes.column(second), target.codes), shape)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    of_pair = counts.sum(axis=2)
    freedom = int(np.count_nonzero(of_pair)) * (target.n_codes - 1)
    together = (
        entropy_of_counts(of_pair) + entropy_of_counts(counts.sum(axis=(0, 1))) - entropy_of_counts(counts)
    )
    synergy = together - table.binned.relevance[first] - table.binned.relevance[second]
    return synergy > 0 and synergy > chance_information(
        freedom, table.independent_samples, _FALSE_SYNERGY_RATE
    )


def _unit_bins(table: FeatureTable, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """Rows whose products are the bins' correlations, raised by what filled gaps take from them."""
    rows = table.codes.rows(columns).astype(np.float32)
    rows -= np.einsum("ij->i", rows)[:, None] / np.float32(rows.shape[1])
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * table.codes.observed[columns]
    rows /= np.maximum(lengths, 1e-6, dtype=np.float32)[:, None]
    return rows


def _ranks(table: FeatureTable, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    return centred_ranks(table.columns.read(columns, fill=False))


def _partition(table: FeatureTable, column: int) -> bytes:
    """The column's bins, numbered by first appearance."""
    codes, levels = table.codes.column(column).tobytes(), range(table.codes.levels[column])
    return codes.translate(bytes.maketrans(bytes(sorted(levels, key=codes.find)), bytes(levels)))
