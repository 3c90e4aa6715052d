"""What a vendor supplies: correlations, and nothing else.

The core centres, penalises and sparsifies, trains the donors on its own simulator, fixes the edges and
finishes. A vendor's solver is a `Backend` and a subclass of `TransferSolver`.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kofn.errors import InputError, SolverError
from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.mixers import Mixer, checked_count, xy_pairs
from kofn.runtime.threads import Deadline

Term = tuple[int, ...]

_PARITY_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Circuit:
    """A QAOA circuit: each layer applies exp(-i gamma H), and then the mixer.

    So a spin term c Z_S is a rotation by 2 gamma c. Qubit q is variable q of the Hamiltonian, and Z = +1
    where it reads 0.

    Attributes:
        hamiltonian: H; read it with `spin_terms()`. Its constant is only a phase. A qubit may be in no
            term, and earlier fixings can raise the order past the problem's.
        hints: The JSON values that the sparsifier left for this Hamiltonian, such as a device and a
            layout. Empty without a sparsifier. The evaluations of one round share both.
        mixer: "x" starts from `|+...+>`, and applies exp(-i beta X) to every qubit. "xy-ring" and
            "xy-complete" start from the Dicke state, the equal sum of all states with k bits set, and apply
            exp(-i beta (XX + YY) / 2) to each of `pairs` in turn.
        k: The count that an XY mixer keeps. It is None under the X mixer.

    Raises:
        InputError: If the angles do not pair up, or an XY mixer has no k.

    Example:
        >>> circuit = Circuit(Hamiltonian(4), [0.3], [-0.4], mixer="xy-ring", k=2)
        >>> circuit.n, circuit.p, circuit.pairs
        (4, 1, [(0, 1), (2, 3), (1, 2), (0, 3)])
    """

    hamiltonian: Hamiltonian
    gammas: Sequence[float]
    betas: Sequence[float]
    hints: Mapping[str, Any] = field(default_factory=dict)
    mixer: Mixer = "x"
    k: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", checked_count(self.mixer, self.n, self.k))
        for name in ("gammas", "betas"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        if len(self.gammas) != len(self.betas) or not np.isfinite([self.gammas, self.betas]).all():
            raise InputError(
                f"Each layer needs one finite gamma and one finite beta; got {self.gammas} and {self.betas}."
            )

    @property
    def n(self) -> int:
        """Qubits."""
        return self.hamiltonian.n

    @property
    def p(self) -> int:
        """Layers."""
        return len(self.gammas)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The qubits of an XY mixer's gates, in order. The X mixer has none."""
        return [(first, second) for first, second in xy_pairs(self.mixer, self.n).tolist()]


@dataclass(frozen=True)
class Plan:
    """The most that one `solve` will ask for. It asks for less if fixing stops early.

    Attributes:
        qubits: The width of the first round's circuits. Each round has one fewer.
        p: Layers in each circuit.
        deadline: `deadline.check()` turns true when the time for fixing is up. The core checks it between
            evaluations; a backend that waits for long should too, and then raise `OutOfTime`.
        mixer: That of every circuit.
        k: The count that an XY mixer keeps in the first round, or None.
        on_cluster: This solve is one task of a Dask cluster. Its files may not be those of the other tasks,
            and it runs again if its worker dies.

    Example:
        >>> Plan(qubits=20, p=1, rounds=4, evaluations_per_round=3).evaluations
        12
    """

    qubits: int
    p: int
    rounds: int
    evaluations_per_round: int
    deadline: Deadline = field(default_factory=lambda: Deadline(None))
    mixer: Mixer = "x"
    k: int | None = None
    on_cluster: bool = False

    @property
    def evaluations(self) -> int:
        """The most calls of `Backend.correlations`."""
        return self.rounds * self.evaluations_per_round


class Correlations(NamedTuple):
    """<Z_S> for each term S that was asked for, in order, and each one's standard error (0 if exact).

    Example:
        >>> values, errors = Correlations(np.array([0.5, -0.25]), np.zeros(2))
    """

    values: np.ndarray
    errors: np.ndarray


class OutOfTime(SolverError):
    """The plan's deadline cut an evaluation short. The core keeps the edges so far, and finishes.

    Example:
        >>> issubclass(OutOfTime, SolverError)
        True
    """


