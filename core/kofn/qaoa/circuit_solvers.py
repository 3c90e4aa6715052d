"""Edge fixing by measured correlations, on any backend. The angles are transferred or optimised."""

import importlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from kofn.errors import InputError, PluginError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.plugins.registry import make_part
from kofn.qaoa.backend import Backend, Circuit, Correlations, OutOfTime, Plan
from kofn.qaoa.recursion import Edge, EdgeFixingSolver, Ranker, edges_of
from kofn.qaoa.training import angles_for, draw_donor, ramp, spread, train, train_all
from kofn.runtime.checks import checked_seed
from kofn.runtime.threads import Deadline
from kofn.sparsifiers.run import sparsify

MAX_DONOR_SIZE = 20
_DIGITS = 12

Evaluate = Callable[[np.ndarray], float]


@dataclass(kw_only=True, eq=False)
class CircuitSolver(EdgeFixingSolver):
    """Fixes the strongest correlation of the lowest-energy circuit that it tried in each round.

    Attributes:
        p: Layers in the circuit.
        sparsifier: Thins each round's circuit. The edge is still fixed in the full problem.
        sparsifier_options: Its options.
        significance: Stop fixing unless a correlation stands so far above its standard error that noise
            alone, over all the terms, would do so with at most this chance. None never stops.
    """

    p: PositiveInt = 1
    sparsifier: str | Sparsifier | None = None
    sparsifier_options: dict[str, Any] | None = None
    significance: Annotated[float, Field(ge=1e-100, le=1)] | None = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sparsifier = self.make_sparsifier()

    @abstractmethod
    def backend(self) -> Backend:
        """A fresh backend for one `solve`."""

    def make_sparsifier(self) -> Sparsifier | None:
        """The sparsifier of each round's circuit, if any. It is made once, with the solver."""
        if self.sparsifier is not None:
            return make_part("sparsifier", self.sparsifier, self.sparsifier_options)
        if self.sparsifier_options:
            raise InputError(f"No sparsifier was chosen for the options {self.sparsifier_options}.")
        return None

    @property
    @abstractmethod
    def evaluations_per_round(self) -> int:
        """The most calls that `try_angles` makes."""

    @abstractmethod
    def try_angles(
        self, hamiltonian: Hamiltonian, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        """Call `evaluate`, which gives the energy at full size, on each vector of angles worth trying."""

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        importlib.import_module("scipy.optimize")

    def ranker(self, qubits: int, rounds: int, deadline: Deadline) -> Ranker:
        plan = Plan(qubits, self.p, rounds, self.evaluations_per_round, deadline)
        return _ByCorrelation(self, self._sparsifier, plan)


@dataclass(kw_only=True, eq=False)
class TransferSolver(CircuitSolver):
    """Hyper-RQAOA. A vendor's subclass adds a `name`, its own options and `backend`.

    Attributes:
        donors: Subproblems trained in each round. Each one's angles cost one evaluation at full size.
        donor_size: Variables in each.
    """

    donors: PositiveInt = 3
    donor_size: Annotated[int, Field(ge=1, le=MAX_DONOR_SIZE)] = 10

    @property
    def evaluations_per_round(self) -> int:
        return self.donors

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        train(Hamiltonian.from_spin({(0,): 1.0}))

    def try_angles(
        self, hamiltonian: Hamiltonian, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        count = self.donors if self.donor_size < hamiltonian.n else 1  # Else every donor is the whole.
        donors = [draw_donor(hamiltonian, self.donor_size, rng) for _ in range(count)]
        for scaled in train_all(donors, self.p, deadline):
            evaluate(scaled)


@dataclass(kw_only=True, eq=False)
class OptimisingSolver(CircuitSolver):
    """Plain RQAOA, with COBYLA at full size. A subclass adds a `name`, its own options and `backend`.

    Attributes:
        max_evaluations: The most in one round.
    """

    max_evaluations: PositiveInt = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_evaluations < 2 * self.p + 2:
            raise InputError(
                f"At p = {self.p}, COBYLA needs max_evaluations of at least {2 * self.p + 2}; "
                f"got {self.max_evaluations}."
            )

    @property
    def evaluations_per_round(self) -> int:
        return self.max_evaluations

    def try_angles(
        self, hamiltonian: Hamiltonian, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        from scipy.optimize import minimize

        unit = spread(hamiltonian)
        options = {"maxiter": self.max_evaluations, "rhobeg": 0.15, "tol": 1e-3}
        minimize(lambda scaled: evaluate(scaled) / unit, ramp(self.p), method="COBYLA", options=options)


class _Evaluation(NamedTuple):
    energy: float
    circuit: Circuit
    correlations: Correlations


class _ByCorrelation(Ranker):
    def __init__(self, solver: CircuitSolver, sparsifier: Sparsifier | None, plan: Plan) -> None:
        self._solver = solver
        self._sparsifier = sparsifier
        self._deadline = plan.deadline
        self._evaluations = 0
        self._round: dict[str, Any] = {}
        self._backend = solver.backend()
        self._backend.begin(plan)

    def rank(self, hamiltonian: Hamiltonian, rng: np.random.Generator) -> Iterable[Edge]:
        # One seed a round: angles are then compared on the same draws, where the backend allows that.
        seed, before = checked_seed(rng), self._evaluations
        driver, hints = self._thinned(hamiltonian, checked_seed(rng))
        terms, coefficients = edges_of(driver)
        if not terms:
            return []
        best: list[_Evaluation] = []

        def evaluate(scaled: np.ndarray) -> float:
            if self._deadline.check():
                raise OutOfTime
            circuit = Circuit(driver, *angles_for(driver, scaled), hints)
            self._evaluations += 1
            measured = self._checked(self._backend.correlations(circuit, terms, seed), len(terms))
            energy = float((coefficients * measured.values).sum())
            if not best or energy < best[0].energy:
                best[:] = [_Evaluation(energy, circuit, measured)]
            return energy

        self._solver.try_angles(driver, evaluate, rng, self._deadline)
        _, circuit, (values, errors) = best[0]
        self._round = {
            "evaluations": self._evaluations - before,
            "circuit_terms": len(terms),
            "gammas": list(circuit.gammas),
            "betas": list(circuit.betas),
        }
        strengths = np.abs(values).round(_DIGITS)  # Rounding errors must not break a tie.
        ranked = np.argsort(-strengths, kind="stable")
        if (chance := self._solver.significance) is not None:
            noise = -NormalDist().inv_cdf(chance / (2 * len(terms))) * errors
            ranked = ranked[(strengths > noise)[ranked]]
        return (
            Edge(terms[i], -1 if values[i] < 0 else 1, float(values[i]), float(errors[i])) for i in ranked
        )

    def _thinned(self, hamiltonian: Hamiltonian, seed: int) -> tuple[Hamiltonian, Mapping[str, Any]]:
        if self._sparsifier is None:
            return hamiltonian, {}
        sparse = sparsify(Problem(hamiltonian), self._sparsifier, seed=seed)
        # Dropping a binary term shifts the field on its spins. Fields cost no coupler, so they stay whole.
        blocks = [terms for order, terms in hamiltonian.arrays("spin").items() if order < 2]
        blocks += [terms for order, terms in sparse.hamiltonian.arrays("spin").items() if order >= 2]
        return Hamiltonian(hamiltonian.n, blocks, "spin"), sparse.hints

    def _checked(self, measured: Correlations, count: int) -> Correlations:
        values, errors = (np.asarray(part, np.float64) for part in measured)
        if not values.shape == errors.shape == (count,) or not np.isfinite([values, errors]).all():
            raise PluginError(
                f"{type(self._backend).__name__}.correlations must return a finite value and a finite "
                f"standard error for each of the {count:,} terms."
            )
        return Correlations(values, errors)

    def round_details(self) -> Mapping[str, Any]:
        return self._round

    def details(self) -> Mapping[str, Any]:
        return {**self._backend.details(), "evaluations": self._evaluations}
