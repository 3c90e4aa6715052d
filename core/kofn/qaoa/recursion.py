"""Recursive edge fixing: the rounds, the finish and the reconstruction. A rule picks the edges."""

import copy
import itertools
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from kofn.errors import InputError, LimitError, PluginError
from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.repair import repair
from kofn.model.solver import Solver
from kofn.qaoa.ansatz import Ansatz
from kofn.qaoa.backend import OutOfTime
from kofn.qaoa.fixings import Fixings
from kofn.qaoa.mixers import Mixer
from kofn.qaoa.penalties import circuit_hamiltonian, finishing_problem, penalty_in_use, without_constraints
from kofn.qaoa.rules import Edge, EdgeRule, Round
from kofn.qaoa.witness import find_witness
from kofn.runtime.progress import track
from kofn.runtime.threads import Deadline
from kofn.solvers.adapting import adapt, make_solver
from kofn.solvers.goal import Goal, Searcher, TimeLimit
from kofn.solvers.solving import checked_time_limit, solve

DEFAULT_ROUNDS = 4
# A spin term of order m is 2^m binary terms to the finisher.
MAX_GROWN_ORDER = 12
_MOST_EDGES_TRIED = 200
_SHARE_OF_TIME_FOR_FIXING = 0.75


class Ranker:
    """Sets up the rounds of one `solve` for its rule. This one has no circuit."""

    def __init__(self, rule: EdgeRule, mixer: Mixer = "x") -> None:
        self.rule, self.mixer = rule, mixer

    def round(self, ansatz: Ansatz, variables: list[int], rng: np.random.Generator) -> Round:
        return Round(ansatz.hamiltonian, variables, ansatz.k)

    def details(self) -> Mapping[str, Any]:
        return {"evaluations": 0}


@dataclass
class _Reduction:
    """One `solve` so far."""

    problem: Problem
    fixings: Fixings
    witness: np.ndarray
    rounds: list[dict[str, Any]] = field(default_factory=list)

    def fix_first_allowed(
        self, this: Round, edges: Iterable[Edge], rng: np.random.Generator, deadline: Deadline
    ) -> str | None:
        """Fix the first edge that leaves a feasible selection, or say why there is none."""
        order = max(2, self.problem.hamiltonian.order)
        reason = None
        tried = 0
        for skipped, proposal in enumerate(itertools.islice(edges, 2 * len(this.terms) + _MOST_EDGES_TRIED)):
            edge = _checked_edge(proposal, this)
            reason = "no proposed edge leaves a feasible selection at an order that can be finished"
            if self.problem.constraints and len(edge.term) > 2:  # It would make them nonlinear.
                continue
            tried += 1
            if tried > _MOST_EDGES_TRIED:
                break
            if tried > 1 and deadline.check():
                raise OutOfTime
            term = tuple(self.fixings.free[qubit] for qubit in edge.term)
            fixings = self.fixings.with_edge(term, edge.sign)
            if fixings.highest_order(order) > max(MAX_GROWN_ORDER, order):
                continue
            witness = find_witness(fixings, self.problem, self.witness, rng)
            if witness is not None:
                facts = {"eliminated": self.fixings.least_used(term), "skipped": skipped}
                self.rounds.append({"term": list(term), "sign": edge.sign} | this.details(edge.term) | facts)
                self.fixings = fixings
                self.witness = witness
                return None
        if reason is None and this.is_measured and not this.significant.any():
            return "no correlation stands above the noise"
        return reason or "the rule proposed no edge"


def _checked_edge(proposal: Edge, this: Round) -> Edge:
    qubits, most = range(this.hamiltonian.n), this.hamiltonian.n if this.k is None else 1
    if isinstance(proposal, Edge) and isinstance(proposal.term, tuple | list) and proposal.sign in (1, -1):
        term = tuple(sorted({int(qubit) for qubit in proposal.term if qubit in qubits}))
        if 1 <= len(term) == len(proposal.term) <= most:
            return Edge(term, int(proposal.sign))
    allowed = "distinct qubits" if this.k is None else "one qubit, as an XY mixer needs,"
    raise PluginError(
        f"A rule must propose kofn.qaoa.Edge(term, sign), with a tuple of {allowed} from 0 to {qubits[-1]} "
        f"and a sign of 1 or -1; got {proposal!r}."
    )


