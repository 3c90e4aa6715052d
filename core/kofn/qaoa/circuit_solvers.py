"""Edge fixing by measured correlations, on any backend. The angles are transferred or optimised."""

import functools
import importlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from kofn.errors import InputError, PluginError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.plugins.registry import make_part
from kofn.qaoa.ansatz import Ansatz, Schedule, Slopes, check_slopes, ramp
from kofn.qaoa.backend import Backend, Circuit, Correlations, OutOfTime, Plan
from kofn.qaoa.donors import draw_donor
from kofn.qaoa.mixers import Mixer, checked_count
from kofn.qaoa.penalties import check_penalty
from kofn.qaoa.recursion import EdgeFixingSolver, Ranker
from kofn.qaoa.rules import RULES, EdgeRule, Round, RuleName, edges_of
from kofn.qaoa.training import MAX_DEPTH, train, train_all
from kofn.runtime.checks import checked_seed
from kofn.runtime.cluster import on_worker
from kofn.runtime.threads import Deadline
from kofn.sparsifiers.sparsifying import sparsify

MAX_DONOR_SIZE = 20

Evaluate = Callable[[np.ndarray], float]


@dataclass(kw_only=True, eq=False)
class CircuitSolver(EdgeFixingSolver):
    """Fixes edges by the correlations of the lowest-energy circuit that it tried in each round.

    Attributes:
        p: Layers in the circuit.
        mixer: "x" holds the count by a penalty. "xy-ring" and "xy-complete" keep it, and fix single spins.
        rule: Which edge to fix: the strongest "correlation", the largest "weight", a "random" one, or the
            choice of an `EdgeRule`.
        sparsifier: Thins each round's circuit. The edge is still fixed in the full problem.
        sparsifier_options: Its options.
        significance: Stop fixing unless a correlation stands so far above its standard error that noise
            alone, over all the terms, would do so with at most this chance. None never stops.
    """

    p: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 1
    mixer: Mixer = "x"
    rule: RuleName | EdgeRule = "correlation"
    sparsifier: str | Sparsifier | None = None
    sparsifier_options: dict[str, Any] | None = None
    significance: Annotated[float, Field(ge=1e-100, le=1)] | None = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        check_penalty(self.mixer, self.penalty)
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
        self, ansatz: Ansatz, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        """Call `evaluate`, which gives the energy at full size, on each vector of angles worth trying."""

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        importlib.import_module("scipy.optimize")

    def ranker(self, problem: Problem, rounds: int, deadline: Deadline) -> Ranker:
        k = checked_count(self.mixer, problem.n, problem.k)
        plan = Plan(
            problem.n, self.p, rounds, self.evaluations_per_round, deadline, self.mixer, k, on_worker()
        )
        return _WithCircuits(self, self._sparsifier, plan)


