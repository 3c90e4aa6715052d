"""The panel sizes or the budgets that an evaluation tries besides its own, and how the score grows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.evaluation.baselines import ALL_FEATURES, KOFN
from kofn.evaluation.trials import BUDGET, Plan, Runs
from kofn.panel.training import Training
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import option
from kofn.selection.limits import checked_budget
from kofn.selection.outcome import Selection
from kofn.targets.scorer import Estimate, Scorer, Scores

_LADDER = (1, 2, 3, 5, 10, 15, 20, 30, 50)
_MOST_OTHER_SIZES = 6
_SMALLER_BUDGETS = (0.5, 0.25, 0.1)
_LARGER_BUDGETS = (1.5, 2, 3, 5, 10, 20, 50, 100)
_MOST_LARGER_BUDGETS = 4
# Above k, a proof seldom ends before this search does.
_SHORT_SEARCH = {"solver": "tabu", "solver_options": {"walks": 6, "moves": 300, "agreement": 3}}


@dataclass(frozen=True)
class BudgetStep:
    """What one budget buys.

    Attributes:
        features, cost: Of the panel that it buys with all the samples.
        scores: In cross-validation. Their `lead` is that of the evaluation's own budget over this one.
    """

    features: list[str]
    cost: float
    scores: Scores


@dataclass(frozen=True)
class Sweep:
    """The score against k or, where there is a budget, against that, in cross-validation.

    Attributes:
        curves: {"kofn" or a baseline: {k: score}}.
        smallest_k: The smallest k at which kofn is within one standard error of its score at `best_k`.
        budgets: Each budget that was tried, the smallest first. Empty without one.
    """

    curves: dict[str, dict[int, Estimate]]
    best_k: int
    smallest_k: int
    budgets: dict[float, BudgetStep] = field(default_factory=dict)


def other_sizes(training: Training, wanted: Sequence[float] | None) -> dict[int, dict[str, Any]]:
    """As `Plan.sweep`. None is a few sizes up to 2k, where another size costs little."""
    selector, selection = training.selector, training.selection
    if selector.budget is not None or not selection.names:
        return {}
    k = len(selection.names)
    least = max(1, len(training.search.included))
    usable = int(training.search.table.usable.sum())
    if wanted is not None:
        given = np.atleast_1d(np.array(wanted, object))
        sizes = [whole_number("Each k in the sweep", size, least, usable) for size in given]
        if sizes and selection.chosen_by:
            raise InputError(f"{selection.chosen_by} decides the panel's size. Leave out {option('sweep')}.")
    elif _is_quick(training):
        most = k if selector.solver == "exact" else min(2 * k, usable, selector.pool_size or usable)
        sizes = [size for size in _LADDER if least <= size <= most and size != k]
        sizes = [size for size in sizes if _is_possible(training, k=size)][-_MOST_OTHER_SIZES:]
    else:
        sizes = []
    is_default = selector.solver == "auto" and not selector.solver_options
    return {
        size: _SHORT_SEARCH if is_default and size > k else {}
        for size in sorted(set(sizes) - {k}, reverse=True)
    }


def other_budgets(training: Training, wanted: Sequence[float] | None) -> dict[float, Selection]:
    """As `Plan.budgets`. None is a few around the panel's own, each of which buys another panel."""
    budget = training.selector.budget
    if budget is None:
        return {}

    def bought(amount: float) -> Selection:
        return training.search.with_params(budget=amount).run(list_copies=False)

    if wanted is not None:
        amounts = [checked_budget(amount) or 0.0 for amount in np.atleast_1d(np.array(wanted, object))]
        return {amount: bought(amount) for amount in amounts if amount != budget}
    found: dict[float, Selection] = {}
    seen = [set(training.selection.names)]
    for factor in (*_SMALLER_BUDGETS, *_LARGER_BUDGETS) if _is_quick(training) else ():
        amount = float(f"{factor * budget:.3g}")
        if sum(other > budget for other in found) == _MOST_LARGER_BUDGETS:
            break
        if _is_possible(training, budget=amount) and set((selection := bought(amount)).names) not in seen:
            found[amount] = selection
            seen.append(set(selection.names))
    return found


def _is_quick(training: Training) -> bool:
    """Another solver may be slow or paid for, and groups share nothing between sizes."""
    selector = training.selector
    is_own = selector.solver in ("auto", "tabu", "exact")
    return is_own and selector.strategy == "pool" and not training.selection.chosen_by


def _is_possible(training: Training, **options: Any) -> bool:
    try:
        training.search.with_params(**options)
    except InputError:
        return False
    return True


def _budget_steps(training: Training, runs: Runs, scorer: Scorer, plan: Plan) -> dict[float, BudgetStep]:
    budget = training.selector.budget
    if budget is None:
        return {}
    own = runs[KOFN, plan.k]
    draws = scorer.draws(own)
    return {
        amount: BudgetStep(
            selection.names, selection.cost or 0.0, scorer.scores(runs.get((BUDGET, amount), own), draws)
        )
        for amount, selection in sorted((plan.budgets | {float(budget): training.selection}).items())
    }


def sweep_of(training: Training, runs: Runs, scorer: Scorer, plan: Plan) -> Sweep:
    swept = [
        title for title, each in plan.baselines.items() if isinstance(each, str) and each != ALL_FEATURES
    ]
    curves = {name: {k: scorer.headline(runs[name, k]) for k in plan.sizes} for name in (KOFN, *swept)}
    own = curves[KOFN]
    best = max(own, key=lambda k: own[k].value)
    enough = own[best].value - own[best].standard_error
    smallest = min(k for k in own if own[k].value >= enough)
    return Sweep(curves, best, smallest, _budget_steps(training, runs, scorer, plan))
