"""What a panel may cost and hold: a budget, quotas and a size."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kofn.dataset.names import fold, fold_all
from kofn.errors import InputError
from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.runtime.checks import as_list, whole_number
from kofn.runtime.wording import few, option
from kofn.selection.prices import Prices, cost_of

_QUOTA = re.compile(r"(.+?)\s*=\s*(\d*)\s*(:?)\s*(\d*)")
_ROUNDING = 1e-12  # So that 0.1 + 0.2 is within a budget of 0.3.


@dataclass(frozen=True)
class Limits:
    """What is left to choose from and to spend. `after` takes some columns off it.

    Attributes:
        is_free, costs, assays: For each column: whether it may be chosen, its price, and its assay's number.
        names, setups, least, most: For each assay: what opening it still costs, and the rest of its quota.
        money: What is left of the budget; infinite without one.
        places: How many more features may be chosen.
        must_fill: Whether they all must be.
    """

    is_free: np.ndarray
    costs: np.ndarray
    assays: np.ndarray
    names: np.ndarray
    setups: np.ndarray
    least: np.ndarray
    most: np.ndarray
    money: float
    places: int
    must_fill: bool

    @classmethod
    def of(cls, prices: Prices, budget: float | None, quota: Any, k: int) -> Self:
        """The references are paid for first."""
        listed = prices.of_columns
        references = prices.of_references()
        assays, names = pd.factorize(listed["assay"].to_numpy(object))
        setups = np.zeros(len(names))
        setups[assays] = listed["setup"].where(~listed["assay"].isin(references["assay"]), 0)
        money = math.inf if budget is None else budget * (1 + _ROUNDING) - cost_of(references)
        least, most = _quota_bounds(quota, names, k)
        costs = np.nan_to_num(listed["cost"].to_numpy())
        return cls(
            np.ones(len(costs), bool), costs, assays, names, setups, least, most, money, k, budget is None
        )

    def after(self, chosen: Sequence[int]) -> Self:
        chosen = list(chosen)
        counts = np.bincount(self.assays[chosen], minlength=len(self.setups))
        is_free = self.is_free.copy()
        is_free[chosen] = False
        return replace(
            self,
            is_free=is_free,
            setups=np.where(counts, 0, self.setups),
            least=np.maximum(self.least - counts, 0),
            most=self.most - counts,
            money=self.money - self.cost(chosen),
            places=self.places - len(chosen),
        )

    def only(self, columns: Sequence[int] | np.ndarray) -> Self:
        """With no other column free."""
        return replace(self, is_free=self.is_free & np.isin(np.arange(len(self.costs)), columns))

    def among(self, columns: Sequence[int] | np.ndarray) -> Self:
        """For these columns alone, numbered from 0."""
        return replace(
            self, is_free=self.is_free[columns], costs=self.costs[columns], assays=self.assays[columns]
        )

    def cost(self, chosen: Sequence[int]) -> float:
        chosen = list(chosen)
        return float(self.costs[chosen].sum() + self.setups[list(set(self.assays[chosen].tolist()))].sum())

    @property
    def next_costs(self) -> np.ndarray:
        """What each column would cost if it were chosen next."""
        return self.costs + self.setups[self.assays]

    @property
    def is_wanted(self) -> np.ndarray:
        """The columns of the assays that are short of their quota."""
        return self.least[self.assays] > 0

    def cheapest_for_quotas(self) -> list[int]:
        cheapest = []
        for assay in np.flatnonzero(self.least):
            own = np.flatnonzero(self.is_free & (self.assays == assay))
            cheapest += own[np.argsort(self.costs[own], kind="stable")[: self.least[assay]]].tolist()
        return cheapest

    def fitting(self) -> np.ndarray:
        """Which columns can be chosen next, with enough money and places left to meet every quota."""
        needed = self.cheapest_for_quotas()
        fits = self.is_free & (self.most[self.assays] > 0)
        if self.places <= len(needed):
            fits &= self.is_wanted
        if not needed:
            return fits & (self.next_costs <= self.money)
        # A column of an assay that is short takes the place of the dearest one that was set aside for it.
        dearest = np.zeros(len(self.setups))
        np.maximum.at(dearest, self.assays[needed], self.costs[needed])
        extra = np.where(self.is_wanted, np.maximum(self.costs - dearest[self.assays], 0), self.next_costs)
        return fits & (extra <= self.money - self.cost(needed))

    def admits(self, chosen: Sequence[int]) -> bool:
        """Whether these columns are part of some panel that keeps the limits."""
        return bool(self.is_free[list(chosen)].all()) and self.after(chosen).obstacle() is None

    def obstacle(self) -> str | None:
        """Why no panel keeps the quotas and the size, or "budget" if none of those is within that."""
        offered = np.bincount(self.assays[self.is_free], minlength=len(self.setups))
        if (is_over := self.most < 0).any():
            return f"{option('include')} names more features of {few(self.names[is_over])} than it allows"
        if (offered < self.least).any():
            assay = int((offered < self.least).argmax())
            return f"{self.names[assay]!r} needs {self.least[assay]} more, and there are {offered[assay]}"
        if self.least.sum() > self.places:
            return f"it asks for {self.least.sum() - self.places} more than k leaves room for"
        if self.must_fill and (allowed := np.minimum(offered, self.most).sum()) < self.places:
            return f"it allows {self.places - allowed} fewer than k"
        return "budget" if self.cost(self.cheapest_for_quotas()) > self.money else None

    def check(self, budget: float | None, has_members: bool) -> None:
        """Refuse limits that no panel keeps. One that `has_members` already needs no further feature."""
        obstacle = self.obstacle()
        if obstacle not in (None, "budget"):
            raise InputError(f"No panel can meet {option('quota')}: {obstacle}.")
        needed = self.cost(self.cheapest_for_quotas())
        if not has_members and not self.least.any():
            allowed = self.is_free & (self.most[self.assays] > 0)
            if not allowed.any():
                raise InputError(
                    f"No feature that varies is left by {option('quota')} and the other options."
                )
            needed = self.next_costs[allowed].min()
        if budget is not None and needed > self.money:
            least = f"{budget - self.money + needed:.10g}"
            raise InputError(
                f"No panel is within the budget of {budget:g}: the cheapest costs {least}, counting set-ups "
                f"and any features that {option('include')}, {option('quota')} or {option('references')} "
                "require."
            )

    def problem(self, energy: Hamiltonian, names: list[str], fewest: int) -> Problem:
        """Choose among all of its columns. A set-up that several share gets a variable after theirs."""
        sizes = np.bincount(self.assays, minlength=len(self.setups))
        is_shared = (sizes > 1) & (self.setups > 0) & (self.money < math.inf)
        shared = np.flatnonzero(is_shared)
        members = {assay: np.flatnonzero(self.assays == assay).tolist() for assay in np.flatnonzero(sizes)}
        rows = [
            Linear(dict.fromkeys(own, 1), self.least[assay], self.most[assay], f"quota {self.names[assay]}")
            for assay, own in members.items()
            if self.least[assay] or self.most[assay] < min(len(own), self.places)
        ]
        costs = [*np.where(is_shared[self.assays], self.costs, self.next_costs), *self.setups[shared]]
        if sum(costs) > self.money:
            rows.append(Linear(dict(enumerate(costs)), upper=self.money, name="budget"))
        for is_open, assay in enumerate(shared, energy.n):
            rows += [Linear({member: 1, is_open: -1}, upper=0) for member in members[assay]]
            # Or a pool could list one panel twice, with and without a set-up that it does not use.
            rows.append(Linear(dict.fromkeys(members[assay], 1) | {is_open: -1}, lower=0))
        if fewest == self.places and not len(shared):
            return Problem(energy, self.places, names, constraints=rows)
        rows.append(Linear(dict.fromkeys(range(energy.n), 1), fewest, self.places, "k"))
        names = [*names, *(f"set-up of {name}" for name in self.names[shared])]
        return Problem(energy + Hamiltonian(len(names)), names=names, constraints=rows)


def checked_budget(budget: Any) -> float | None:
    if budget is None:
        return None
    if not isinstance(budget, numbers.Real) or isinstance(budget, bool) or not 0 <= float(budget) < math.inf:
        raise InputError(f"A budget must be a number from 0 up; got {budget!r}.")
    return float(budget)


def _quota_bounds(quota: Any, assays: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most features of each assay."""
    least = np.zeros(len(assays), int)
    most = np.full(len(assays), k)
    for name, bounds in quota.items() if isinstance(quota, Mapping) else map(_parsed, as_list(quota)):
        is_named = np.array(fold_all(assays.tolist())) == fold(str(name))
        if not is_named.any():
            raise InputError(
                f"{option('quota')} names {name!r}, which is no assay of these features. Theirs are "
                f"{few(assays, 10)}."
            )
        assay = is_named.argmax()
        low, high = bounds if len(as_list(bounds)) == 2 else (bounds, bounds)
        least[assay] = max(least[assay], whole_number(f"The quota of {name!r}", low or 0, 0, 10**9))
        if high is not None:
            most[assay] = min(most[assay], whole_number(f"The most of {name!r}", high, least[assay]))
        if least[assay] > most[assay] < k:
            raise InputError(f"The quotas of {name!r} contradict each other.")
    return least, most


def _parsed(text: Any) -> tuple[str, tuple[int | None, int | None]]:
    found = _QUOTA.fullmatch(str(text).strip())
    if not found or not (found[2] or found[4]) or (found[4] and not found[3]):
        raise InputError(
            f"{option('quota')} takes ASSAY=MIN:MAX, such as protein=1: or rna=2:5; got {text!r}."
        )
    high = found[4] if found[3] else found[2]
    return found[1], (int(found[2]) if found[2] else None, int(high) if high else None)
