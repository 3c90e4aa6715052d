"""The candidate pool as an objective ranks it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kofn.errors import PluginError
from kofn.matrices.blocks import one_blas_thread
from kofn.model.objective import Objective
from kofn.objectives.candidates import FeatureTable, TableCandidates
from kofn.selection.copies import DistinctColumns


@dataclass
class TableScreening(TableCandidates):
    """`kofn.Screening`. The pool starts with the included columns, and then takes `leads`."""

    size: int
    leads: Sequence[int]

    @functools.cached_property
    def pool(self) -> DistinctColumns:
        return DistinctColumns(self.table, [self.indices[i] for i in self.included], self.size, self.leads)

    def is_pooled(self, candidate: int) -> bool:
        return self.indices[candidate] in self.pool


def screen_by_objective(
    objective: Objective,
    table: FeatureTable,
    eligible: np.ndarray,
    included: Sequence[int],
    leads: Sequence[int],
    *,
    k: int,
    size: int,
) -> list[int] | None:
    """Up to `size` distinct columns from `eligible`, or None if the objective leaves screening to kofn."""
    columns = sorted([*eligible.tolist(), *included])
    screening = TableScreening(table, columns, k, np.searchsorted(columns, included).tolist(), size, leads)
    if (ranking := objective.screen(screening)) is None:
        return None
    with one_blas_thread():
        for candidate in ranking:
            if not isinstance(candidate, int | np.integer) or not 0 <= candidate < screening.n:
                raise PluginError(
                    f"{type(objective).__name__}.screen must give numbers from 0 to {screening.n - 1}; "
                    f"got {candidate!r}."
                )
            screening.pool.admit(columns[candidate])
            if screening.pool.is_full:
                break
    return screening.pool.admitted
