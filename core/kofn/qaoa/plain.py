"""`qaoa`: one circuit, trained or given, and then measured."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.repair import repair
from kofn.qaoa.ansatz import Schedule, Slopes, check_slopes, ramp
from kofn.qaoa.backend import OutOfTime
from kofn.qaoa.distribution import Distribution, ansatz_for
from kofn.qaoa.mixers import Mixer
from kofn.qaoa.penalties import check_penalty
from kofn.qaoa.space import run_stoppably
from kofn.qaoa.training import MAX_DEPTH, Landscape
from kofn.runtime.threads import Deadline
from kofn.solvers.goal import Goal, Searcher, TimeLimit
from kofn.solvers.solving import solve
from kofn.solvers.tabu import Tabu

MAX_SHOTS = 10_000_000
_SHARE_OF_TIME_FOR_TRAINING = 0.75


@dataclass(kw_only=True, eq=False)
class Qaoa(Searcher):
    """Plain QAOA, simulated exactly: trains one circuit, measures it, and returns the best shot.

    The method is that of Farhi, Goldstone and Gutmann (2014), with the XY mixers of Hadfield et al. (2019).

    Attributes:
        p: Layers. The default is 1, or as many as the given angles.
        mixer: "x" holds the count by a penalty. "xy-ring" and "xy-complete" never leave the selections of k.
        gammas: With `betas`, the angles to run in place of trained ones, one for each layer.
        betas: See `gammas`.
        schedule: "linear-ramp" trains nothing: gamma rises and beta falls in p equal steps.
        slopes: The ramp's largest gamma, in units of 1 / `spread`, and its largest beta.
        refine: Train, starting from the given angles or from the ramp.
        warm_start: Bias the starting state and the mixer towards a classical answer (Egger, Mareček and
            Woerner, 2021). Give each variable's probability, or True to use `start` or else a tabu walk.
        epsilon: A warm start's chances stay this far from 0 and 1. At 0.5 it is a cold start.
        cvar: Train on the mean energy of only this share of the lowest outcomes (Barkoutsos et al., 2020).
        shots: Measurements of the final circuit.
        penalty: The strength of (sum(x) - k)² under the X mixer. The default follows the coefficients.
        target: Stop at the first shot with this energy or less. Shots are then taken at each depth up to p.
        start: A selection that the answer is no worse than.
    """

    name = "qaoa"
    keeps_constraints = True

    p: Annotated[int, Field(ge=1, le=MAX_DEPTH)] | None = None
    mixer: Mixer = "x"
    gammas: list[float] | float | None = None
    betas: list[float] | float | None = None
    schedule: Schedule = "trained"
    slopes: Slopes | None = None
    refine: bool = False
    warm_start: bool | list[Annotated[float, Field(ge=0, le=1)]] = False
    epsilon: Annotated[float, Field(ge=1e-9, le=0.5)] = 0.25
    cvar: Annotated[float, Field(gt=0, le=1)] = 1.0
    shots: Annotated[int, Field(ge=1, le=MAX_SHOTS)] = 4096
    penalty: NonNegativeFloat | None = None
    target: float | None = None
    start: list[NonNegativeInt] | None = None

    def __post_init__(self) -> None:
        check_penalty(self.mixer, self.penalty)
        check_slopes(self.schedule, self.slopes)
        if self.gammas is None and self.betas is None:
            if self.refine and self.schedule == "trained":
                raise InputError("refine needs angles to start from. Give gammas and betas, or a schedule.")
            return
        if self.schedule != "trained":
            raise InputError(f"Give gammas and betas or the schedule {self.schedule}, not both.")
        gammas, betas = (0 if given is None else np.size(given) for given in (self.gammas, self.betas))
        if not gammas == betas == (self.p or gammas or 1):
            layers = f"Each of the p = {self.p} layers" if self.p else "Each layer"
            raise InputError(f"{layers} needs a gamma and a beta; got {gammas} and {betas}.")

    def default_pool_size(self) -> int | None:
        return 20

    def prepare(self, problem: Problem) -> None:
        _compile(self.mixer)
        if self.warm_start is True:
            Tabu().prepare(problem)

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        started = time.monotonic()
        time_limit = deadline.seconds
        run = _Run(self, problem, seed, goal)
        if (
            goal.start is not None
            and problem.is_feasible(goal.start)
            and goal.is_met(problem, Answer(goal.start))
        ):
            return run.answer()
        try:
            share = None if time_limit is None else _SHARE_OF_TIME_FOR_TRAINING * time_limit
            run_stoppably(run.whole, Deadline(share), "Training")
        except OutOfTime:
            run.details["stopped_by_clock"] = True
            left = Deadline(max(0, (time_limit or 0) - (time.monotonic() - started)))
            run.measure_best_so_far(left)
        return run.answer()

    def circuits(self, landscape: Landscape) -> Iterator[tuple[list[float], list[float]]]:
        """The gammas and betas of each circuit to measure."""
        ansatz = landscape.ansatz
        p = self.p or 1
        if self.gammas is not None and self.betas is not None:
            angles = np.ravel(self.gammas).tolist(), np.ravel(self.betas).tolist()
        elif self.schedule == "linear-ramp":
            angles = ansatz.angles(ramp(p, self.slopes))
        else:
            depths = [landscape.trained(p)] if self.target is None else landscape.deepening(p)
            yield from map(ansatz.angles, depths)
            return
        yield ansatz.angles(landscape.descend(ansatz.scaled(*angles))) if self.refine else angles

    def chances(self, problem: Problem, seed: int, goal: Goal) -> list[float] | None:
        """Of each variable in a warm start."""
        if self.warm_start is False:
            return None
        leanings = np.asarray(self.warm_start, float)
        if self.warm_start is True:
            selected = goal.start or solve(problem, Tabu(walks=1, moves=problem.n), seed=seed).selected
            leanings = np.isin(np.arange(problem.n), selected).astype(float)
        return leanings.clip(self.epsilon, 1 - self.epsilon).tolist()


class _Run:
    """One `solve`. The answer comes from shots alone, though the simulator holds every energy."""

    def __init__(self, solver: Qaoa, problem: Problem, seed: int, goal: Goal) -> None:
        self._goal = goal
        self._solver, self._problem, self._rng = solver, problem, np.random.default_rng(seed)
        chances = solver.chances(problem, seed, goal)
        self._ansatz = ansatz_for(problem, solver.mixer, solver.penalty, chances)
        self._landscape: Landscape | None = None
        # The start, and the best shots of each circuit.
        self._candidates = [] if goal.start is None else [goal.start]
        self.details: dict[str, Any] = {
            "simulated": True,
            "mixer": solver.mixer,
            "penalty": None if self._ansatz.k == problem.k else _penalty_in(self._ansatz.hamiltonian),
            "cvar": solver.cvar,
            "warm_start": chances,
            **dict.fromkeys(("p", "gammas", "betas", "feasible_share", "optimum_share", "mean_energy")),
            "evaluations": 0,
            "shots": 0,
            "total_shots": 0,
            "feasible_shots": 0,
            "stopped_by_clock": False,
        }

    def whole(self, stop: np.ndarray) -> None:
        self._landscape = Landscape(self._ansatz, stop, self._solver.cvar)
        for gammas, betas in self._solver.circuits(self._landscape):
            if self._measure(self._landscape, gammas, betas):
                break

    def measure_best_so_far(self, deadline: Deadline) -> None:
        def measure(stop: np.ndarray) -> None:
            if self._landscape is not None:
                self._landscape.space.stop = stop
                self._measure(self._landscape, *self._ansatz.angles(self._landscape.best))

        with contextlib.suppress(OutOfTime):
            run_stoppably(measure, deadline, "Simulating")

    def _measure(self, landscape: Landscape, gammas: Sequence[float], betas: Sequence[float]) -> bool:
        """Take the shots, and tell whether one reached the target."""
        state = landscape.space.evolve(landscape.energies, gammas, betas)
        outcomes = Distribution(self._problem, landscape.space, state)
        shots = self._rng.choice(len(outcomes.probabilities), self._solver.shots, p=outcomes.probabilities)
        energies = np.where(outcomes.feasible[shots], outcomes.energies[shots], np.inf)
        reached = np.flatnonzero(energies <= self._goal.enough + outcomes.rounding)
        if len(reached):
            shots, energies = shots[: reached[0] + 1], energies[: reached[0] + 1]
        feasible = int(np.isfinite(energies).sum())
        ranked = shots[np.argsort(energies if feasible else landscape.energies[shots], kind="stable")]
        firsts = np.sort(np.unique(ranked, return_index=True)[1])[: self._goal.pool]
        self._candidates += [np.flatnonzero(bits).tolist() for bits in outcomes.bits(ranked[firsts])]
        if feasible:
            self._goal.trace.record(energies.min())
        self.details |= {
            "p": len(gammas),
            "gammas": list(gammas),
            "betas": list(betas),
            "feasible_share": outcomes.feasible_share,
            "optimum_share": outcomes.optimum_share,
            "mean_energy": outcomes.mean_energy,
            "evaluations": self.details["evaluations"] + 1,
            "shots": self.details["shots"] + len(shots),
            "total_shots": self.details["total_shots"] + self._solver.shots,
            "feasible_shots": self.details["feasible_shots"] + feasible,
        }
        return len(reached) > 0

    def answer(self) -> Answer:
        problem, k = self._problem, self._problem.k
        if self._landscape is not None:
            self.details["evaluations"] += self._landscape.evaluations
        if not self._candidates:  # The clock left time for no circuit.
            count = self._rng.binomial(problem.n, 0.5) if k is None else k
            self._candidates.append(self._rng.permutation(problem.n)[:count].tolist())
        best = min(
            self._candidates,
            key=lambda shot: (not problem.is_feasible(shot), problem.hamiltonian.energy_of(shot)),
        )
        if k is not None:
            self.details["count_before_repair"] = len(best)
        return Answer(repair(problem, best), details=self.details, pool=self._candidates)


def _penalty_in(penalised: Hamiltonian) -> float:
    """The strength of (sum(x) - k)² in a centred problem, whose own pairs add up to nothing."""
    pairs = penalised.arrays("binary").get(2)
    return 0.0 if pairs is None else float(pairs.coefficients.sum()) / (penalised.n * (penalised.n - 1))


@functools.cache
def _compile(mixer: Mixer) -> None:
    problem = Problem(Hamiltonian.from_binary({(0, 1): 1.0}, n=4), 2)
    Qaoa(mixer=mixer, p=2, shots=1).solve(problem, time_limit=None, seed=0)
