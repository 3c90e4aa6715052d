"""Pairs and triples that say more together than apart, which screening by single features would lose."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kofn.information.measures import chance_information, entropy_of_counts
from kofn.information.synergy_kernel import Planes, best_thirds, joint_information
from kofn.matrices.columns import Columns
from kofn.runtime.threads import parallel_map

DEFAULT_SCAN_WORK = 1e9
# The chance that a scan of pure noise admits anything, for each order.
FALSE_ALARM_RATE = 0.001

_MOST_KEPT = 200
_MOST_NAMED = 3
_PARTNERS_A_FEATURE = 4
_FEATURES_A_TASK = 16
_WORD = 64


@dataclass(frozen=True)
class Interaction:
    """Columns whose information about the label exceeds that of their parts by `synergy` bits."""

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
        count = f"{_MOST_KEPT} or more" if len(self.found) == _MOST_KEPT else len(self.found)
        strongest = "; ".join(" + ".join(group) for group in self.named(names)[:_MOST_NAMED])
        return f"Scanned {tried} for interactions: {count} beat chance, led by {strongest}."


def halves(columns: Columns, chosen: Sequence[int] | np.ndarray) -> np.ndarray:
    """Each chosen column as a row of bits, cut on whichever side of its median is the more even."""
    values = columns.read(list(chosen))
    medians = np.sort(values)[:, [(columns.n_samples - 1) // 2]]
    above, from_median = values > medians, values >= medians
    unevenness = [
        np.abs(2 * bits.sum(axis=1, keepdims=True) - columns.n_samples) for bits in (above, from_median)
    ]
    return np.where(unevenness[0] <= unevenness[1], above, from_median)


def scan(columns: Columns, classes: np.ndarray, ranked: np.ndarray, work: float) -> Scan:
    """Try every pair, then every triple, among as many of `ranked` as `work` allows for each."""
    scanner = _Scanner(classes)
    reached = ranked[: scanner.reach(2, len(ranked), work)]
    planes = scanner.planes(columns, reached)
    found = scanner.pairs(planes)

    # A feature with one partner is the likeliest to have two, so those lead the triples.
    leading = dict.fromkeys([*(i for pair in found for i in pair.columns), *range(len(reached))])
    kept = np.array(list(leading), int)[: scanner.reach(3, len(reached), work)]
    triples = scanner.triples(planes._replace(bits=np.ascontiguousarray(planes.bits[:, kept])))
    found += [Interaction(tuple(kept[list(triple.columns)]), triple.synergy) for triple in triples]
    named = [Interaction(tuple(sorted(reached[list(one.columns)].tolist())), one.synergy) for one in found]
    return Scan(tuple(_strongest(named)), len(ranked), len(reached), len(kept))


def _strongest(found: list[Interaction]) -> list[Interaction]:
    return sorted(found, key=lambda one: -one.synergy)[:_MOST_KEPT]


class _Scanner:
    def __init__(self, classes: np.ndarray) -> None:
        sizes = np.bincount(classes)
        words = -(-sizes // _WORD)
        self._n_samples, self._n_classes = len(classes), len(sizes)
        self._label_entropy = entropy_of_counts(sizes)
        self._class_ends = np.cumsum(words)
        self._slots = np.empty(len(classes), int)
        for label, first_word in enumerate(self._class_ends - words):
            self._slots[classes == label] = _WORD * first_word + np.arange(sizes[label])

    def reach(self, order: int, n: int, work: float) -> int:
        """The most features whose subsets of this order fit in `work`: words read and counts looked up."""
        look = 2 ** (order - 1) * (self._class_ends[-1] / 2 + 2 * (self._n_classes + 1))
        most = bisect.bisect_right(range(n + 1), work / look, key=lambda size: math.comb(size, order)) - 1
        return most if most >= order else 0

    def planes(self, columns: Columns, chosen: np.ndarray) -> Planes:
        blocks = parallel_map(
            lambda start: self._packed(halves(columns, chosen[start : start + _FEATURES_A_TASK])),
            range(0, len(chosen), _FEATURES_A_TASK),
            "Halving blocks of features",
        )
        occupied = self._packed(np.ones((1, self._n_samples), bool))
        counts = np.arange(self._n_samples + 1)
        bits = np.ascontiguousarray(np.concatenate([occupied[:0], *blocks]).T)
        return Planes(bits, occupied[0], self._class_ends, counts * np.log2(counts.clip(min=1)))

    def pairs(self, planes: Planes) -> list[Interaction]:
        n = planes.bits.shape[1]
        singles = self._joint(planes)
        threshold = self._chance(math.comb(n, 2), freedom=1)

        def from_block(start: int) -> list[Interaction]:
            found = []
            for first in range(start, min(start + _FEATURES_A_TASK, n)):
                synergy = (self._joint(planes, first) - singles)[first + 1 :] - singles[first]
                passed = np.flatnonzero(synergy > threshold)
                for later in passed[np.argsort(-synergy[passed], kind="stable")[:_PARTNERS_A_FEATURE]]:
                    found.append(Interaction((first, first + 1 + later), float(synergy[later])))
            return found

        blocks = parallel_map(from_block, range(0, n, _FEATURES_A_TASK), "Scanning pairs")
        return _strongest([one for block in blocks for one in block])

    def triples(self, planes: Planes) -> list[Interaction]:
        n = planes.bits.shape[1]
        singles = self._joint(planes)
        pairs = np.array([self._joint(planes, first) for first in range(n)])
        threshold = self._chance(math.comb(n, 3), freedom=3)

        def from_first(first: int) -> list[Interaction]:
            thirds, synergy = best_thirds(planes, first, singles, pairs, self._label_entropy)
            seconds = np.flatnonzero(synergy > threshold).tolist()
            return [
                Interaction((first, second, thirds[second]), float(synergy[second])) for second in seconds
            ]

        return _strongest(
            [one for block in parallel_map(from_first, range(n), "Scanning triples") for one in block]
        )

    def _joint(self, planes: Planes, *given: int) -> np.ndarray:
        return joint_information(
            planes, np.array(given, np.int64), max(given, default=-1) + 1, self._label_entropy
        )

    def _chance(self, looks: int, freedom: int) -> float:
        """The synergy that noise reaches in so many looks, with Bonferroni's correction."""
        rate = FALSE_ALARM_RATE / max(looks, 1)
        return chance_information(freedom * (self._n_classes - 1), self._n_samples, rate)

    def _packed(self, rows: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(rows), _WORD * self._class_ends[-1]), bool)
        padded[:, self._slots] = rows
        return np.packbits(padded, axis=1).view(np.uint64)