@dataclass(kw_only=True, eq=False)
class EdgeFixingSolver(Searcher):
    """Fixes one edge a round, then hands the rest to another solver.

    Attributes:
        rounds: Edges to fix. The default is 4, or half the variables if that is fewer.
        cutoff: Instead of `rounds`, fix edges until this many variables are left.
        finish: The solver for what is left.
        finish_options: Its options, and perhaps a `time_limit` of its own.
        penalty: The strength of (sum(x) - k)² while edges are ranked. The default follows the coefficients.
        target: Stop at this energy. It is passed to the finishing solver, if that is one of the core's.
        start: A selection to improve on. The finish begins there, unless a fixed edge has ruled it out.
    """

    keeps_constraints = True

    rounds: NonNegativeInt | None = None
    cutoff: NonNegativeInt | None = None
    finish: str | Solver = "auto"
    finish_options: dict[str, Any] | None = None
    penalty: NonNegativeFloat | None = None
    target: float | None = None
    start: list[NonNegativeInt] | None = None

    def __post_init__(self) -> None:
        if self.rounds is not None and self.cutoff is not None:
            raise InputError(f"Give rounds or cutoff, not both; got {self.rounds} and {self.cutoff}.")
        options = dict(self.finish_options or {})
        self._finish_limit = checked_time_limit(options.pop("time_limit", None))
        self._finisher = make_solver(self.finish, options)

    @abstractmethod
    def ranker(self, problem: Problem, rounds: int, deadline: Deadline) -> Ranker:
        """A fresh ranker for at most `rounds` rounds."""

    def prepare(self, problem: Problem) -> None:
        small = Hamiltonian.from_binary({(0, 1, 2): 1.0, (1, 2, 3): -1.0}, n=6)
        constraints = [Linear({0: 1, 1: 2, 2: 3}, upper=3)] if problem.constraints else []
        for k in (3, None):
            self._finisher.prepare(adapt(Problem(small, k, constraints=constraints), self._finisher))

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        started = time.monotonic()
        time_limit = deadline.seconds
        deadline = TimeLimit(None if time_limit is None else _SHARE_OF_TIME_FOR_FIXING * time_limit)
        rng = np.random.default_rng(seed)
        at_random = np.flatnonzero(rng.permutation(problem.n) < (problem.k or 0)).tolist()
        known = repair(problem, at_random if goal.start is None else goal.start)
        reduction = _Reduction(problem, Fixings(problem.n), np.isin(np.arange(problem.n), known))
        is_done = goal.start is not None and goal.is_met(problem, Answer(known))
        rounds = 0 if is_done else self._planned_rounds(problem.n)
        ranker = self.ranker(problem, rounds, deadline)
        stopped = "the start meets the target" if is_done else None
        try:
            for _ in track(range(rounds), "Fixing edges", rounds):
                if stopped := self._one_round(reduction, ranker, deadline, rng):
                    break
        except OutOfTime:
            stopped = "the time limit was reached"
            deadline.reached = True
        left = None if time_limit is None else max(time_limit - (time.monotonic() - started), time_limit / 10)
        answer = self._finish(reduction, goal, left, seed)
        details = {**ranker.details(), "rounds": reduction.rounds, "stopped_early": stopped, **answer.details}
        details["stopped_by_clock"] |= deadline.reached
        if goal.start is not None:
            answer = replace(answer, selected=min(answer.selected, known, key=problem.hamiltonian.energy_of))
        return replace(answer, details=details)

    def _aimed_finisher(self, reduction: _Reduction, goal: Goal) -> Solver:
        """The finisher with this solver's target and start, where it takes them and has none of its own."""
        if not isinstance(self._finisher, Searcher):
            return self._finisher
        finisher, fixings = copy.copy(self._finisher), reduction.fixings
        if finisher.target is None:
            finisher.target = self.target
        known = np.flatnonzero(reduction.witness).tolist()
        free = np.flatnonzero(reduction.witness[fixings.free]).tolist()
        # States with a wrong count lie only above the witness, so a target above it could stop at one.
        is_useful = known == goal.start or goal.is_met(reduction.problem, Answer(known))
        if finisher.start is None and is_useful and fixings.reconstruct(tuple(free)) == known:
            finisher.start = free
        return finisher

    def _planned_rounds(self, n: int) -> int:
        if self.cutoff is not None:
            return max(0, n - self.cutoff)
        return min(DEFAULT_ROUNDS, n // 2) if self.rounds is None else min(self.rounds, n)

    def _one_round(
        self, reduction: _Reduction, ranker: Ranker, deadline: Deadline, rng: np.random.Generator
    ) -> str | None:
        """Fix one edge, or say why not."""
        if deadline.check():
            raise OutOfTime
        rest = reduction.fixings.unpinned(reduction.problem)
        if rest.k in (0, rest.n):
            return "only one selection is left"
        rest = without_constraints(rest)
        penalty = penalty_in_use(rest, self.penalty, ranker.mixer)
        hamiltonian = reduction.fixings.substitute(circuit_hamiltonian(rest, penalty, mixer=ranker.mixer))
        if not hamiltonian.order:
            return "no terms are left"
        this = ranker.round(Ansatz(hamiltonian, ranker.mixer, rest.k), reduction.fixings.free.copy(), rng)
        if not this.terms:
            return "the sparsifier left no terms"
        if reason := reduction.fix_first_allowed(this, ranker.rule.rank(this, rng), rng, deadline):
            return reason
        reduction.rounds[-1] |= {"variables": hamiltonian.n, "penalty": penalty}
        return None

    def _finish(self, reduction: _Reduction, goal: Goal, left: float | None, seed: int) -> Answer:
        problem, fixings = reduction.problem, reduction.fixings
        finisher = self._aimed_finisher(reduction, goal)
        rest = finishing_problem(problem, fixings, reduction.witness)
        limit = min((seconds for seconds in (left, self._finish_limit) if seconds is not None), default=None)
        try:
            result = solve(rest, finisher, time_limit=limit, seed=seed, pool=goal.pool)
        except LimitError as error:
            raise LimitError(
                f"The finish cannot take what is left after {len(reduction.rounds)} fixed edges. {error}"
            ) from error
        selected = fixings.reconstruct(result.selected)
        details: dict[str, Any] = {
            "stopped_by_clock": bool(result.details.get("stopped_by_clock")),
            "finish": {
                "solver": getattr(finisher, "name", type(finisher).__name__),
                "variables": rest.n,
                "order": rest.hamiltonian.order,
                "status": result.status,
                "details": result.details,
            },
        }
        if problem.k is not None:
            repaired = 0 if rest.k is None else result.details.get("count_before_repair", rest.k) - rest.k
            details["count_before_repair"] = len(selected) + repaired
        # Energies above the witness's may belong to states with a wrong count.
        feasible_up_to = problem.hamiltonian.energy(reduction.witness)
        began = time.perf_counter() - goal.trace.started - result.seconds
        answer = Answer(
            repair(problem, selected),
            details=details,
            pool=[fixings.reconstruct(other) for other, _ in result.pool[1:]],
            trace=[(began + seconds, energy) for seconds, energy in result.trace if energy <= feasible_up_to],
        )
        if reduction.rounds:  # A fixed edge may have cut off the optimum, so nothing is proved.
            return answer
        is_pool_proved = bool(result.details.get("pool_optimal"))
        return replace(
            answer, optimal=result.status == "optimal", bound=result.bound, pool_optimal=is_pool_proved
        )
