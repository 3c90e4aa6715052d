"""A mixed-integer program whose auxiliary variables stand for products of the problem's bits."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import kofn

Subset = tuple[int, ...]

_LARGEST_WEIGHT = 1e4
_ROOM = 1e-4


class Row(NamedTuple):
    columns: list[int] | np.ndarray
    weights: list[float] | np.ndarray
    sense: str
    limit: float


class Program:
    """Columns 0 to n - 1 are the bits, then come the products, then any slacks.

    Attributes:
        costs: The linear objective, by column.
        pair_costs: The quadratic objective, as arrays of first columns, second columns and weights.
    """

    def __init__(self, form: str, n: int, k: int | None) -> None:
        self.form, self.n, self.k = form, n, k
        self.products: dict[Subset, int] = {(i,): i for i in range(n)}
        self.slacks = 0
        self.costs: defaultdict[int, float] = defaultdict(float)
        self.pair_costs: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.rows: list[Row] = [] if k is None else [Row(list(range(n)), [1.0] * n, "=", k)]

    @property
    def size(self) -> int:
        return len(self.products) + self.slacks

    def columns(self, subsets: np.ndarray) -> np.ndarray:
        """The column of the product of each row of `subsets`, which is added if it is new."""
        if subsets.shape[1] == 1:
            return subsets[:, 0]
        known = self.products
        return np.array([known.setdefault(s, len(known)) for s in zip(*subsets.T.tolist(), strict=True)], int)

    def add_costs(self, columns: np.ndarray, weights: np.ndarray) -> None:
        for column, weight in zip(columns.tolist(), weights.tolist(), strict=True):
            self.costs[column] += weight

    def add_constraints(self, problem: kofn.Problem) -> None:
        """Rows of small whole numbers go in as they are.

        The others are scaled to suit Gurobi's tolerances and widened past them, so that no feasible
        selection is lost. One that only just breaks them is excluded when it turns up.
        """
        rows = problem.rows
        for number, (start, end) in enumerate(itertools.pairwise(rows.starts)):
            weights, lower, upper = rows.weights[start:end], rows.lower[number], rows.upper[number]
            largest = np.abs(weights).max(initial=0)
            if largest > _LARGEST_WEIGHT or (weights != np.rint(weights)).any():
                scale = _LARGEST_WEIGHT / largest
                weights, lower, upper = scale * weights, scale * lower - _ROOM, scale * upper + _ROOM
            sides = {"=": lower} if lower == upper else {">": lower, "<": upper}
            for sense, limit in sides.items():
                if math.isfinite(limit):
                    self.rows.append(Row(rows.variables[start:end], weights, sense, limit))

    def auxiliaries(self) -> Iterable[tuple[Subset, int]]:
        return itertools.islice(self.products.items(), self.n, None)

    def cap(self, subset: Subset, column: int) -> None:
        """One side of the convex hull: a product is at most each of its bits."""
        self.rows += [Row([column, bit], [1.0, -1.0], "<", 0) for bit in subset]

    def floor(self, subset: Subset, column: int) -> None:
        """The other side: a product is 1 when all of its bits are."""
        self.rows.append(Row([*subset, column], [1.0] * len(subset) + [-1.0], "<", len(subset) - 1))

    def cap_together(self, products: Iterable[tuple[Subset, int]]) -> None:
        """What `cap` does to whole numbers, in one row for each bit. Its relaxation is weaker."""
        holders = defaultdict(list)
        for subset, column in products:
            for bit in subset:
                holders[bit].append(column)
        for bit, columns in holders.items():
            self._limit_sum(columns, "<", len(columns), bit)

    def add_cuts(self) -> int:
        """Multiply sum(x) = k by each product S: the products one larger than S sum to (k - |S|) S.

        Returns the size up to which every product is present. These rows alone then hold those products
        to their bits, since a sum of k - |S| values of at most 1 needs all that can be 1.
        """
        assert self.k is not None
        extensions = defaultdict(list)
        for subset, column in self.auxiliaries():
            for parent in itertools.combinations(subset, len(subset) - 1):
                if parent in self.products:
                    extensions[parent].append(column)
        whole: defaultdict[int, int] = defaultdict(int)
        for parent, columns in extensions.items():
            room = self.k - len(parent)
            if len(columns) == self.n - len(parent):
                whole[len(parent)] += 1
                self._limit_sum(columns, "=", room, self.products[parent])
            elif len(columns) > room:
                self._limit_sum(columns, "<", room, self.products[parent])
        return next(size for size in itertools.count(1) if whole[size] < max(1, math.comb(self.n, size)))

    def _limit_sum(self, columns: list[int], sense: str, factor: int, column: int) -> None:
        self.rows.append(Row([*columns, column], [1.0] * len(columns) + [-factor], sense, 0))
