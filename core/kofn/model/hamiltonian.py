"""The energy function that every objective writes and every solver minimises."""

import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kofn.errors import InputError
from kofn.model.terms import Form, Terms, canonical, constant, expand
from kofn.runtime.checks import whole_number

MAX_VARIABLES = 1_000_000
_BATCH_CELLS = 1 << 22

TermDict = dict[tuple[int, ...], float]


class Hamiltonian:
    """An immutable polynomial of any order in n bits x, or in the spins Z = 1 - 2x.

    It keeps the form that it was given in, as arrays, and derives the other on first use. Hamiltonians add
    and subtract, with each other or with a number, and scale by a number.

    Args:
        n: The number of variables.
        blocks: Pairs of a (terms, order) array of variables and an array of coefficients, in any
            order. Like terms add up, and a variable may repeat within a term.
        form: Whether the variables are bits or spins.

    Raises:
        InputError: If a variable is out of range, or a coefficient is not finite.

    Example:
        >>> h = Hamiltonian(3, [([[0], [2]], [1.0, -2.0]), ([[0, 1]], [4.0])])
        >>> h.energy([1, 1, 0]), h.energy_of([2]), h.count_terms()
        (5.0, -2.0, {1: 2, 2: 1})
        >>> h.fix({0: 1}).binary_terms()
        {(): 1.0, (0,): 4.0, (1,): -2.0}
        >>> (2 * Hamiltonian.from_spin({(0,): 1.0})).binary_terms()
        {(): 2.0, (0,): -4.0}
        >>> (h - h / 2 + 1).energy_of([2])
        0.0
    """

    def __init__(self, n: int, blocks: Iterable[tuple[Any, Any]] = (), form: Form = "binary") -> None:
        if form not in ("binary", "spin"):
            raise InputError(f"form must be 'binary' or 'spin'; got {form!r}.")
        self.n = whole_number("n", n, 0, MAX_VARIABLES)
        self.form = form
        self._forms = {form: canonical((_checked(self.n, *block) for block in blocks), form)}

    @classmethod
    def from_binary(cls, terms: Mapping[tuple[int, ...], float], n: int | None = None) -> "Hamiltonian":
        """Build from {variables: coefficient} over bits. `n` defaults to the largest variable plus 1."""
        return cls._from_dict(terms, n, "binary")

    @classmethod
    def from_spin(cls, terms: Mapping[tuple[int, ...], float], n: int | None = None) -> "Hamiltonian":
        """Build from {variables: coefficient} over spins. `n` defaults to the largest variable plus 1."""
        return cls._from_dict(terms, n, "spin")

    @classmethod
    def _from_dict(cls, terms: Mapping[tuple[int, ...], float], n: int | None, form: Form) -> "Hamiltonian":
        by_order = defaultdict(list)
        for term in terms:
            if not isinstance(term, tuple) or not all(isinstance(i, int | np.integer) for i in term):
                raise InputError(f"A term is a tuple of variable numbers, such as (0, 2); got {term!r}.")
            by_order[len(term)].append(term)
        if n is None:
            n = 1 + max((max(term) for term in terms if term), default=-1)
        return cls(n, [(group, [terms[term] for term in group]) for group in by_order.values()], form)

    def arrays(self, form: Form) -> Mapping[int, Terms]:
        """The terms in `form`, by order: sorted, distinct, non-zero and read-only."""
        if form not in self._forms:
            shift, slope = {"binary": (1.0, -2.0), "spin": (0.5, -0.5)}[form]
            self._forms[form] = canonical(expand(self._forms[self.form], shift, slope), form)
        return MappingProxyType(self._forms[form])

    def binary_terms(self) -> TermDict:
        """{sorted variables: coefficient} over bits; () is the constant."""
        return self._as_dict("binary")

    def spin_terms(self) -> TermDict:
        """{sorted variables: coefficient} over spins; () is the constant."""
        return self._as_dict("spin")

    def _as_dict(self, form: Form) -> TermDict:
        return {
            tuple(term): coefficient
            for indices, coefficients in self.arrays(form).values()
            for term, coefficient in zip(indices.tolist(), coefficients.tolist(), strict=True)
        }

    @property
    def order(self) -> int:
        """The most variables in one term, which is the same in both forms."""
        return max(self._forms[self.form], default=0)

    @property
    def offset(self) -> float:
        """The constant of the binary form: the energy with nothing selected."""
        if self.form == "spin":
            return self.energy_of([])
        by_order = self._forms["binary"]
        return float(by_order[0].coefficients[0]) if 0 in by_order else 0.0

    @property
    def magnitude(self) -> float:
        """The sum of the coefficients' absolute values, which sets the scale of rounding errors."""
        return sum(float(np.abs(terms.coefficients).sum()) for terms in self._forms[self.form].values())

    def count_terms(self, form: Form = "binary") -> dict[int, int]:
        """{order: number of terms}, without the constant."""
        return {order: len(terms.coefficients) for order, terms in self.arrays(form).items() if order}

    def energy(self, x: ArrayLike) -> Any:
        """The energy of a 0/1 vector as a float, or of each row of a batch as an array."""
        try:
            bits = np.asarray(x)
        except ValueError as error:
            raise InputError(f"The rows of x must each have {self.n} bits.") from error
        if bits.ndim not in (1, 2) or bits.shape[-1] != self.n:
            raise InputError(f"x must be {self.n} bits, or rows of {self.n} bits; got shape {bits.shape}.")
        if not ((bits == 0) | (bits == 1)).all():
            raise InputError("x must hold only 0 and 1, also for a Hamiltonian in spin form (Z = 1 - 2x).")
        rows = np.atleast_2d(bits).astype(np.int8)
        values = rows if self.form == "binary" else 1 - 2 * rows
        energies = np.zeros(len(rows))
        for indices, coefficients in self._forms[self.form].values():
            step = max(1, _BATCH_CELLS // len(coefficients))
            for start in range(0, len(rows), step):
                batch = values[start : start + step]
                products = np.ones((len(batch), len(coefficients)), np.int8)
                for column in indices.T:
                    products *= batch.take(column, axis=1)
                # No BLAS: its sums depend on the number of threads.
                energies[start : start + step] += (products * coefficients).sum(axis=1)
        return float(energies[0]) if bits.ndim == 1 else energies

    def energy_of(self, selected: Iterable[int]) -> float:
        """The energy with just the variables in `selected` set to 1."""
        chosen = [whole_number("A selected variable", variable, 0, self.n - 1) for variable in selected]
        return float(self.energy(np.isin(np.arange(self.n), chosen)))

    def fix(self, bits: Mapping[int, int]) -> "Hamiltonian":
        """Substitute {variable: 0 or 1}. The other variables keep their order and are renumbered."""
        variables = _whole_numbers("A fixed variable", list(bits), self.n - 1)
        values = _whole_numbers("A fixed bit", list(bits.values()), 1)
        free = np.ones(self.n, bool)
        free[variables] = False
        factors = np.ones(self.n)
        factors[variables] = values if self.form == "binary" else 1 - 2 * values
        renumbered = np.cumsum(free) - 1
        blocks = []
        for order, (indices, coefficients) in self._forms[self.form].items():
            stays = free[indices]
            scaled = coefficients * factors[indices].prod(axis=1)
            remaining = stays.sum(axis=1)
            for size in range(order + 1):
                rows = (remaining == size) & (scaled != 0)
                kept = renumbered[indices[rows][stays[rows]]]
                blocks.append((kept.reshape(rows.sum(), size), scaled[rows]))
        return Hamiltonian(int(free.sum()), blocks, self.form)

    __array_ufunc__ = None  # So that a NumPy number on the left leaves the operator to this class.

    def __add__(self, other: "Hamiltonian | float") -> "Hamiltonian":
        if isinstance(other, numbers.Real):
            other = Hamiltonian(self.n, [constant(float(other))], self.form)
        if not isinstance(other, Hamiltonian):
            return NotImplemented
        blocks = [*self.arrays(self.form).values(), *other.arrays(self.form).values()]
        return Hamiltonian(max(self.n, other.n), blocks, self.form)

    def __mul__(self, factor: float) -> "Hamiltonian":
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        blocks = [(indices, factor * weights) for indices, weights in self.arrays(self.form).values()]
        return Hamiltonian(self.n, blocks, self.form)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Hamiltonian":
        return self * -1.0

    def __sub__(self, other: "Hamiltonian | float") -> "Hamiltonian":
        if not isinstance(other, Hamiltonian | numbers.Real):
            return NotImplemented
        return self + other * -1.0

    def __rsub__(self, other: float) -> "Hamiltonian":
        return (-self).__add__(other)

    def __truediv__(self, divisor: float) -> "Hamiltonian":
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        if divisor == 0:
            raise ZeroDivisionError("A Hamiltonian cannot be divided by zero.")
        blocks = [(indices, weights / divisor) for indices, weights in self.arrays(self.form).values()]
        return Hamiltonian(self.n, blocks, self.form)

    def __repr__(self) -> str:
        return f"Hamiltonian(n={self.n}, form={self.form!r}, terms by order={self.count_terms(self.form)})"


def _whole_numbers(what: str, values: list[Any], most: int) -> np.ndarray:
    """Checked one by one only if they are not plainly right, as there may be a million."""
    if not (set(map(type, values)) == {int} and min(values) >= 0 and max(values) <= most):
        values = [whole_number(what, value, 0, most) for value in values]
    return np.array(values, np.int64)


def _checked(n: int, variables: Any, weights: Any) -> Terms:
    try:
        indices, coefficients = np.asarray(variables), np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Terms need whole-number variables and real coefficients: {error}") from error
    if indices.ndim != 2 or coefficients.shape != (len(indices),):
        raise InputError(
            "A block of terms is a (terms, order) array of variables with one coefficient a row; "
            f"got shapes {indices.shape} and {coefficients.shape}."
        )
    if indices.size and (indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= n):
        raise InputError(
            f"With n = {n}, variables are whole numbers from 0 to {n - 1}; "
            f"got {indices.min()} to {indices.max()}."
        )
    if not np.isfinite(coefficients).all():
        row = np.flatnonzero(~np.isfinite(coefficients))[0]
        raise InputError(
            f"The term {tuple(indices[row].tolist())} has the coefficient {coefficients[row]}; "
            "coefficients must be finite."
        )
    return Terms(indices.astype(np.int32, copy=False), coefficients)
