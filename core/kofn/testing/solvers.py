"""The promises of every solver, as tests."""

import contextlib
import json
import signal
import threading
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pytest

from kofn.errors import Infeasible, InputError, LimitError, SolverError
from kofn.model.problem import Problem, Result
from kofn.model.solver import Solver
from kofn.runtime.threads import use_threads
from kofn.solvers.adapting import adapt, make_solver
from kofn.solvers.checking import CLAIM_TOLERANCE
from kofn.solvers.solving import solve
from kofn.testing.cases import CASES, CONSTRAINED, EASY, INFEASIBLE, TIED, slow_problem
from kofn.testing.parts import check_described, skip_if_listed
from kofn.testing.watching import Watched, swallows_ctrl_c

_SHORT_SECONDS = 0.3
_POOL = 6


class SolverConformance:
    """The tests of a solver. Subclass this under a name that starts with Test, and set `solver`.

    Attributes:
        solver: The name of an installed solver, or one already made.
        options: Its options. Choose small budgets: it runs about 35 times, on up to 8 variables.
        heuristic: It may miss the optimum of such problems. What it claims must still be true.
        proves: It must prove the optimum of each; under constraints, only if it declares that it keeps them.
        reproducible: False for hardware, where a seed does not fix the answer.
        slow_size: The variables of the dense quadratic problem that the clock and Ctrl-C must stop.
        grace: Seconds that stopping may take. The promise is about one; this allows for a busy machine.
        skip_cases: {name of a case: why this solver cannot take it}.

    Example:
        >>> class TestExact(SolverConformance):
        ...     solver = "exact"
        ...     proves = True
        >>> TestExact().test_tells_the_truth("trap")
    """

    solver: ClassVar[str | Solver]
    options: ClassVar[Mapping[str, Any]] = {}
    heuristic: ClassVar[bool] = False
    proves: ClassVar[bool] = False
    reproducible: ClassVar[bool] = True
    slow_size: ClassVar[int] = 40
    grace: ClassVar[float] = 5.0
    skip_cases: ClassVar[Mapping[str, str]] = {}

    def make_solver(self) -> Solver:
        """A fresh solver for each run. Override this if `solver` and `options` cannot describe it."""
        return make_solver(self.solver, self.options)

    def test_has_a_name_and_a_description(self) -> None:
        check_described(self.make_solver())

    @pytest.mark.parametrize("name", CASES)
    def test_tells_the_truth(self, name: str) -> None:
        skip_if_listed(name, self.skip_cases)
        case = CASES[name]
        watched = Watched(self.make_solver())
        try:
            result = solve(case.problem(), watched)
        except (LimitError, SolverError):
            if case.fine_scale is None:
                raise
            return
        optimum = float(case.feasible_energies().min())
        _check_answer(watched, result)
        _check_proofs(watched, optimum, case.slack)
        if case.fine_scale is not None:  # With mixed scales it may fail, so long as it claims nothing false.
            return
        self._check_strength(watched, result, optimum + case.slack)

    def _check_strength(self, watched: Watched, result: Result, optimum: float) -> None:
        answer = watched.answer
        if not self.heuristic:
            assert result.energy <= optimum + answer.resolution, (
                f"It found {result.energy}, and the optimum is {optimum}. "
                "Set `heuristic = True` if it need not find that."
            )
        if self.proves:
            is_proved = answer.optimal if answer.resolution else result.status == "optimal"
            assert is_proved, "It did not prove its answer."

    @pytest.mark.parametrize("name", CONSTRAINED)
    def test_keeps_constraints(self, name: str) -> None:
        """By itself if it declares `keeps_constraints`, or else with the core's penalties and repair."""
        skip_if_listed(name, self.skip_cases)
        case, watched = CONSTRAINED[name], Watched(self.make_solver())
        try:
            result = solve(case.problem(), watched)
        except InputError as error:
            if case.k is None:
                pytest.skip(f"It refuses this problem, which has no k: {error}")
            raise
        optimum = float(case.feasible_energies().min())
        assert case.keeps_constraints(result.selected), "The result breaks a constraint."
        _check_answer(watched, result)
        assert result.bound is None or result.bound <= optimum + case.slack, (
            f"Its claims give {result.bound} as a lower bound, but a selection has {optimum}."
        )
        if not watched.keeps_constraints:
            return
        assert result.details["feasible_before_repair"], (
            "It declares `keeps_constraints`, but its answer breaks one."
        )
        self._check_strength(watched, result, optimum + case.slack)

    def test_gives_no_answer_where_there_is_none(self) -> None:
        with pytest.raises((Infeasible, SolverError)):
            solve(INFEASIBLE.problem(), self.make_solver())

    @pytest.mark.parametrize("name", ["trap", "a budget"])
    def test_its_pool_and_trace_are_true(self, name: str) -> None:
        skip_if_listed(name, self.skip_cases)
        case, watched = (CASES | CONSTRAINED)[name], Watched(self.make_solver())
        result = solve(case.problem(), watched, pool=_POOL)
        _check_answer(watched, result)
        answer, handed = watched.answer, watched.problem
        if result.details["pool_optimal"]:
            best = np.sort(case.feasible_energies())[:_POOL]
            energies = [energy for _, energy in result.pool]
            assert energies == pytest.approx(best, abs=case.slack + answer.resolution), (
                f"It calls the pool {energies} optimal, but the best selections have {best.tolist()}."
            )
        reached = min(handed.hamiltonian.energy_of(selected) for selected in (answer.selected, *answer.pool))
        for seconds, energy in answer.trace:
            assert 0 <= seconds <= watched.seconds, f"Its trace has the time {seconds}, outside its run."
            assert energy >= reached - answer.resolution - CLAIM_TOLERANCE * handed.hamiltonian.magnitude, (
                f"Its trace has the energy {energy}, and it returned nothing below {reached}."
            )

    def test_minimises(self) -> None:
        mean = EASY.feasible_energies().mean()
        results = (solve(EASY.problem(), self.make_solver(), seed=seed) for seed in range(3))
        assert any(
            result.energy < mean and result.details.get("count_before_repair", EASY.k) == EASY.k
            for result in results
        ), "Without a repair, it never beats chance on an easy problem. Is a sign wrong?"

    def test_the_seed_fixes_the_answer_on_any_number_of_threads(self) -> None:
        if not self.reproducible:
            pytest.skip("This solver is declared not to be reproducible.")
        made, answers = self.make_solver(), []
        for threads in (1, 2):
            with use_threads(threads):
                answers.append(solve(TIED.problem(), made, seed=2**32 - 1).selected)
        assert answers[0] == answers[1], f"One seed gave both {answers[0]} and {answers[1]}."

    @pytest.mark.parametrize("time_limit", [0.0, _SHORT_SECONDS])
    def test_stops_at_the_time_limit(self, time_limit: float) -> None:
        watched, problem = Watched(self.make_solver()), slow_problem(self.slow_size)
        try:
            result = solve(problem, watched, time_limit=time_limit)
        except SolverError:  # Nothing had been found by then.
            pass
        except LimitError as error:
            raise AssertionError(f"Set `slow_size` to a size that this solver takes. {error}") from error
        else:
            _check_answer(watched, result)
            _check_proofs_against_rival(watched, problem)
        assert watched.seconds <= time_limit + self.grace, (
            f"It ran for {watched.seconds:.1f} s with a time limit of {time_limit} s."
        )

    def test_stops_on_ctrl_c(self) -> None:
        if not hasattr(signal, "pthread_kill") or threading.current_thread() is not threading.main_thread():
            pytest.skip("Ctrl-C can be sent only to the main thread of a POSIX process.")
        watched = Watched(self.make_solver())
        problem = adapt(slow_problem(self.slow_size), watched)
        watched.prepare(problem)

        def work() -> None:
            with contextlib.suppress(SolverError):
                watched.solve(problem, time_limit=2 * (_SHORT_SECONDS + self.grace), seed=0)

        assert not swallows_ctrl_c(work, _SHORT_SECONDS), "Ctrl-C must come out as a KeyboardInterrupt."
        assert watched.seconds <= _SHORT_SECONDS + self.grace, (
            f"It ran for {watched.seconds:.1f} s, though Ctrl-C came after {_SHORT_SECONDS} s."
        )


