"""What to use when a probe fails: the next best panels, and a stand-in for each member."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kofn.objectives.candidates import FeatureTable
from kofn.objectives.predictive.objective import Predictive
from kofn.objectives.predictive.worth import Worth
from kofn.selection.affordable import shortlist
from kofn.selection.copies import DistinctColumns
from kofn.selection.limits import Limits
from kofn.selection.optimiser import Optimiser, Solution
from kofn.selection.outcome import Alternative, Replacement
from kofn.selection.prices import Prices


class Alternatives:
    """The panels near a solution that keep `limits` too. All but a member's own stand-in hold `fixed`."""

    def __init__(
        self,
        table: FeatureTable,
        limits: Limits,
        prices: Prices,
        solution: Solution,
        candidates: list[int],
        fixed: list[int],
    ) -> None:
        self._table = table
        self._prices = prices
        self._solution = solution
        self._free = [column for column in candidates if column not in fixed]
        self._columns = shortlist(table, limits, candidates, len(candidates))
        self._place = {column: place for place, column in enumerate(self._columns.tolist())}
        self._limits = limits.among(self._columns)
        self._fixed = self._places(fixed)
        self._panel = self._places(solution.panel)
        self._worth = Worth(table, self._columns, is_sceptical=limits.money < math.inf)
        self._swaps = self._worth.swaps(self._panel)
        self._loss = self._worth.loss(self._panel)
        self._separation = max(self._worth.separation(self._panel), 1e-12)

    def panels(self, optimiser: Optimiser, count: int) -> list[Alternative]:
        """The solver's pool. Its candidates leave out what resembles a member, so swaps are added."""
        found = []
        for selected, _ in optimiser.chain.solve(self._solution.posed, optimiser.seed, count + 1)[1].pool:
            chosen = [self._free[variable] for variable in selected if variable < len(self._free)]
            found.append(sorted([*self._fixed, *self._places(chosen)]))
        if isinstance(optimiser.objective, Predictive):
            swaps = (
                (self._swaps[place, feature], sorted([*self._without(member), feature]))
                for place, member in enumerate(self._panel)
                if member not in self._fixed
                for feature in islice(self._stand_ins(place), count)
            )
            found += [panel for _, panel in sorted(swaps)[:count]]
            found.sort(key=self._worth.loss)
        others = [panel for panel in dict.fromkeys(map(tuple, found)) if set(panel) != set(self._panel)]
        return [
            Alternative(self._names(panel), self._lost(self._worth.loss(list(panel))), self._cost(panel))
            for panel in others[:count]
        ]

    def replacements(self, interacting: Sequence[str]) -> list[Replacement]:
        """The model is linear, so it cannot judge what would stand in for a member of an interaction."""
        found = []
        for place, member in enumerate(self._panel):
            [name] = self._names([member])
            if self._table.target is None or name in interacting:
                continue
            rest = self._without(member)
            without = self._lost(self._worth.loss(rest))
            best = next(self._stand_ins(place), None)
            is_needed = not rest or self._limits.after(rest).least.any()
            if best is None or (self._swaps[place, best] >= self._worth.loss(rest) and not is_needed):
                found.append(Replacement(name, None, without, without, self._cost(rest)))
            else:
                [stand_in] = self._names([best])
                lost = self._lost(self._swaps[place, best])
                found.append(Replacement(name, stand_in, lost, without, self._cost([*rest, best])))
        return found

    def _stand_ins(self, place: int) -> Iterator[int]:
        """The best first. A copy of this member may stand in, and a copy of another may not."""
        rest = self._without(self._panel[place])
        fits = replace(self._limits.after(rest), places=1).fitting() & np.isfinite(self._swaps[place])
        for feature in np.flatnonzero(fits)[np.argsort(self._swaps[place, fits], kind="stable")].tolist():
            if self._is_distinct(feature, rest):
                yield feature

    def _is_distinct(self, feature: int, others: list[int]) -> bool:
        nearest = self._worth.nearest(feature, others)
        return DistinctColumns(self._table, self._columns[nearest].tolist(), 1).admit(
            int(self._columns[feature])
        )

    def _without(self, member: int) -> list[int]:
        return [other for other in self._panel if other != member]

    def _lost(self, loss: float) -> float | None:
        return None if self._table.target is None else float(loss - self._loss) / self._separation

    def _cost(self, panel: Sequence[int]) -> float | None:
        return self._prices.cost(self._columns[list(panel)].tolist())

    def _places(self, columns: Sequence[int]) -> list[int]:
        return [self._place[column] for column in columns]

    def _names(self, panel: Sequence[int]) -> tuple[str, ...]:
        return tuple(self._table.columns.names[column] for column in sorted(self._columns[list(panel)]))
