"""Pairs and triples that say more together than apart, which screening by single features would lose."""

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kofn.information.measures import chance_information, entropy_of_counts
from kofn.information.synergy import BitLayout, parity_information, synergies_above
from kofn.matrices.blocks import map_blocks
from kofn.objectives.candidates import FeatureTable
from kofn.runtime.wording import listed
from kofn.selection.additivity import AdditivityTest

# About a tenth of a second: every pair of 10,000 features in 200 samples.
DEFAULT_SCAN_WORK = 1e9
# The chance that anything in a table of noise passes a test of all its features, pairs or triples.
FALSE_ALARM_RATE = 0.001

# Of each order. A panel has room for few, and each test fits two models.
_MOST_TESTED = 40


@dataclass(frozen=True)
class Interaction:
    """Columns whose effects do not add up. Together they say `synergy` bits more than their parts."""

    columns: tuple[int, ...]
    synergy: float


@dataclass(frozen=True)
class Scan:
    """What beat chance, strongest first, and among how many features pairs and triples were tried."""

    found: tuple[Interaction, ...]
    n_features: int
    pair_reach: int
    triple_reach: int

    def named(self, names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(names[column] for column in one.columns) for one in self.found)

    def describe(self, names: Sequence[str]) -> str:
        def among(reach: int) -> str:
            return f"all {reach:,}" if reach == self.n_features else f"the {reach:,} most relevant"

        tried = f"pairs of {among(self.pair_reach)} features and triples of {among(self.triple_reach)}"
        if not self.found:
            return f"Scanned {tried} for interactions: none beat chance."
        strongest = listed([" + ".join(group) for group in self.named(names)], 3)
        return f"Scanned {tried} for interactions: {strongest} beat chance."


def scan(table: FeatureTable, ranked: np.ndarray, work: float) -> Scan:
    """Try every pair, then every triple, among as many of `ranked` as `work` allows for each."""
    assert table.target is not None
    columns, classes = table.columns, table.target.codes
    layout = BitLayout(classes)
    test = _Test(layout.sizes, table.independent_samples)
    reached = ranked[: test.reach(2, len(ranked), work)]
    if not len(reached):
        return Scan((), len(ranked), 0, 0)
    in_order = np.sort(reached)  # Neighbours are the quicker to read.
    blocks = map_blocks(
        lambda block: layout.packed(table.halves(block)), in_order, len(classes), "Halving features"
    )
    features = np.concatenate(blocks)

    additivity = AdditivityTest(
        classes, table.known_causes(), columns.read(ranked[:1]), table.independent_samples
    )

    def among(chosen: np.ndarray, order: int) -> list[Interaction]:
        if not len(chosen):
            return []
        rows = features[np.searchsorted(in_order, chosen)]
        groups, synergies = synergies_above(layout, rows, order, test.chance(order, len(chosen)))
        least = test.chance(order, len(chosen), freedom=1)
        promising = np.flatnonzero(parity_information(layout, rows, groups) > least)
        found = []
        for place in promising[np.argsort(-synergies[promising], kind="stable")[:_MOST_TESTED]]:
            group = sorted(chosen[groups[place]].tolist())
            if additivity.bits_beyond(columns.read(group), table.halves(group)) > least:
                found.append(Interaction(tuple(group), float(synergies[place])))
        return found

    pairs = among(reached, 2)
    # A feature with one partner is the likeliest to have two, so those lead the triples.
    reach = test.reach(3, len(reached), work)
    if 2 * reach < len(ranked):  # Three features with no signal of their own are then seldom all in reach.
        reach = test.reach(3, len(reached), work / 10)
    leading = list(dict.fromkeys([*members(pairs), *reached[:reach].tolist()]))[:reach]
    found = sorted([*pairs, *among(np.array(leading, int), 3)], key=lambda one: -one.synergy)
    return Scan(tuple(found), len(ranked), len(reached), reach)


def members(interactions: Iterable[Interaction]) -> list[int]:
    return list(dict.fromkeys(column for interaction in interactions for column in interaction.columns))


@dataclass(frozen=True)
class _Test:
    """The test of synergy for classes of these sizes."""

    sizes: np.ndarray
    independent_samples: float

    def chance(self, order: int, n: int, freedom: int | None = None) -> float:
        """The bits that noise reaches among n features, with Bonferroni's correction.

        `freedom` is for two classes, and by default that of the synergy.
        """
        freedom = (freedom or (1 if order == 2 else 3)) * (len(self.sizes) - 1)
        rate = FALSE_ALARM_RATE / math.comb(n, order)
        return chance_information(freedom, self.independent_samples, rate)

    def reach(self, order: int, n: int, work: float) -> int:
        """The most features whose groups fit in `work`, and among which a perfect one could pass."""
        look = 2 ** (order - 1) * (np.ceil(self.sizes / 64).sum() / 2 + 2 * (len(self.sizes) + 1))
        perfect = min(entropy_of_counts(self.sizes), order)

        def is_past(size: int) -> bool:
            return math.comb(size, order) * look > work or self.chance(order, size) >= perfect

        fitting = bisect.bisect_left(range(order, n + 1), True, key=is_past)
        return order + fitting - 1 if fitting else 0