def _check_answer(watched: Watched, result: Result) -> None:
    """`kofn.solve` has already refused a wrong count. It forgives a wrong energy, and this does not."""
    answer, handed = watched.answer, watched.problem.hamiltonian
    if answer.energy is not None:
        energy = handed.energy_of(answer.selected)
        assert abs(answer.energy - energy) <= answer.resolution + CLAIM_TOLERANCE * handed.magnitude, (
            f"It gave its energy as {answer.energy}; it is {energy}."
        )
    assert "claim_rejected" not in result.details, result.details["claim_rejected"]
    try:
        json.dumps(dict(answer.details), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise AssertionError(f"Its details must be plain JSON values: {error}") from error


def _check_proofs(watched: Watched, reachable: float, slack: float) -> None:
    """Every selection has its energy in the handed problem too, so no claim there may exceed it."""
    answer, handed = watched.answer, watched.problem.hamiltonian
    slack += answer.resolution + 1e-15 * handed.magnitude
    advice = "If it rounds or has tolerances, state them as the answer's `resolution`."
    if answer.optimal:
        energy = handed.energy_of(answer.selected)
        assert energy <= reachable + slack, (
            f"It calls {energy} optimal, but a selection has {reachable}. {advice}"
        )
    if answer.bound is not None:
        assert answer.bound <= reachable + slack, (
            f"It gives {answer.bound} as a lower bound, but a selection has {reachable}. {advice}"
        )


def _check_proofs_against_rival(watched: Watched, problem: Problem) -> None:
    """A run that the clock stopped is the likeliest to claim too much."""
    if watched.answer.optimal or watched.answer.bound is not None:
        rival = solve(problem, "tabu")
        _check_proofs(watched, rival.energy, CLAIM_TOLERANCE * problem.hamiltonian.magnitude)
