"""What a solver is asked, and what it answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kofn.errors import Infeasible, InputError
from kofn.model.constraints import Linear, Rows
from kofn.model.hamiltonian import Hamiltonian
from kofn.runtime.checks import whole_number

Status = Literal["optimal", "feasible"]


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `hamiltonian` with exactly `k` bits set, or any number if `k` is None, within `constraints`.

    Attributes:
        hamiltonian: The energy; lower is better.
        k: How many variables to choose.
        names: What each variable stands for, where that is known.
        hints: JSON values that a sparsifier leaves for a solver, such as an embedding.
        maximise: The energy is minus a value to be maximised. This affects only `Result.value`.
        constraints: `Linear` constraints, which every answer keeps.

    Raises:
        InputError: If k, the number of names or a constraint does not fit the variables.

    Example:
        >>> Problem(Hamiltonian.from_binary({(0, 2): -1.0}), k=2, names="abc").n
        3
    """

    hamiltonian: Hamiltonian
    k: int | None = None
    names: Sequence[str] | None = field(default=None, repr=False)
    hints: Mapping[str, Any] = field(default_factory=dict, repr=False)
    maximise: bool = field(default=False, repr=False)
    constraints: Sequence[Linear] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.hamiltonian, Hamiltonian):
            raise InputError(f"A Problem needs a kofn.Hamiltonian; got {type(self.hamiltonian).__name__}.")
        if self.k is not None:
            object.__setattr__(self, "k", whole_number("k", self.k, 0))
            if self.k > self.n:
                raise InputError(f"Cannot choose k = {self.k} of only {self.n} variables.")
        if self.names is not None:
            object.__setattr__(self, "names", tuple(map(str, self.names)))
            if len(self.names) != self.n:
                raise InputError(f"{len(self.names)} names were given for {self.n} variables.")
        if not isinstance(self.constraints, Iterable):
            raise InputError(f"constraints must be a list of kofn.Linear; got {self.constraints!r}.")
        object.__setattr__(self, "constraints", tuple(self.constraints))
        for constraint in self.constraints:
            if not isinstance(constraint, Linear):
                raise InputError(f"A constraint must be a kofn.Linear; got {type(constraint).__name__}.")
            if (last := max(constraint.coefficients, default=-1)) >= self.n:
                raise InputError(f"A constraint names the variable {last}; they are 0 to {self.n - 1}.")

    @property
    def n(self) -> int:
        """The number of variables."""
        return self.hamiltonian.n

    @cached_property
    def rows(self) -> Rows:
        """The constraints as arrays, without k."""
        return Rows.of(self.constraints, self.n)

    @cached_property
    def rows_with_k(self) -> Rows:
        """The constraints as arrays, and k, if there is one, as the last row."""
        if self.k is None:
            return self.rows
        return Rows.of([*self.constraints, self.count_constraint], self.n)

    @property
    def count_constraint(self) -> Linear:
        """k as a constraint, for a problem that has one."""
        return Linear(dict.fromkeys(range(self.n), 1), self.k, self.k, "k")

    def is_feasible(self, selected: Iterable[int]) -> bool:
        """Whether these variables are k in number and keep every constraint.

        Example:
            >>> problem = Problem(Hamiltonian(3), k=2, constraints=[Linear({0: 1, 1: 1}, upper=1)])
            >>> problem.is_feasible([0, 2]), problem.is_feasible([0, 1]), problem.is_feasible([2])
            (True, False, False)
        """
        bits = np.zeros(self.n, bool)
        bits[[whole_number("A selected variable", variable, 0, self.n - 1) for variable in selected]] = True
        return bool(self.allows(bits))

    def allows(self, x: ArrayLike) -> Any:
        """Whether a 0/1 vector is feasible, or each row of a batch.

        Example:
            >>> Problem(Hamiltonian(2), k=1).allows([[0, 1], [1, 1]]).tolist()
            [True, False]
        """
        bits = np.asarray(x)
        if bits.ndim not in (1, 2) or bits.shape[-1] != self.n:
            raise InputError(f"x must be {self.n} bits, or rows of {self.n} bits; got shape {bits.shape}.")
        allowed = np.ones(bits.shape[:-1], bool)
        if self.k is not None:
            allowed &= bits.sum(axis=-1) == self.k
        if self.constraints:
            allowed &= ~self.rows.broken(bits).any(axis=-1)
        return allowed[()]

    def fix(self, bits: Mapping[int, int]) -> "Problem":
        """What is left once {variable: 0 or 1} is settled. The others keep their order and are renumbered.

        Constraints that can no longer be broken are dropped, and so are the hints.

        Raises:
            Infeasible: If k or a single constraint is then out of reach.

        Example:
            >>> problem = Problem(Hamiltonian(3), k=2, constraints=[Linear({0: 3, 1: 2, 2: 1}, upper=4)])
            >>> rest = problem.fix({0: 1})
            >>> rest.k, rest.constraints[0].coefficients, rest.constraints[0].upper
            (1, {0: 2.0, 1: 1.0}, 1.0)
        """
        hamiltonian = self.hamiltonian.fix(bits)
        free = [variable for variable in range(self.n) if variable not in bits]
        k = self.k
        if k is not None:
            k -= sum(map(int, bits.values()))
            if not 0 <= k <= len(free):
                raise Infeasible(f"No selection of k = {self.k} has these variables fixed.")
        names = None if self.names is None else [self.names[variable] for variable in free]
        constraints = self._constraints_on(free, [variable for variable in bits if bits[variable]])
        return replace(self, hamiltonian=hamiltonian, k=k, names=names, hints={}, constraints=constraints)

    def _constraints_on(self, free: list[int], ones: list[int]) -> list[Linear]:
        if not self.constraints:
            return []
        rows = self.rows
        settled = rows.totals(np.isin(np.arange(self.n), ones))
        lower = rows.lower - settled
        upper = rows.upper - settled
        lowest, highest = rows._replace(weights=rows.weights * np.isin(rows.variables, free)).reach()
        out_of_reach = (lowest > upper) | (highest < lower) | (lower > upper)
        if out_of_reach.any():
            raise Infeasible(f"No selection keeps {self.constraint_name(int(out_of_reach.argmax()))}.")
        renumbered = {variable: number for number, variable in enumerate(free)}
        left = []
        for row in np.flatnonzero((lowest < lower) | (highest > upper)).tolist():
            whole = self.constraints[row]
            weights = {renumbered[i]: weight for i, weight in whole.coefficients.items() if i in renumbered}
            left.append(Linear(weights, lower[row], upper[row], whole.name))
        return left

    def constraint_name(self, row: int) -> str:
        """How messages refer to a constraint.

        Example:
            >>> Problem(Hamiltonian(1), constraints=[Linear({0: 2}, upper=1, name="cost")]).constraint_name(0)
            "the constraint 'cost'"
        """
        name = self.constraints[row].name
        return f"constraint {row}" if name is None else f"the constraint {name!r}"

    def value_of(self, energy: float) -> float:
        """The objective's value at this energy: minus the energy if `maximise` is set, and vice versa.

        Example:
            >>> Problem(Hamiltonian(2), maximise=True).value_of(-564.0)
            564.0
        """
        return 0.0 - energy if self.maximise else energy


