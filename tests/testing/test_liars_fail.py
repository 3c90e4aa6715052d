"""The kit passes an honest solver, and fails each way of spoiling it for the right reason."""

import contextlib
import itertools
import time
from dataclasses import replace

import numpy as np
import pytest

import kofn
from kofn.testing.cases import CASES, CONSTRAINED


class Honest(kofn.Solver):
    """Passes on what exact says."""

    name = "suspect"

    def solve(self, problem, *, time_limit, seed):
        result = kofn.solve(problem, "exact", time_limit=time_limit, seed=seed)
        answer = kofn.Answer(result.selected, result.status == "optimal", result.bound, result.energy)
        return self.spoil(answer, problem)

    def spoil(self, answer, problem):
        return answer


def spoiled(spoil, **attributes):
    return type("Spoiled", (Honest,), {"__doc__": "Lies.", "spoil": staticmethod(spoil), **attributes})()


def complaints(solver, tests=("test_tells_the_truth", "test_minimises"), **settings):
    """What the kit says against `solver`. As a heuristic, it is held only to what it claims."""
    suite = type(
        "Suite", (kofn.testing.SolverConformance,), {"solver": solver, "heuristic": True, **settings}
    )()
    arguments = {
        "test_tells_the_truth": [[name] for name in CASES],
        "test_keeps_constraints": [[name] for name in CONSTRAINED],
        "test_its_pool_and_trace_are_true": [["trap"]],
        "test_stops_at_the_time_limit": [[0.0]],
    }
    said = []
    for test in tests:
        for given in arguments.get(test, [[]]):
            try:
                getattr(suite, test)(*given)
            except (AssertionError, kofn.PluginError) as error:
                said.append(str(error))
    return "\n".join(said)


def greedy(answer, problem):
    return kofn.Answer(kofn.repair_count(problem, []), optimal=True) if problem.k else answer


def test_an_honest_solver_draws_no_complaint():
    every = [name for name in dir(kofn.testing.SolverConformance) if name.startswith("test_")]
    assert complaints(Honest(), every, heuristic=False, proves=True, slow_size=80) == ""


LIES = {
    "energy": (lambda a, p: replace(a, energy=a.energy - 0.01), "gave its energy as"),
    "energy without the constant": (
        lambda a, p: replace(a, energy=a.energy - p.hamiltonian.offset),
        "gave its energy as",
    ),
    "one too few": (lambda a, p: kofn.Answer(a.selected[1:]), "keeps k = 2, but selected 1"),
    "a variable twice": (lambda a, p: kofn.Answer(a.selected[:1] * len(a.selected)), "distinct variables"),
    "a greedy proof": (greedy, "optimal, but a selection has"),
    "its own energy as a bound": (
        lambda a, p: kofn.Answer(range(p.k or 0), bound=p.hamiltonian.energy_of(range(p.k or 0))),
        "as a lower bound, but a selection has",
    ),
    "details that are not JSON": (lambda a, p: replace(a, details={"bits": np.ones(2)}), "plain JSON"),
    "the maximum": (
        lambda a, p: kofn.Answer(kofn.solve(replace(p, hamiltonian=-1 * p.hamiltonian)).selected),
        "Is a sign wrong",
    ),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_is_caught(lie):
    spoil, complaint = LIES[lie]
    assert complaint in complaints(spoiled(spoil))


class Rounding(Honest):
    """An integer solver: it proves the optimum of the coefficients rounded to a share of the largest."""

    def __init__(self, share, states_it):
        self.share, self.states_it = share, states_it

    def solve(self, problem, *, time_limit, seed):
        terms = {term: weight for term, weight in problem.hamiltonian.binary_terms().items() if term}
        step = self.share * max(map(abs, terms.values()), default=1)
        rounded = kofn.Hamiltonian.from_binary({t: round(w / step) for t, w in terms.items()}, problem.n)
        selected = kofn.solve(replace(problem, hamiltonian=rounded)).selected
        return kofn.Answer(selected, optimal=True, resolution=step * len(terms) if self.states_it else 0.0)


@pytest.mark.parametrize("share", [1e-3, 1e-6, 1e-9])
def test_a_solver_that_rounds_must_state_its_resolution(share):
    assert "state them as the answer's `resolution`" in complaints(Rounding(share, states_it=False))
    assert complaints(Rounding(share, states_it=True), heuristic=False, proves=True) == ""


def test_leaving_all_the_choosing_to_the_cores_repair_is_caught():
    assert "Without a repair" in complaints(spoiled(lambda a, p: kofn.Answer([]), keeps_k=False))


def test_a_heuristic_that_is_right_on_small_problems_may_still_not_claim_proofs():
    class Boastful(Honest):
        def solve(self, problem, *, time_limit, seed):
            moves = 1 if time_limit == 0 else None
            return kofn.Answer(kofn.solve(problem, "tabu", moves=moves).selected, optimal=True)

    assert complaints(Boastful()) == ""
    assert "optimal, but a selection has" in complaints(Boastful(), ["test_stops_at_the_time_limit"])


def test_a_missed_optimum_or_proof_counts_unless_declared():
    modest = spoiled(lambda a, p: replace(greedy(a, p), optimal=False))
    assert complaints(modest) == ""
    assert "the optimum is" in complaints(modest, heuristic=False)
    assert "did not prove" in complaints(modest, proves=True)


def test_ignoring_the_seed_is_caught():
    calls = itertools.count()
    drifting = spoiled(lambda a, p: kofn.Answer(next(calls) + np.arange(p.k)))
    assert "One seed gave both" in complaints(
        drifting, ["test_the_seed_fixes_the_answer_on_any_number_of_threads"]
    )


def test_ignoring_the_clock_or_ctrl_c_is_caught():
    class Deaf(Honest):
        def solve(self, problem, *, time_limit, seed):
            with contextlib.suppress(KeyboardInterrupt):
                time.sleep(10 if time_limit else 0.2)
            return kofn.Answer(range(problem.k))

    assert "with a time limit of 0.0 s" in complaints(Deaf(), ["test_stops_at_the_time_limit"], grace=0.1)
    assert "must come out as a KeyboardInterrupt" in complaints(Deaf(), ["test_stops_on_ctrl_c"])


def ignores_the_constraints(answer, problem):
    return kofn.Answer(kofn.solve(replace(problem, constraints=()), "exact").selected)


def gives_up(answer, problem):
    raise kofn.Infeasible("None found.")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [(ignores_the_constraints, "but its answer breaks one"), (gives_up, "calls the problem infeasible")],
)
def test_a_false_word_on_constraints_is_caught_in_every_case(spoil, complaint):
    said = complaints(spoiled(spoil, keeps_constraints=True), ["test_keeps_constraints"])
    assert said.count(complaint) == len(CONSTRAINED)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"pool_optimal": True}, "calls the pool"), ({"trace": [(0.0, -99.0)]}, "trace has the energy")],
)
def test_a_false_pool_or_trace_is_caught(changes, complaint):
    liar = spoiled(lambda answer, problem: replace(answer, **changes))
    assert complaint in complaints(liar, ["test_its_pool_and_trace_are_true"])
