"""The panel sizes that an evaluation tries besides k, and how the score grows with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.evaluation.baselines import ALL_FEATURES, KOFN
from kofn.evaluation.trials import Plan, Runs
from kofn.panel.training import Training
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import option
from kofn.targets.scorer import Estimate, Scorer

_LADDER = (1, 2, 3, 5, 10, 15, 20, 30, 50)
_MOST_OTHER_SIZES = 6
# Above k, a proof seldom ends before this search does.
_SHORT_SEARCH = {"solver": "tabu", "solver_options": {"walks": 6, "moves": 300, "agreement": 3}}


@dataclass(frozen=True)
class Sweep:
    """The headline score against k, in cross-validation.

    Attributes:
        curves: {"kofn" or a baseline: {k: score}}.
        smallest_k: The smallest k at which kofn is within one standard error of its score at `best_k`.
    """

    curves: dict[str, dict[int, Estimate]]
    best_k: int
    smallest_k: int


def other_sizes(training: Training, wanted: Sequence[int] | None) -> dict[int, dict[str, Any]]:
    """As `Plan.sweep`. None is a few sizes up to 2k, where another size costs little."""
    selector, selection = training.selector, training.selection
    k = len(selection.names)
    least = max(1, len(training.search.included))
    usable = int(training.search.table.usable.sum())
    if wanted is not None:
        given = np.atleast_1d(np.array(wanted, object))
        sizes = [whole_number("Each k in the sweep", size, least, usable) for size in given]
        if sizes and selection.chosen_by:
            raise InputError(f"{selection.chosen_by} decides the panel's size. Leave out {option('sweep')}.")
    elif (
        selector.solver in ("auto", "tabu", "exact")
        and selector.strategy == "pool"
        and not selection.chosen_by
    ):
        most = k if selector.solver == "exact" else min(2 * k, usable, selector.pool_size or usable)
        sizes = [size for size in _LADDER if least <= size <= most and size != k][-_MOST_OTHER_SIZES:]
    else:  # Another solver may be slow or paid for, and groups share nothing between sizes.
        sizes = []
    is_default = selector.solver == "auto" and not selector.solver_options
    return {
        size: _SHORT_SEARCH if is_default and size > k else {}
        for size in sorted(set(sizes) - {k}, reverse=True)
    }


def sweep_of(runs: Runs, scorer: Scorer, plan: Plan) -> Sweep:
    swept = [
        title for title, each in plan.baselines.items() if isinstance(each, str) and each != ALL_FEATURES
    ]
    curves = {name: {k: scorer.headline(runs[name, k]) for k in plan.sizes} for name in (KOFN, *swept)}
    own = curves[KOFN]
    best = max(own, key=lambda k: own[k].value)
    enough = own[best].value - own[best].standard_error
    return Sweep(curves, best, min(k for k in own if own[k].value >= enough))
