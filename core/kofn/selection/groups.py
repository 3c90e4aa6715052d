"""Q4Bio's repeated grouping: the winners of random groups meet again, until one group is left."""

from collections.abc import Sequence

import numpy as np

from kofn.errors import InputError
from kofn.objectives.candidates import FeatureTable
from kofn.runtime.cluster import map_tasks
from kofn.runtime.progress import show_progress
from kofn.selection.copies import DistinctColumns
from kofn.selection.optimiser import Optimiser


def group_winners(
    table: FeatureTable, optimiser: Optimiser, columns: np.ndarray, k: int, included: Sequence[int], size: int
) -> np.ndarray:
    """At most `size` of `columns`, which is also the size of a group."""
    if len(columns) > size and size + len(included) <= k:
        raise InputError(f"With k = {k}, pool_size must be at least {k + 1} to solve in groups; got {k}.")
    generator = np.random.default_rng(optimiser.seed)
    while len(columns) > size:
        groups = np.split(generator.permutation(columns), range(size, len(columns), size))
        label = f"Solving groups of {len(columns):,} features"
        winners = map_tasks(_winners, groups, label, shared=(table, optimiser, k, included))
        columns = np.sort([column for group in winners for column in group]).astype(int)
    return columns


def _winners(
    table: FeatureTable, optimiser: Optimiser, k: int, included: Sequence[int], group: np.ndarray
) -> list[int]:
    distinct = DistinctColumns(table, included, len(group), optimiser.by_merit(table, group)).admitted
    if len(distinct) + len(included) <= k:
        return distinct
    with show_progress(False):
        panel = optimiser.solve(table, sorted([*distinct, *included]), k, included).panel
    return [column for column in panel if column not in included]
