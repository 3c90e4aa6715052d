"""Which interactions are worth places, in the pool or the panel, that they would not win unaided.

A linear model sees nothing in a parity. In a ten-feature entropy-cubo a triple is one term in 120 and a
single marker is in 36, so there too a few weak markers would push out even a perfect one.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kofn.information.measures import chance_information
from kofn.matrices.correlation import correlations, standardised
from kofn.objectives.candidates import FeatureTable
from kofn.selection.copies import DistinctColumns, by_relevance
from kofn.selection.interactions import Interaction, Scan, members, scan

# Between halved features. Below it, an echo of both members has under 1% of a pair's information.
_REPEAT_CORRELATION = 0.3


@dataclass
class Reservations:
    """The interactions among the `included` and the `free` columns, scanned for once within `work`."""

    table: FeatureTable
    included: Sequence[int]
    free: np.ndarray
    work: float

    @functools.cached_property
    def scan(self) -> Scan | None:
        # The strata of a censored target follow the censoring too.
        if not self.work or self.table.target is None or self.table.target.is_censored:
            return None
        ranked = np.array([*self.included, *by_relevance(self.table, self.free)], int)
        return scan(self.table, ranked[self.table.varies[ranked]], self.work)

    def in_pool(self, size: int, places: int) -> list[int]:
        """The members of interactions that are worth more than the weakest of the pool."""
        if self.scan is None or not self.scan.found:
            return []
        # Room for a triple at least, and for all the places that the pool can spare.
        n_weakest = max(3, size // 3, min(places, size - places))
        displaced = by_relevance(self.table, self.free)[:size][-n_weakest:]
        kept = self._outweighing(self.scan.found, displaced)
        return [column for column in members(kept) if column not in self.included]

    def in_panel(self, candidates: list[int], places: int) -> list[Interaction]:
        """The interactions among `candidates` that are worth some of the panel's free `places`."""
        if self.scan is None or not self.scan.found:
            return []
        found = [one for one in self.scan.found if set(one.columns) <= set(candidates)]
        displaced = by_relevance(self.table, np.setdiff1d(candidates, self.included))[:places]
        return self._outweighing(found, displaced)

    def replacements(self, panel: list[int], fixed: Sequence[int]) -> dict[int, int]:
        """{a column of `panel` that says no more than noise does: a further member of an interaction}."""
        assert self.scan is not None
        assert self.table.target is not None
        table, freedom = self.table, self.table.target.n_codes - 1
        interacting, rate = members(self.scan.found), 1 / (1 + self.scan.n_features)

        def is_idle(column: int) -> bool:
            cells = max(table.codes.levels[column] - 1, 1)
            chance = chance_information(cells * freedom, table.independent_samples, rate)
            return (
                column not in fixed and column not in interacting and table.binned.relevance[column] <= chance
            )

        idle = [column for column in reversed(by_relevance(table, np.array(panel))) if is_idle(column)]
        kept = [column for column in panel if column not in idle]
        return dict(zip(idle, DistinctColumns(table, kept, len(idle), interacting).admitted, strict=False))

    def _outweighing(self, found: Iterable[Interaction], displaced: list[int]) -> list[Interaction]:
        """Those worth more than the single features, one for each free place, that they would displace."""
        weakest_first = sorted(self.table.binned.relevance[displaced])
        kept: list[Interaction] = []
        for interaction in found:
            new = set(interaction.columns).difference(self.included, members(kept))
            if len(new) > len(weakest_first) or interaction.synergy <= sum(weakest_first[: len(new)]):
                continue
            if not any(self._repeats(interaction, earlier) for earlier in kept):
                kept.append(interaction)
                del weakest_first[: len(new)]
        return kept

    def _repeats(self, interaction: Interaction, earlier: Interaction) -> bool:
        """Whether it is the earlier interaction again, seen through correlated features."""
        own, others = (standardised(self.table.halves(one.columns)) for one in (interaction, earlier))
        return all(correlations(others, row).max() >= _REPEAT_CORRELATION for row in own)
