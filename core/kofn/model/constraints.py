"""Linear constraints, and the one test of whether a selection keeps them."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kofn.errors import InputError
from kofn.runtime.checks import whole_number

_DOUBLE_BITS = 53
_MOST_DECIMALS = 20
_LARGEST_DECIMAL_SUM = 1e14  # Times the number of weights: the bounds' margin stays well under 1.


@dataclass(frozen=True)
class Linear:
    """The constraint lower <= Σ coefficients[i] x_i <= upper.

    Whole coefficients are compared exactly. Others may pass a bound by their rounding error, so that
    0.1 + 0.2 is within a budget of 0.3.

    Attributes:
        coefficients: {variable: weight}.
        lower: The least that the sum may be, or None.
        upper: The most that it may be, or None. Give the same number as `lower` for an equation.
        name: What files and messages call it.

    Raises:
        InputError: If there is no bound, the bounds cross, or a number is not finite.

    Example:
        >>> budget = Linear({0: 3.0, 1: 1.5, 2: 2.0}, upper=4)
        >>> energy = kofn.Hamiltonian.from_binary({(0,): -3.0, (1,): -2.0, (2,): -2.0})
        >>> kofn.solve(kofn.Problem(energy, constraints=[budget])).selected
        (1, 2)
    """

    coefficients: Mapping[int, float]
    lower: float | None = None
    upper: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.coefficients, "items"):
            raise InputError(
                f"A Linear takes a dict of {{variable: weight}}; got {type(self.coefficients).__name__}."
            )
        weights = {
            whole_number("A constraint's variable", variable, 0): _finite("weight", weight)
            for variable, weight in self.coefficients.items()
        }
        _finite("sum of weights", sum(map(abs, weights.values())))
        object.__setattr__(self, "coefficients", {i: weights[i] for i in sorted(weights) if weights[i]})
        if not isinstance(self.name, str | None):
            raise InputError(f"A constraint's name must be text; got {self.name!r}.")
        if self.lower is None and self.upper is None:
            raise InputError("A Linear needs lower, upper or both.")
        for side, unbounded in (("lower", -math.inf), ("upper", math.inf)):
            bound = getattr(self, side)
            is_open = bound is None or bound == unbounded
            object.__setattr__(self, side, None if is_open else _finite(f"{side} bound", bound))
        if self.lower is None and self.upper is None:  # Both were infinite. This bound rules out as little.
            object.__setattr__(self, "lower", -2.0 * sum(map(abs, weights.values())) + 0.0)
        if self.lower is not None and self.upper is not None and self.lower > self.upper:
            raise InputError(f"A constraint's lower bound {self.lower} is above its upper, {self.upper}.")

    @property
    def demand(self) -> str:
        """The bounds in words."""
        if self.lower == self.upper:
            return f"exactly {self.lower:.10g}"
        sides = (("at least", self.lower), ("at most", self.upper))
        return " and ".join(f"{words} {bound:.10g}" for words, bound in sides if bound is not None)


def _finite(what: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not abs(float(value)) < math.inf:
        raise InputError(f"A constraint's {what} must be a finite number; got {value!r}.")
    return float(value)


class Rows(NamedTuple):
    """Constraints as a sparse matrix: the entries starts[r] up to starts[r + 1] belong to row r.

    A row's weights lie on a grid so coarse that every sum of them is exact, in any order. Its bounds are
    widened by what that rounds away. So `lower <= total <= upper`, with no tolerance, is the test of
    feasibility, and every solver gets the same answer from it. An open side is infinite.
    """

    n: int
    starts: np.ndarray
    variables: np.ndarray
    weights: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    grid: np.ndarray
    is_whole: np.ndarray

    @classmethod
    def of(cls, constraints: Sequence[Linear], n: int) -> "Rows":
        sizes = np.array([len(row.coefficients) for row in constraints], np.int64)
        variables = np.array([i for row in constraints for i in row.coefficients], np.int64)
        weights = np.array([weight for row in constraints for weight in row.coefficients.values()], float)
        lower = np.array([-math.inf if row.lower is None else row.lower for row in constraints], float)
        upper = np.array([math.inf if row.upper is None else row.upper for row in constraints], float)

        owners = np.repeat(np.arange(len(sizes)), sizes)
        totals = np.bincount(owners, np.abs(weights), len(sizes))
        is_whole = np.bincount(owners, weights != np.rint(weights), len(sizes)) == 0
        is_whole &= totals < 2.0**_DOUBLE_BITS
        finest = np.ldexp(1.0, np.frexp(totals)[1] + 1 - _DOUBLE_BITS).clip(min=np.finfo(float).tiny)
        grid = np.where(is_whole, 1.0, finest)
        # A bound such as 0.29 * 100 is just under the whole number that it stands for.
        last_digits = np.minimum(2 * finest, 0.25)
        margin = np.where(is_whole, last_digits, (sizes + 1) * grid)
        lower = np.where(is_whole, np.ceil(lower - margin), lower - margin) + 0.0
        upper = np.where(is_whole, np.floor(upper + margin), upper + margin) + 0.0
        on_grid = np.rint(weights / grid[owners]) * grid[owners]
        return cls(n, np.r_[0, np.cumsum(sizes)], variables, on_grid, lower, upper, grid, is_whole)

    @property
    def owners(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.lower)), np.diff(self.starts))

    def dense(self) -> np.ndarray:
        """The weights, with a row for each constraint and a column for each variable."""
        matrix = np.zeros((len(self.lower), self.n))
        matrix[self.owners, self.variables] = self.weights
        return matrix

    def totals(self, bits: np.ndarray) -> np.ndarray:
        """Each row's sum at a 0/1 vector, or at each of a batch."""
        products = np.zeros((*bits.shape[:-1], len(self.weights) + 1))
        products[..., :-1] = bits[..., self.variables] * self.weights
        return np.add.reduceat(products, self.starts[:-1], axis=-1) * (np.diff(self.starts) > 0)

    def broken(self, bits: np.ndarray) -> np.ndarray:
        """Which rows a 0/1 vector breaks, or each of a batch."""
        totals = self.totals(bits)
        return (totals < self.lower) | (totals > self.upper)

    def reach(self, k: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each row can sum to, with k bits set or with any number."""
        return self._least(self.weights, k), 0.0 - self._least(-self.weights, k)

    def _least(self, weights: np.ndarray, k: int | None) -> np.ndarray:
        owners = self.owners
        if k is None:
            return np.bincount(owners, weights.clip(max=0), len(self.lower))
        ascending = weights[np.lexsort((weights, owners))]
        zeros_before = (ascending > 0) * (self.n - np.diff(self.starts))[owners]
        ranks = np.arange(len(weights)) - self.starts[owners] + zeros_before
        return np.bincount(owners, ascending * (ranks < k), len(self.lower))


class WholeRow(NamedTuple):
    """A constraint times `scale`, in whole numbers, which allows the same selections.

    A side that cannot be broken stands at the end of what the sum can reach.
    """

    variables: np.ndarray
    weights: np.ndarray
    lower: int
    upper: int
    scale: float

    @property
    def lowest(self) -> int:
        return int(self.weights.clip(max=0).sum())

    @property
    def highest(self) -> int:
        return int(self.weights.clip(min=0).sum())

    @property
    def can_break(self) -> bool:
        return self.lower > self.lowest or self.upper < self.highest


def in_whole_numbers(constraints: Sequence[Linear], rows: Rows) -> list[WholeRow]:
    """Each constraint by the least power of ten that makes it whole, or else by its grid in `rows`."""
    whole = []
    for number, constraint in enumerate(constraints):
        entries = slice(rows.starts[number], rows.starts[number + 1])
        weights = np.array(list(constraint.coefficients.values()))
        scale = 1.0 if rows.is_whole[number] else _power_of_ten(weights)
        if scale is None:
            weights = rows.weights[entries]
            scale = 1 / float(rows.grid[number])
        integers = np.rint(weights * scale).astype(np.int64)
        divisor = max(int(np.gcd.reduce(integers)), 1)
        row = WholeRow(rows.variables[entries], integers // divisor, 0, 0, scale / divisor)
        lower = np.clip(float(rows.lower[number]) * scale, row.lowest * divisor, (row.highest + 1) * divisor)
        upper = np.clip(float(rows.upper[number]) * scale, (row.lowest - 1) * divisor, row.highest * divisor)
        whole.append(row._replace(lower=-(math.floor(-lower) // divisor), upper=math.floor(upper) // divisor))
    return whole


def _power_of_ten(weights: np.ndarray) -> float | None:
    for digits in range(_MOST_DECIMALS + 1):
        scaled = weights * 10.0**digits
        if np.abs(scaled).sum() * len(scaled) > _LARGEST_DECIMAL_SUM:
            break
        if np.allclose(scaled, np.rint(scaled), rtol=2 * np.finfo(float).eps, atol=0):
            return 10.0**digits
    return None
