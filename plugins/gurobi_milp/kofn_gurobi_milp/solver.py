"""Chooses a form that the licence takes, runs Gurobi, and claims only what its tolerances support."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

import kofn
from kofn_gurobi_milp import backend
from kofn_gurobi_milp.findings import Findings
from kofn_gurobi_milp.forms import FORMS, MAX_CONVEX_VARIABLES
from kofn_gurobi_milp.polynomial import LARGEST, Polynomial, conditioned
from kofn_gurobi_milp.program import Program

# Energies closer than this, relative to the largest coefficient, are equal to Gurobi.
RESOLUTION = 1e-9
_TOLERANCES = {
    "MIPGap": 0.0,
    "MIPGapAbs": 0.1 * RESOLUTION * LARGEST,
    "IntFeasTol": 1e-9,
    "FeasibilityTol": 1e-9,
}
_DEFAULT_WORK = 30.0
_LEAST_CONVEX_SHARE = 0.1  # Of the variables, to be chosen. With fewer, the convex bound is far off.
_MOST_RUNS = 20
_ROUNDING = 1e-13
_SEEDS = 2_000_000_001


class Gurobi(kofn.Solver):
    """Branch and cut by Gurobi, on any order: a proof, or a bound and a gap."""

    name = "gurobi"
    keeps_constraints = True

    def __init__(
        self,
        form: Literal["auto", "hull", "quadratic", "compact", "convex"] = "auto",
        centre: bool = True,
        cuts: bool = True,
        work: PositiveFloat | Literal["auto"] | None = "auto",
        patience: PositiveFloat | None = None,
        threads: PositiveInt = 1,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
    ) -> None:
        """
        Args:
            form: How the polynomial is written for Gurobi. "auto" takes the best that fits the licence.
            centre: Subtract each dense order's mean coefficient, which with a k is a constant.
            cuts: Add the rows that follow from sum(x) = k.
            work: Stop after this many of Gurobi's work units, which are the same on every run. "auto" is
                30, or no limit where `patience` is given.
            patience: Stop after this many seconds without a better selection.
            threads: Gurobi's threads. Its path, and so its choice among ties, depends on their number.
            target: Stop at this energy.
            start: The variables of a selection to improve on.
        """
        self.form = form
        self.centre = centre
        self.cuts = cuts
        self.work = (None if patience else _DEFAULT_WORK) if work == "auto" else work
        self.patience = patience
        self.threads = threads
        self.target = target
        self.start = start

    def default_pool_size(self) -> int | None:
        return 40 if backend.licence_is_limited() else None

    def prepare(self, problem: kofn.Problem) -> None:
        import scipy.sparse  # noqa: F401

        backend.licence_is_limited()

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        return self.solve_pool(problem, 1, time_limit=time_limit, seed=seed)

    def solve_pool(
        self, problem: kofn.Problem, size: int, *, time_limit: float | None, seed: int
    ) -> kofn.Answer:
        ends = time.monotonic() + (math.inf if time_limit is None else time_limit)
        findings = Findings(problem, self.target, self.start)
        if findings.has_reached_target:
            details = {"ended_by": "target", "reached_target": True, "work": 0.0, "stopped_by_clock": False}
            return kofn.Answer(findings.best(1)[0], details=details, trace=findings.trace)
        polynomial = conditioned(problem, self.centre)
        program = self._program(problem, polynomial)
        parameters = _TOLERANCES | {"Seed": seed % _SEEDS, "Threads": self.threads}
        # In a pool, Gurobi would list every setting of the variables that it adds to linearise.
        if program.form == "convex" or size > 1:
            parameters["PreQLinearize"] = 0
        if size > 1:
            parameters |= {"PoolSearchMode": 2, "PoolSolutions": size}
        with backend.new_model() as model:
            bits = backend.load(model, program)
            if self.start is not None:
                bits.Start = np.isin(np.arange(problem.n), self.start)
            ending, work = self._run(problem, model, bits, parameters, findings, size, ends)
            if not findings.energies and ending == "infeasible":
                raise kofn.Infeasible("Gurobi proves that no selection keeps all of the constraints.")
            if not findings.energies:
                raise kofn.SolverError(f"Gurobi ended ({ending}) before it had a selection. Allow it more.")
            answer = _answer(problem, polynomial, model, findings, size, ending)
        details = {"form": program.form, "variables": program.size, "constraints": len(program.rows)}
        details |= {**answer.details, "work": work}
        if self.target is not None:
            details["reached_target"] = findings.has_reached_target
        return replace(answer, details=details)

    def _run(
        self,
        problem: kofn.Problem,
        model: Any,
        bits: Any,
        parameters: Mapping[str, float],
        findings: Findings,
        size: int,
        ends: float,
    ) -> tuple[str, float]:
        """Why it ended, and its work. It runs again while its tolerances let it break a constraint."""
        work, near_misses = 0.0, list[tuple[int, ...]]()
        for _ in range(_MOST_RUNS):
            for selected in near_misses:
                backend.exclude(model, bits, selected)
            limits = {
                "WorkLimit": max(0.0, (self.work or math.inf) - work),
                "TimeLimit": max(0.0, ends - time.monotonic()),
            }
            ending = backend.optimize(model, bits, {**parameters, **limits}, self.patience, findings.add)
            work += model.Work
            found = backend.solutions(model, bits)
            for selected in found:
                findings.add(selected)
            near_misses = [selected for selected in found if selected not in findings.energies]
            if ending != "proof" or set(near_misses).isdisjoint(found[:size]):
                return ending, work
        return "tolerance", work

    def _program(self, problem: kofn.Problem, polynomial: Polynomial) -> Program:
        limited = backend.licence_is_limited()
        forms = (
            _preferred(polynomial, limited, bool(problem.constraints)) if self.form == "auto" else [self.form]
        )
        for form in forms:
            program = FORMS[form](polynomial, self.cuts and polynomial.k is not None)
            program.add_constraints(problem)
            if not limited or backend.fits_limited_licence(program):
                return program
        raise kofn.LimitError(
            f"In the {program.form} form, these {polynomial.n:,} variables and {polynomial.products:,} "
            f"product terms need {program.size:,} variables and {len(program.rows):,} constraints. This "
            f"Gurobi licence allows {backend.LICENCE_SIZE:,} of each, and {backend.LICENCE_QUADRATIC_SIZE} "
            "variables in the quadratic and convex forms. "
            + ("" if self.form in ("auto", "compact") else "Try form=compact. ")
            + "Use fewer candidates (a pool size of 44 fits at order 3, and 1,000 at order 2), a full "
            "licence, or the solver exact or tabu."
        )


def _preferred(polynomial: Polynomial, limited: bool, has_constraints: bool) -> list[str]:
    """The forms in the order that benchmarks/gurobi_forms.py supports. The smallest is last."""
    n, k, order = polynomial.n, polynomial.k, max(polynomial.by_order, default=0)
    most = backend.LICENCE_QUADRATIC_SIZE if limited else MAX_CONVEX_VARIABLES
    if order == 2 and polynomial.is_dense(2) and n <= most:
        suits_convex = has_constraints if k is None else min(k, n - k) >= _LEAST_CONVEX_SHARE * n
        if suits_convex:
            return ["convex", "compact"]
    if k is not None and polynomial.is_dense(order):
        return ["compact"]
    forms = ["quadratic", "hull"] if polynomial.k is None else ["hull", "quadratic"]
    if limited and polynomial.products > backend.LICENCE_SIZE:
        forms.remove("hull")
    if limited and polynomial.n > backend.LICENCE_QUADRATIC_SIZE:
        forms.remove("quadratic")
    return [*forms, "compact"]


def _answer(
    problem: kofn.Problem, polynomial: Polynomial, model: Any, findings: Findings, size: int, ending: str
) -> kofn.Answer:
    selected, *others = pool = findings.best(size)
    energy = findings.energies[selected]
    has_bound = ending != "infeasible" and abs(model.ObjBound) < 1e99
    bound = polynomial.offset + polynomial.unit * model.ObjBound if has_bound else -math.inf
    resolution = RESOLUTION * LARGEST * polynomial.unit + _ROUNDING * problem.hamiltonian.magnitude
    proved = ending == "proof" and abs(energy - bound) <= resolution
    is_pool_proved = False
    if proved and size > 1:
        unseen = polynomial.offset + polynomial.unit * model.PoolObjBound
        is_pool_proved = model.SolCount < size or findings.energies[pool[-1]] <= unseen + resolution
    bound = energy if proved else min(bound, energy)
    details = {
        "ended_by": ending,
        "mip_gap": 0.0 if proved else (energy - bound) / abs(energy) if has_bound and energy else None,
        "nodes": int(model.NodeCount),
        "stopped_by_clock": ending in ("time_limit", "patience"),
    }
    return kofn.Answer(
        selected,
        optimal=proved,
        bound=bound if has_bound else None,
        details=details,
        resolution=resolution,
        pool=others,
        pool_optimal=is_pool_proved,
        trace=findings.trace,
    )
