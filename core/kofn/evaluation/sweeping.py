"""The panel sizes that an evaluation tries besides k, and the effort that it spends on each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kofn.data.dataset import Dataset
from kofn.model.problem import Answer, Problem
from kofn.runtime.checks import whole_number
from kofn.selection.inputs import positions
from kofn.selection.settings import Settings
from kofn.solvers.auto import Auto
from kofn.solvers.tabu import Tabu

_LADDER = (1, 2, 3, 5, 10, 15, 20, 30, 50)
_MOST_OTHER_SIZES = 6
_SHORT_SEARCH = Tabu(walks=6, moves=300, agreement=3)
_FOLD_WORK = 5e8


def sweep_sizes(dataset: Dataset, settings: Settings, wanted: Sequence[int] | None) -> tuple[int, ...]:
    """k and the `wanted` sizes, in order. None is a few up to 2k, where another size costs little."""
    k, least = settings.k, max(1, len(positions(dataset.X, settings.include, "include")))
    usable = dataset.X.shape[1] - len(positions(dataset.X, settings.exclude, "exclude"))
    if wanted is not None:
        given = np.atleast_1d(np.array(wanted, object))
        sizes = [whole_number("Each k in the sweep", size, least, usable) for size in given]
    elif settings.solver in ("auto", "tabu", "exact") and settings.strategy == "pool":
        most = k if settings.solver == "exact" else min(2 * k, usable, settings.pool_size or usable)
        sizes = [size for size in _LADDER if least <= size <= most and size != k][-_MOST_OTHER_SIZES:]
    else:  # Another solver may be slow or paid for, and groups share nothing between sizes.
        sizes = []
    return tuple(sorted({*sizes, k}))


def without_needless_proofs(dataset: Dataset, settings: Settings) -> Settings:
    """Proving the panels above k would take longer than all the rest, and no such proof is reported."""
    if settings.solver != "auto" or settings.solver_options:
        return settings
    places = settings.k - len(positions(dataset.X, settings.include, "include"))
    return replace(settings, solver=_ProvingUpTo(places))


def with_short_proofs(settings: Settings) -> Settings:
    """A fold's proof is not reported either. It is tried briefly, since it often ends before tabu would."""
    if not isinstance(settings.solver, _ProvingUpTo):
        return settings
    return replace(settings, solver=_ProvingUpTo(settings.solver.places, work=_FOLD_WORK))


class _ProvingUpTo(Auto):
    def __init__(self, places: int, **options: float) -> None:
        super().__init__(**options)
        self.places = places

    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        solve = _SHORT_SEARCH.solve if (problem.k or 0) > self.places else super().solve
        return solve(problem, time_limit=time_limit, seed=seed)