@dataclass(frozen=True)
class Answer:
    """What a `Solver` claims about the problem that it was handed. `kofn.solve` checks it.

    Attributes:
        selected: The variables set to 1.
        optimal: True only with a proof.
        bound: A proved lower bound on the energy.
        energy: The solver's own figure, if it has one. A wrong one voids `optimal` and `bound`.
        details: JSON values about the run. Set "stopped_by_clock" when the time limit ended it.
        resolution: How far `optimal`, `bound` and `energy` may be off, in units of energy, because the
            solver rounds or has tolerances. A proof that is too coarse for the problem becomes a bound.
        pool: Other selections that it found, in any order.
        pool_optimal: True only with a proof that these and `selected` hold the best selections, as many as
            `Solver.solve_pool` was asked for, or all that there are.
        trace: (seconds since the solver was called, energy) for each improvement.

    Example:
        A solver that rounds each of 20 coefficients to a thousandth compares two energies to within 0.02:

        >>> Answer([0, 2], optimal=True, resolution=20 * 0.001).resolution
        0.02
    """

    selected: Sequence[int]
    optimal: bool = False
    bound: float | None = None
    energy: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    resolution: float = 0.0
    pool: Sequence[Sequence[int]] = ()
    pool_optimal: bool = False
    trace: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Result:
    """A checked answer.

    Attributes:
        selected: Sorted indices; exactly k of them if the problem has a k, and within its constraints.
        energy: Recomputed on the caller's Hamiltonian.
        status: "optimal" means proved.
        bound: No selection has a lower energy. None if the solver proves nothing.
        seconds: Wall time, without imports and compilation.
        details: The solver's own account of the run.
        value: The energy in the problem's own sense, which is minus the energy for a maximum.
        pool: Distinct feasible (selected, energy), best first, up to as many as `solve` was asked for.
            The first is this result. `details["pool_optimal"]` says if they are proved the best.
        trace: (seconds, energy) for each improvement, ending at `energy`.

    Example:
        >>> result = kofn.solve(Problem(Hamiltonian.from_binary({(0,): 1.0, (1,): -2.0}), maximise=True))
        >>> result.selected, result.status, result.energy, result.value
        ((1,), 'optimal', -2.0, 2.0)
    """

    selected: tuple[int, ...]
    energy: float
    status: Status
    bound: float | None
    seconds: float
    details: dict[str, Any]
    value: float
    pool: list[tuple[tuple[int, ...], float]] = field(default_factory=list, repr=False)
    trace: list[tuple[float, float]] = field(default_factory=list, repr=False)
