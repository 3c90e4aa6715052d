"""What a search may choose among, and how many, once its options meet the table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kofn.errors import InputError
from kofn.objectives.build import checked_k
from kofn.objectives.candidates import FeatureTable
from kofn.runtime.checks import whole_number
from kofn.runtime.wording import counted, few, option
from kofn.selection.evidence import FALSE_DISCOVERY_RATE, supported
from kofn.selection.interactions import members
from kofn.selection.limits import Limits, checked_budget
from kofn.selection.prices import Prices
from kofn.selection.reservations import Reservations

AUTO = "auto"


@dataclass(frozen=True)
class Scope:
    """`eligible` are the columns that may join the included ones. Without a budget or quota, no `limits`."""

    k: int
    eligible: np.ndarray
    limits: Limits | None = None
    false_discovery_rate: float | None = None
    note: str = ""
    n_affordable: int = 0

    def without_limits(self, prices: Prices, included: list[int]) -> Limits:
        """Limits that hold only the size."""
        return Limits.of(prices, None, None, self.k).only([*self.eligible, *included])


def scope_of(
    selector: Any, table: FeatureTable, included: list[int], prices: Prices, reservations: Reservations
) -> Scope:
    """Check the options `k`, `budget` and `quota`."""
    budget = checked_budget(selector.budget)
    if budget is not None and selector.costs is None:
        raise InputError(f"{option('budget')} needs the features' prices. Give {option('costs')}.")
    is_auto = isinstance(selector.k, str) and selector.k == AUTO
    usable = int(table.usable.sum())
    if is_auto:
        k = usable
    elif budget is not None:
        k = min(whole_number("k", selector.k, 1), usable)
    else:
        k = checked_k(selector.k, table.columns.n_features)
    if len(included) > k:
        raise InputError(f"{option('include')} names {len(included)} features, which is more than k = {k}.")
    if usable < max(k, 1):
        raise InputError(
            f"Cannot choose k = {selector.k} of the {usable} features that the options and the audit leave."
        )
    scope = Scope(k, reservations.free)
    if budget is not None or selector.quota:
        varying = scope.eligible[table.varies[scope.eligible]]
        limits = Limits.of(prices, budget, selector.quota, k).only([*varying, *included])
        if is_auto:
            limits = replace(limits, must_fill=False)
        rest = limits.after(included)
        rest.check(budget, has_members=bool(included))
        affordable = np.flatnonzero(rest.fitting())
        scope = Scope(k, affordable, limits, n_affordable=len(affordable))
    return _by_evidence(scope, table, included, reservations) if is_auto else scope


def _by_evidence(scope: Scope, table: FeatureTable, included: list[int], reservations: Reservations) -> Scope:
    if table.target is None:
        raise InputError(f"{option('k', AUTO)} tests features against labels, which this objective ignores.")
    tested = scope.eligible[table.varies[scope.eligible]]
    # The scan has its own test, which is stricter.
    found = [
        one
        for one in (reservations.scan.found if reservations.scan else ())
        if np.isin(one.columns, [*tested, *included]).all()
    ]
    wanted = reservations.in_panel(sorted({*members(found), *included}), len(members(found))) if found else []
    interacting = [column for column in members(wanted) if column not in included]
    passed, needed = supported(table, tested, [*included, *interacting])
    eligible = np.union1d(passed, interacting).astype(int)
    places = needed + len(interacting)
    rate = f"at a false-discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    note = f"Of {counted(len(tested), 'feature')} tested, none is related to the outcome {rate}."
    if places:
        note = f"Of {counted(len(tested), 'feature')} tested {rate}, the evidence supports {places:,}."
    if len(eligible) > places:
        note += f" Another {len(eligible) - places:,} pass the test, but add too little to those."
    limits = scope.limits
    if limits and places and np.isfinite(limits.money):
        note += " The budget may buy fewer."
    if limits and places + len(included):
        rest = limits.after(included)
        is_short = rest.least > 0
        if rest.only(eligible).obstacle():  # A quota is kept, also by features without evidence.
            eligible = np.union1d(eligible, np.flatnonzero(rest.is_free & rest.is_wanted))
            limits = replace(limits, most=np.where(is_short, limits.least, limits.most))
            note += f" That rate does not hold for what the quota of {few(limits.names[is_short])} adds."
            places += int(rest.least.sum())
        places = max(places, int(rest.least.sum()))
        limits = replace(limits.only([*eligible, *included]), places=len(included) + places)
    return Scope(len(included) + places, eligible, limits, FALSE_DISCOVERY_RATE, note, scope.n_affordable)