@dataclass(kw_only=True, eq=False)
class TransferSolver(CircuitSolver):
    """Hyper-RQAOA. A vendor's subclass adds a `name`, its own options and `backend`.

    It may also override `prepare` (call the inherited one, then import the SDK), `__post_init__` (call the
    inherited one, then check its options) and `make_sparsifier` (to hand its device to the sparsifier).

    Attributes:
        donors: Subproblems trained in each round. Each one's angles cost one evaluation at full size.
        donor_size: Variables in each.
        schedule: "linear-ramp" trains nothing, and runs one circuit a round.
        slopes: The ramp's largest gamma, in units of 1 / `spread`, and its largest beta.

    Example:
        >>> import kofn
        >>> @dataclass(kw_only=True, eq=False)
        ... class AcmeHrqaoa(TransferSolver):
        ...     name = "acme-hrqaoa"
        ...     shots: PositiveInt = 1024
        ...
        ...     def backend(self):
        ...         return kofn.qaoa.SamplingFormula(self.shots)
        >>> problem = Problem(Hamiltonian.from_spin({(0, 1): 1.0, (1, 2): 1.0}))
        >>> kofn.solve(problem, AcmeHrqaoa(rounds=1)).energy
        -2.0
    """

    donors: PositiveInt = 3
    donor_size: Annotated[int, Field(ge=1, le=MAX_DONOR_SIZE)] = 10
    schedule: Schedule = "trained"
    slopes: Slopes | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_slopes(self.schedule, self.slopes)

    @property
    def evaluations_per_round(self) -> int:
        return self.donors if self.schedule == "trained" else 1

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        train(Hamiltonian.from_spin({(0,): 1.0}, n=2), mixer=self.mixer, k=1)

    def try_angles(
        self, ansatz: Ansatz, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        if self.schedule == "linear-ramp":
            evaluate(ramp(self.p, self.slopes))
            return
        count = self.donors if self.donor_size < ansatz.n else 1  # Else every donor is the whole.
        donors = [draw_donor(ansatz, self.donor_size, rng) for _ in range(count)]
        for scaled in train_all(donors, self.p, deadline):
            evaluate(scaled)


@dataclass(kw_only=True, eq=False)
class OptimisingSolver(CircuitSolver):
    """Plain RQAOA, with COBYLA at full size. A subclass adds a `name`, its own options and `backend`.

    Attributes:
        max_evaluations: The most in one round.

    Example:
        >>> import kofn
        >>> class AcmeRqaoa(OptimisingSolver):
        ...     def backend(self):
        ...         return kofn.qaoa.StateVector()
        >>> problem = Problem(Hamiltonian.from_spin({(0, 1): 1.0, (1, 2): 1.0}))
        >>> kofn.solve(problem, AcmeRqaoa(rounds=1, max_evaluations=10)).details["evaluations"]
        10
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
        self, ansatz: Ansatz, evaluate: Evaluate, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        from scipy.optimize import minimize

        unit = ansatz.spread
        options = {"maxiter": self.max_evaluations, "rhobeg": 0.15, "tol": 1e-3}
        start = ramp(self.p, (0.8, 0.7))  # Shallow circuits gain from steeper slopes than the default.
        minimize(lambda scaled: evaluate(scaled) / unit, start, method="COBYLA", options=options)


class _Evaluation(NamedTuple):
    energy: float
    circuit: Circuit
    correlations: Correlations


class _WithCircuits(Ranker):
    def __init__(self, solver: CircuitSolver, sparsifier: Sparsifier | None, plan: Plan) -> None:
        super().__init__(solver.rule if isinstance(solver.rule, EdgeRule) else RULES[solver.rule], plan.mixer)
        self._solver = solver
        self._sparsifier = sparsifier
        self._deadline = plan.deadline
        self._evaluations = 0
        self._backend = solver.backend()
        self._backend.check_mixer(plan.mixer)
        self._backend.begin(plan)

    def round(self, ansatz: Ansatz, variables: list[int], rng: np.random.Generator) -> Round:
        # One seed a round: angles are then compared on the same draws, where the backend allows that.
        seed = checked_seed(rng)
        driver, hints = self._thinned(ansatz.hamiltonian, checked_seed(rng))
        measure = functools.partial(self._measure, replace(ansatz, hamiltonian=driver), hints, seed, rng)
        return Round(driver, variables, ansatz.k, measure, self._solver.significance)

    def _measure(
        self, ansatz: Ansatz, hints: Mapping[str, Any], seed: int, rng: np.random.Generator
    ) -> tuple[Correlations, dict[str, Any]]:
        """The correlations of a round's candidates in the best circuit tried, and facts about it."""
        terms, coefficients = edges_of(ansatz.hamiltonian)
        details: dict[str, Any] = {"evaluations": 0, "circuit_terms": len(terms)}
        candidates = len(terms) if ansatz.k is None else ansatz.n
        if ansatz.k is not None:  # Every single spin leads the list, whether or not it has a field.
            weights = {(qubit,): 0.0 for qubit in range(ansatz.n)} | dict(
                zip(terms, coefficients, strict=True)
            )
            terms, coefficients = list(weights), np.array(list(weights.values()))
        best: list[_Evaluation] = []

        def evaluate(scaled: np.ndarray) -> float:
            if self._deadline.check():
                raise OutOfTime
            circuit = ansatz.circuit(scaled, hints)
            self._evaluations += 1
            details["evaluations"] += 1
            measured = self._checked(self._backend.correlations(circuit, terms, seed), len(terms))
            energy = float((coefficients * measured.values).sum())
            if not best or energy < best[0].energy:
                best[:] = [_Evaluation(energy, circuit, measured)]
            return energy

        self._solver.try_angles(ansatz, evaluate, rng, self._deadline)
        _, circuit, (values, errors) = best[0]
        details |= {"gammas": list(circuit.gammas), "betas": list(circuit.betas)}
        return Correlations(values[:candidates], errors[:candidates]), details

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

    def details(self) -> Mapping[str, Any]:
        return {**self._backend.details(), "mixer": self.mixer, "evaluations": self._evaluations}
