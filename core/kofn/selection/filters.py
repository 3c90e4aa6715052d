"""The default pool: four greedy filters take turns, so that no one filter's blind spot decides."""

import functools
from collections import deque
from collections.abc import Sequence

import numpy as np

from kofn.information.filters import Criteria, greedy
from kofn.matrices.blocks import map_blocks
from kofn.matrices.correlation import correlations, standardised
from kofn.objectives.candidates import FeatureTable
from kofn.runtime.progress import Progress
from kofn.selection.copies import DistinctColumns

# FCQ correlates raw values, so it keeps only the columns with the largest F statistics in memory.
_FCQ_SHORTLIST = 1000
_FCQ_LEAST_CORRELATION = 0.001
_READ_WIDTH = 16


def screen_by_filters(
    table: FeatureTable, eligible: np.ndarray, included: Sequence[int], leads: Sequence[int], size: int
) -> list[int]:
    """Up to `size` distinct columns from `eligible`, chosen around `included`, with `leads` first."""
    pool, criteria = DistinctColumns(table, included, size, leads), Criteria(table.binned)
    filters = deque(
        greedy(criterion, eligible, included, pool.admit)
        for criterion in (criteria.jmi, criteria.mrmr, _Fcq(table, eligible), criteria.relevance)
    )
    with Progress("Screening candidates", size) as progress:
        while filters and not pool.is_full:
            progress.update(len(pool.admitted))
            if next(filters[0], None) is None:
                filters.popleft()
            else:
                filters.rotate(-1)
    return pool.admitted


class _Fcq:
    """The F statistic over the mean absolute correlation with the picks."""

    def __init__(self, table: FeatureTable, eligible: np.ndarray) -> None:
        self._table = table
        self._correlations = functools.cache(self._shortlist_correlations)
        self._f = np.zeros(table.columns.n_features)
        self._f[eligible] = _f_statistics(table, eligible)
        self._shortlist = eligible[np.argsort(-self._f[eligible], kind="stable")[:_FCQ_SHORTLIST]]
        self._standardised = np.empty((len(self._shortlist), table.columns.n_samples), np.float32)
        for start in range(0, len(self._shortlist), _READ_WIDTH):
            span = slice(start, start + _READ_WIDTH)
            self._standardised[span] = standardised(table.columns.read(self._shortlist[span]))

    def __call__(self, picks: Sequence[int]) -> np.ndarray:
        redundancy = sum(map(self._correlations, picks)) / len(picks) if picks else 1.0
        scores = np.full(len(self._f), -np.inf)
        scores[self._shortlist] = self._f[self._shortlist] / redundancy
        return scores

    def _shortlist_correlations(self, pick: int) -> np.ndarray:
        picked = standardised(self._table.columns.read([pick]))[0].astype(np.float32)
        return correlations(self._standardised, picked).clip(min=_FCQ_LEAST_CORRELATION)


def _f_statistics(table: FeatureTable, columns: np.ndarray) -> np.ndarray:
    """ANOVA's F for each column, up to a factor that they all share."""
    assert table.target is not None
    by_class = np.argsort(table.target.codes, kind="stable")
    sizes = np.bincount(table.target.codes)

    def of_block(block: np.ndarray) -> np.ndarray:
        values = standardised(table.columns.read(block))
        class_sums = np.add.reduceat(values.take(by_class, axis=1), np.cumsum(sizes) - sizes, axis=1)
        explained = (class_sums**2 / sizes).sum(axis=1)
        return explained / (1 - explained).clip(min=1e-12)

    return np.concatenate(map_blocks(of_block, columns, table.columns.n_samples, "Testing features"))