class Backend(ABC):
    """Measures Z correlations in QAOA states.

    One `solve` makes one backend, and calls `begin` once, `correlations` at most `plan.evaluations` times,
    and then `details`, all on the caller's thread. The same problem, options, seed and earlier correlations
    give the same circuits and seeds in the same order, so saved jobs can be matched to a repeated run.

    Attributes:
        mixers: Those that it can build. A solver refuses any other before it calls `begin`.

    Example:
        >>> class Coins(Backend):
        ...     def correlations(self, circuit, terms, seed):
        ...         bits = np.random.default_rng(seed).integers(2, size=(100, circuit.n))
        ...         return correlations_from_bits(bits, terms)
        >>> Coins().check_mixer("xy-ring")
        Traceback (most recent call last):
        kofn.errors.InputError: Coins cannot run the mixer xy-ring. It runs: x.
    """

    mixers: ClassVar[Sequence[Mixer]] = ("x",)

    def check_mixer(self, mixer: Mixer) -> None:
        """Raise `InputError` unless it is one of `mixers`."""
        if mixer not in self.mixers:
            raise InputError(
                f"{type(self).__name__} cannot run the mixer {mixer}. It runs: {', '.join(self.mixers)}."
            )

    def begin(self, plan: Plan) -> None:  # noqa: B027
        """Learn the plan: state what it will cost, or refuse it with a `KofnError`."""

    @abstractmethod
    def correlations(self, circuit: Circuit, terms: Sequence[Term], seed: int) -> Correlations:
        """One evaluation.

        Args:
            circuit: What to run.
            terms: Each is a sorted tuple of one or more qubits.
            seed: For any chance; it is below 2^31.

        Returns:
            A finite value and a standard error for each term.

        Raises:
            OutOfTime: If the plan's deadline passes first.
        """

    def details(self) -> Mapping[str, Any]:
        """JSON values to add to the result's `details`. Say here whether the device was simulated."""
        return {}


def terms_by_order(terms: Sequence[Term], n: int) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each order among `terms`: their positions, and their qubits as one sorted row each."""
    positions = defaultdict(list)
    for position, term in enumerate(terms):
        positions[len(term)].append(position)
    for order, group in positions.items():
        qubits = np.sort(np.array([terms[position] for position in group], np.int64), axis=1)
        if not order or qubits.min() < 0 or qubits.max() >= n or (np.diff(qubits) == 0).any():
            raise InputError(f"A term is a tuple of one or more distinct qubits from 0 to {n - 1}.")
        yield group, qubits


def correlations_from_bits(bits: ArrayLike, terms: Sequence[Term]) -> Correlations:
    """Mean parities of measured shots.

    Args:
        bits: One row a shot, with column q for qubit q.
        terms: Tuples of qubits.

    Returns:
        Each term's <Z_S> and its standard error.

    Raises:
        InputError: If `bits` holds anything but 0 and 1, or a term names a qubit that it lacks.

    Example:
        >>> correlations_from_bits([[0, 1], [1, 0]], [(0,), (0, 1)]).values.tolist()
        [0.0, -1.0]
    """
    measured = np.asarray(bits)
    if measured.ndim != 2 or not len(measured) or not ((measured == 0) | (measured == 1)).all():
        raise InputError(f"bits must be 0 or 1, with one row for each shot; got shape {measured.shape}.")
    shots, n = measured.shape
    packed = np.ascontiguousarray(np.packbits(measured.astype(bool), axis=0).T)
    odd = np.empty(len(terms))
    step = max(1, _PARITY_CELLS // shots)
    for positions, qubits in terms_by_order(terms, n):
        for start in range(0, len(qubits), step):
            parities = np.bitwise_xor.reduce(packed[qubits[start : start + step]], axis=1)
            odd[positions[start : start + step]] = np.bitwise_count(parities).sum(axis=1)
    # One imagined shot of each parity keeps a few unanimous shots from claiming an error of zero.
    share = (odd + 1) / (shots + 2)
    return Correlations(1 - 2 * odd / shots, 2 * np.sqrt(share * (1 - share) / shots))
