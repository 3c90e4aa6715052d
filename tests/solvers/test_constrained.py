"""Constraints, pools and traces through `solve`, against brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

import kofn
from constrained import random_problem
from constraint_families import FAMILIES
from instances import DATA
from reference import all_bits, energies, needs_data, random_terms


class Exhaustive(kofn.Solver):
    """A prover that has never heard of constraints."""

    name = "exhaustive"

    def __init__(self, keeps_k=True, max_order=None):
        self.keeps_k, self.max_order = keeps_k, max_order

    def solve(self, problem, *, time_limit, seed):
        assert not problem.constraints
        if problem.n > 13:
            return kofn.Answer(range(problem.k or 0))
        bits = all_bits(problem.n, problem.k)
        return kofn.Answer(np.flatnonzero(bits[problem.hamiltonian.energy(bits).argmin()]), optimal=True)


class Says(kofn.Solver):
    name = "says"
    keeps_constraints = True

    def __init__(self, answer):
        self.answer = answer

    def solve(self, problem, *, time_limit, seed):
        return self.answer


def check_trace(result):
    times, reached = zip(*result.trace, strict=True)
    assert list(times) == sorted(times)
    assert 0 <= times[0] <= times[-1] <= result.seconds
    assert all(later < earlier for earlier, later in itertools.pairwise(reached))
    assert reached[-1] == result.energy


@pytest.mark.parametrize("solver", ["tabu", "anneal"])
def test_a_search_finds_the_best_feasible_selections_by_itself(solver):
    for seed in range(120):
        problem, feasible = random_problem(seed)
        if not feasible:
            with pytest.raises(kofn.Infeasible):
                kofn.solve(problem, solver)
            continue
        result = kofn.solve(problem, solver, pool=1 + 3 * (seed % 2))
        assert result.details.get("feasible_before_repair", True), seed
        assert result.pool[0] == (result.selected, result.energy)
        assert len(dict(result.pool)) == len(result.pool)
        assert [feasible[one] for one, _ in result.pool] == pytest.approx([e for _, e in result.pool])
        assert [e for _, e in result.pool] == pytest.approx(
            sorted(feasible.values())[: 1 + 3 * (seed % 2)]
        ), seed
        check_trace(result)


@pytest.mark.parametrize("declared", [{}, {"keeps_k": False}, {"max_order": 2}])
def test_a_solver_that_knows_no_constraints_returns_nothing_wrong(declared):
    proofs = 0
    for seed in range(60):
        problem, feasible = random_problem(seed, most=6)
        if not feasible:
            with pytest.raises(kofn.Infeasible):
                kofn.solve(problem, Exhaustive(**declared))
            continue
        result, optimum = kofn.solve(problem, Exhaustive(**declared)), min(feasible.values())
        assert result.energy == pytest.approx(feasible[result.selected])
        assert result.bound is None or result.bound <= optimum + 1e-9, seed
        assert "claim_rejected" not in result.details, seed
        if result.status == "optimal":
            assert result.energy == pytest.approx(optimum), seed
            proofs += 1
    assert proofs >= 25


@pytest.mark.parametrize("solver", ["tabu", "anneal", Exhaustive()])
@pytest.mark.parametrize(("k", "order"), [(None, 2), (4, 2), (3, 3)])
def test_a_pool_without_constraints_holds_the_best(rng, solver, k, order):
    terms = random_terms(rng, 9, order)
    result = kofn.solve(kofn.Problem(kofn.Hamiltonian.from_binary(terms), k), solver, pool=10)
    best = np.sort(energies(terms, all_bits(9, k)))[:10]
    assert [energy for _, energy in result.pool] == pytest.approx(best)
    assert result.details["pool_optimal"] is False
    check_trace(result)


PAIR = kofn.Problem(
    kofn.Hamiltonian.from_binary({(0,): -3.0, (1,): -2.0, (2,): -1.0}, 4),
    2,
    constraints=[kofn.Linear({0: 1, 1: 1}, upper=1, name="pair")],
)


def test_an_answer_that_breaks_a_constraint_is_repaired_and_loses_its_proof():
    result = kofn.solve(PAIR, Says(kofn.Answer([0, 1], optimal=True)))
    assert (result.selected, result.status, result.bound) == ((0, 2), "feasible", None)
    assert "breaks a constraint" in result.details["claim_rejected"]


def test_a_pool_is_rescored_and_refutes_a_false_proof():
    answer = kofn.Answer([1, 2], optimal=True, pool=[[0, 1], [2, 0], [0, 2], [3]], pool_optimal=True)
    result = kofn.solve(PAIR, Says(answer), pool=50)
    assert result.pool == [((0, 2), -4), ((1, 2), -3), ((0, 3), -3), ((1, 3), -2), ((2, 3), -1)]
    assert (result.status, result.details["pool_optimal"]) == ("feasible", False)


@pytest.mark.parametrize("k", [None, 3])
def test_a_pool_is_filled_where_an_equation_allows_no_flip_or_swap(rng, k):
    weights = np.array([1, 2, 3, 5, 8, 13, 4, 7, 11])
    equation = kofn.Linear(dict(enumerate(weights)), lower=17, upper=17)
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 9, 2)), k, constraints=[equation])
    feasible = [tuple(np.flatnonzero(bits)) for bits in all_bits(9, k) if bits @ weights == 17]
    only_one = Says(kofn.Answer(feasible[0]))
    assert len(kofn.solve(problem, only_one, pool=3).pool) == 3
    assert {selected for selected, _ in kofn.solve(problem, only_one, pool=50).pool} == set(feasible)


def test_a_solver_that_gives_up_is_blamed_only_if_a_selection_exists():
    class GivesUp(Says):
        def solve(self, problem, *, time_limit, seed):
            raise kofn.SolverError("Found nothing.")

    with pytest.raises(kofn.SolverError, match="Found nothing"):
        kofn.solve(PAIR, GivesUp(None))
    odd = kofn.Linear(dict.fromkeys(range(4), 2), lower=3, upper=3)
    with pytest.raises(kofn.Infeasible):
        kofn.solve(kofn.Problem(kofn.Hamiltonian(4), constraints=[odd]), GivesUp(None))


@pytest.mark.parametrize(
    ("k", "order", "constraints"), [(None, 2, []), (15, 3, []), (15, 2, [kofn.Linear({0: 1, 1: 2}, upper=2)])]
)
def test_anneal_reports_the_figures_of_its_reads(rng, k, order, constraints):
    energy = kofn.Hamiltonian.from_binary(random_terms(rng, 30, order))
    problem = kofn.Problem(energy, k, constraints=constraints)
    hurried = kofn.solve(problem, "anneal", reads=64, sweeps=1)
    assert (hurried.details["reads"], hurried.details["feasible_share"]) == (64, 1)
    assert hurried.energy < hurried.details["mean_energy"] < energy.offset
    assert 0 < hurried.details["best_share"] < 1
    if k is not None:
        single = kofn.solve(problem, "anneal", reads=1, sweeps=1)
        assert (single.details["mean_energy"], single.details["best_share"]) == (single.energy, 1)


def test_a_trace_keeps_only_real_improvements():
    trace = [(0.0, -1.0), (1e-9, -1.0), (2e-9, -9.0), (3e-9, np.nan), (4e-9, -3.0)]
    result = kofn.solve(PAIR, Says(kofn.Answer([0, 2], trace=trace)))
    assert [energy for _, energy in result.trace] == [-1, -3, -4]


def test_a_constraint_out_of_reach_is_named():
    cost = kofn.Linear({0: 3, 1: 4, 2: 5}, upper=6.5, name="budget")
    with pytest.raises(kofn.Infeasible, match="k = 2 keeps the constraint 'budget'.* 7 to 9.* at most 6.5"):
        kofn.solve(kofn.Problem(kofn.Hamiltonian(3), 2, constraints=[cost]))


@pytest.mark.parametrize("solver", ["tabu", "anneal"])
def test_a_search_may_start_from_an_infeasible_selection_and_stop_at_a_target(solver):
    result = kofn.solve(PAIR, solver, start=[0, 1], target=-4)
    assert (result.selected, result.details["reached_target"]) == ((0, 2), True)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_searches_agree_on_each_kind_of_constraint_and_on_any_number_of_threads(family):
    problem, results = family(30, 0), []
    for solver, threads in itertools.product(("tabu", "anneal"), (1, 2)):
        with kofn.use_threads(threads):
            results.append(kofn.solve(problem, solver, pool=3))
    assert (results[0].pool, results[2].pool) == (results[1].pool, results[3].pool)
    assert results[0].energy == pytest.approx(results[2].energy)


def test_variables_on_which_nothing_depends_are_left_out_of_the_search():
    energy = kofn.Hamiltonian.from_binary({(7,): -1.0, (7, 29_000): -2.0, (500,): -4.0}, 30_000)
    problem = kofn.Problem(energy, 3, constraints=[kofn.Linear({500: 1, 7: 1}, upper=1)])
    result = kofn.solve(problem, "tabu", start=[1, 2, 20_000])
    assert (result.energy, 500 in result.selected) == (-4, True)


@needs_data
@pytest.mark.parametrize("solver", ["tabu", "anneal", "auto"])
def test_qplib_instances_reach_their_listed_values(solver):
    folder = DATA / "benchmarks" / "constrained"
    for file, best in pd.read_csv(folder / "best_known.csv").to_numpy():
        assert kofn.solve(kofn.load_problem(folder / file), solver, target=best).energy <= best


def test_the_command_lists_a_pool_and_refuses_an_infeasible_problem(cli, tmp_path):
    kofn.save_problem(PAIR, tmp_path / "pair.lp")
    solved = cli("solve", tmp_path / "pair.lp", "--solver", "tabu", "--pool", "2", "--json").json
    assert [each["energy"] for each in solved["pool"]] == [-4, -3]
    assert (solved["features"], solved["constraints"], solved["trace"][-1][1]) == (["x1", "x3"], 1, -4)
    assert "-4  x1, x3" in cli("solve", tmp_path / "pair.lp", "--solver", "tabu", "--pool", "2").out
    (tmp_path / "none.opb").write_text("min: +1 x1 ;\n+2 x1 +3 x2 >= 6 ;\n")
    assert "No selection keeps" in cli("solve", tmp_path / "none.opb").err
