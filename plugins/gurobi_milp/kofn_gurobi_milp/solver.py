"""Chooses a form that the licence takes, runs Gurobi, and claims only what its tolerances support."""

import math
import time
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

import kofn
from kofn_gurobi_milp import backend
from kofn_gurobi_milp.forms import FORMS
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
_ROUNDING = 1e-13
_SEEDS = 2_000_000_001


class Gurobi(kofn.Solver):
    """Branch and cut by Gurobi, on any order: a proof, or a bound and a gap."""

    name = "gurobi"

    def __init__(
        self,
        form: Literal["auto", "hull", "quadratic", "compact"] = "auto",
        centre: bool = True,
        cuts: bool = True,
        work: PositiveFloat | Literal["auto"] | None = "auto",
        patience: PositiveFloat | None = None,
        threads: PositiveInt = 1,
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
        """
        self.form = form
        self.centre = centre
        self.cuts = cuts
        self.work = (None if patience else _DEFAULT_WORK) if work == "auto" else work
        self.patience = patience
        self.threads = threads

    def default_pool_size(self) -> int | None:
        return 40 if backend.licence_is_limited() else None

    def prepare(self, problem: kofn.Problem) -> None:
        import scipy.sparse  # noqa: F401

        backend.licence_is_limited()

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        ends = time.monotonic() + (math.inf if time_limit is None else time_limit)
        polynomial = conditioned(problem, self.centre)
        program = self._program(polynomial)
        with backend.new_model() as model:
            bits = backend.load(model, program)
            parameters = _TOLERANCES | {
                "Seed": seed % _SEEDS,
                "Threads": self.threads,
                "WorkLimit": self.work or math.inf,
                "TimeLimit": max(0.0, ends - time.monotonic()),
            }
            ending = backend.optimize(model, parameters, self.patience)
            if not model.SolCount:
                raise kofn.SolverError(f"Gurobi ended ({ending}) before it had a selection. Allow it more.")
            return _answer(problem, polynomial, program, model, np.flatnonzero(bits.X > 0.5).tolist(), ending)

    def _program(self, polynomial: Polynomial) -> Program:
        limited = backend.licence_is_limited()
        forms = _preferred(polynomial, limited) if self.form == "auto" else [self.form]
        for form in forms:
            program = FORMS[form](polynomial, self.cuts and polynomial.k is not None)
            if not limited or backend.fits_limited_licence(program):
                return program
        raise kofn.LimitError(
            f"In the {program.form} form, these {polynomial.n:,} variables and {polynomial.products:,} "
            f"product terms need {program.size:,} variables and {len(program.rows):,} constraints. This "
            f"Gurobi licence allows {backend.LICENCE_SIZE:,} of each, and {backend.LICENCE_QUADRATIC_SIZE} "
            "variables in the quadratic form. "
            + ("" if self.form in ("auto", "compact") else "Try form=compact. ")
            + "Use fewer candidates (a pool size of 44 fits at order 3, and 1,000 at order 2), a full "
            "licence, or the solver exact or tabu."
        )


def _preferred(polynomial: Polynomial, limited: bool) -> list[str]:
    """The forms in the order that benchmarks/gurobi_forms.py supports. The smallest is last."""
    if polynomial.k is not None and polynomial.is_dense(max(polynomial.by_order, default=0)):
        return ["compact"]
    forms = ["quadratic", "hull"] if polynomial.k is None else ["hull", "quadratic"]
    if limited and polynomial.products > backend.LICENCE_SIZE:
        forms.remove("hull")
    if limited and polynomial.n > backend.LICENCE_QUADRATIC_SIZE:
        forms.remove("quadratic")
    return [*forms, "compact"]


def _answer(
    problem: kofn.Problem,
    polynomial: Polynomial,
    program: Program,
    model: Any,
    selected: list[int],
    ending: str,
) -> kofn.Answer:
    # An incumbent's auxiliaries need not be tight, so Gurobi's own objective may overstate its energy.
    energy = problem.hamiltonian.energy_of(selected)
    bound = polynomial.offset + polynomial.unit * model.ObjBound
    resolution = RESOLUTION * LARGEST * polynomial.unit + _ROUNDING * problem.hamiltonian.magnitude
    proved = ending == "proof" and abs(energy - bound) <= resolution
    bound = energy if proved else min(bound, energy)
    has_bound = abs(model.ObjBound) < 1e99
    details = {
        "form": program.form,
        "variables": program.size,
        "constraints": len(program.rows),
        "ended_by": ending,
        "mip_gap": 0.0 if proved else (energy - bound) / abs(energy) if has_bound and energy else None,
        "work": model.Work,
        "nodes": int(model.NodeCount),
        "stopped_by_clock": ending in ("time_limit", "patience"),
    }
    return kofn.Answer(selected, proved, bound if has_bound else None, details=details, resolution=resolution)
