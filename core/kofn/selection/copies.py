"""Copies and near copies: a panel takes one, and lists the rest as interchangeable."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from kofn.information.codes import LANES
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
_PATTERN_SAMPLES = 48
_SAMPLES_A_STEP = 4096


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
            self._add(column, _unit_bins(table, column), _partition(table, column))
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
        bins, partition = _unit_bins(self._table, column), _partition(self._table, column)
        if partition in self._partitions or self._is_near_a_member(column, bins):
            self._refused.add(column)
            self._ranks.pop(column, None)
            return False
        self._add(column, bins, partition)
        return True

    def _is_near_a_member(self, column: int, bins: np.ndarray) -> bool:
        similarity = (self._bins[: len(self._members)] @ bins).tolist()
        alike = [
            member for member, r in zip(self._members, similarity, strict=True) if abs(r) >= _BIN_CORRELATION
        ]
        if not alike:
            return False
        if unranked := [one for one in (column, *alike) if one not in self._ranks]:
            self._ranks.update(zip(unranked, _ranks(self._table, unranked).swapaxes(0, 1), strict=True))
        ranks = np.stack([self._ranks[member] for member in alike], axis=1)
        close = rank_correlations(ranks, self._ranks[column][:, None]) >= NEAR_COPY_CORRELATION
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
    suspects = (
        (_bin_correlations(table, panel) >= _BIN_CORRELATION) | _may_split_alike(table, panel)
    ) & outside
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


def _bin_correlations(table: FeatureTable, panel: Sequence[int]) -> np.ndarray:
    """[panel's column, any column]: the absolute products of their `_unit_bins`, straight from the tiles."""
    codes, n_samples = table.codes, table.columns.n_samples
    probes = np.vstack([*(_unit_bins(table, column) for column in panel), np.ones(n_samples, np.float32)])

    def of_tiles(block: np.ndarray) -> np.ndarray:
        products, squares = np.zeros((len(block), len(probes), LANES)), np.zeros((len(block), LANES))
        for start in range(0, n_samples, _SAMPLES_A_STEP):
            samples = slice(start, start + _SAMPLES_A_STEP)
            bins = codes.tiles[block, samples].astype(np.float32)
            products += probes[:, samples] @ bins
            squares += probes[-1, samples] @ np.square(bins, out=bins)
        lengths = np.sqrt((squares - products[:, -1] ** 2 / n_samples).clip(min=1e-12))
        return np.abs(products[:, :-1]) / lengths[:, None]

    with one_blas_thread():
        blocks = map_blocks(of_tiles, np.arange(len(codes.tiles)), n_samples * LANES, "Finding copies")
    return np.hstack([tile for block in blocks for tile in block])[
        :, : codes.n_columns
    ] / codes.observed.clip(min=1e-6)


def _may_split_alike(table: FeatureTable, panel: Sequence[int]) -> np.ndarray:
    """[panel's column, any column]: whether their bins could be the same under other numbers."""
    leading = table.codes.tiles[:, : _PATTERN_SAMPLES + 1]
    repeats = (leading[:, 1:] == leading[:, :-1]).astype(float)
    patterns = (2.0 ** np.arange(repeats.shape[1]) @ repeats).ravel()[: table.columns.n_features]
    alike, entropies = patterns == patterns[panel, None], table.binned.entropies
    places, others = np.nonzero(alike)
    alike[places, others] = np.abs(entropies[panel][places] - entropies[others]) < _SAME_ENTROPY
    return alike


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


def _unit_bins(table: FeatureTable, column: int) -> np.ndarray:
    """The product of two is their bins' correlation, raised by what filled gaps take from them."""
    bins = table.codes.column(column).astype(np.float32)
    bins -= float(bins.sum()) / len(bins)
    return bins / max(math.sqrt(bins @ bins) * float(table.codes.observed[column]), 1e-6)


def _ranks(table: FeatureTable, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    return centred_ranks(table.columns.read(columns, fill=False))


def _partition(table: FeatureTable, column: int) -> bytes:
    """The column's bins, numbered by first appearance."""
    codes, levels = table.codes.column(column).tobytes(), range(table.codes.levels[column])
    return codes.translate(bytes.maketrans(bytes(sorted(levels, key=codes.find)), bytes(levels)))
