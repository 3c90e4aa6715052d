"""What a solver is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.runtime.checks import whole_number

Status = Literal["optimal", "feasible"]


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `hamiltonian` with exactly `k` bits set, or with any number if `k` is None.

    Attributes:
        hamiltonian: The energy; lower is better.
        k: How many variables to choose.
        names: What each variable stands for, where that is known.
        hints: JSON values that a sparsifier leaves for a solver, such as an embedding.
        maximise: The energy is minus a value that its author maximises. Solvers need not care.

    Raises:
        InputError: If k or the number of names does not fit the variables.

    Example:
        >>> Problem(Hamiltonian.from_binary({(0, 2): -1.0}), k=2, names="abc").n
        3
    """

    hamiltonian: Hamiltonian
    k: int | None = None
    names: Sequence[str] | None = field(default=None, repr=False)
    hints: Mapping[str, Any] = field(default_factory=dict, repr=False)
    maximise: bool = field(default=False, repr=False)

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

    @property
    def n(self) -> int:
        """The number of variables."""
        return self.hamiltonian.n

    def value_of(self, energy: float) -> float:
        """An energy in the author's own sense. It also turns such a value into an energy.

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


@dataclass(frozen=True)
class Result:
    """A checked answer.

    Attributes:
        selected: Sorted indices; exactly k of them if the problem has a k.
        energy: Recomputed on the caller's Hamiltonian.
        status: "optimal" means proved.
        bound: No selection has a lower energy. None if the solver proves nothing.
        seconds: Wall time, without imports and compilation.
        details: The solver's own account of the run.
        value: The energy in the problem's own sense, which is minus the energy for a maximum.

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
