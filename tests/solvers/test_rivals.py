"""`anneal`, what `auto` picks, and the options `target` and `start`."""

import numpy as np
import pytest

import kofn
from instances import DATA
from kofn.runtime.threads import Deadline
from kofn.solvers import metropolis
from kofn.solvers.branching import ShareBranching
from kofn.solvers.enumeration import Enumeration
from kofn.solvers.goal import Goal
from kofn.solvers.leaders import Leaders
from kofn.solvers.replicas import thresholds
from kofn.solvers.tables import active_terms, linear_vector
from reference import all_bits, energies, needs_data, random_terms

SOLVERS = ["auto", "exact", "tabu", "anneal"]


def dense(n, k, order=2):
    subsets = kofn.all_subsets(n, order)
    weights = np.random.default_rng(0).normal(size=len(subsets))
    return kofn.Problem(kofn.Hamiltonian(n, [(subsets, weights)]), k)


def torus(side, couplings):
    sites = np.arange(side * side).reshape(side, side)
    pairs = np.concatenate([np.c_[sites.ravel(), np.roll(sites, 1, axis).ravel()] for axis in (0, 1)])
    return kofn.Hamiltonian(side * side, [(pairs, couplings(pairs))], "spin")


def hidden_ferromagnet(side):
    """Every coupling agrees with one hidden setting, so the optimum is minus their total strength."""
    rng = np.random.default_rng(0)
    hidden, strengths = rng.choice([-1, 1], side * side), 0.5 + rng.random(2 * side * side)
    return kofn.Problem(torus(side, lambda pairs: -strengths * hidden[pairs].prod(axis=1))), -strengths.sum()


def glass(side, k=None):
    return kofn.Problem(torus(side, lambda pairs: np.random.default_rng(0).normal(size=len(pairs))), k)


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize(("order", "density"), [(2, 1.0), (4, 0.3)])
def test_the_walk_samples_the_boltzmann_distribution(rng, k, order, density):
    terms, n = random_terms(rng, 6, order, density), 6
    by_order = active_terms(kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k))
    linear, links, stop = linear_vector(by_order, n), metropolis.links_of(by_order, n), np.zeros(1, np.uint8)
    bits, seen = np.arange(n) < 3, np.zeros(2**n)
    for state in rng.integers(2**63, size=10_000, dtype=np.uint64):
        members = np.argsort(~bits).astype(np.uint32)
        bits = metropolis.walk(
            linear, links, members, bits.sum(), k is not None, np.full(1, 2.0), thresholds(),
            -np.inf, state, np.empty(n), stop,
        ).view(bool)  # fmt: skip
        seen[bits @ (1 << np.arange(n)[::-1])] += 1
    weights = np.exp(-energies(terms, all_bits(n)) / 2) * (k is None or all_bits(n).sum(axis=1) == k)
    assert seen / seen.sum() == pytest.approx(weights / weights.sum(), abs=0.02)


def test_clusters_from_the_reads_mend_the_domain_walls_that_a_short_anneal_leaves():
    problem, optimum = hidden_ferromagnet(30)
    assert kofn.solve(problem, "anneal", sweeps=300).energy == pytest.approx(optimum)


def test_auto_anneals_past_the_size_that_tabu_takes():
    problem, optimum = hidden_ferromagnet(105)
    result = kofn.solve(problem, target=0.95 * optimum)
    assert (result.details["found_by"], result.details["reached_target"]) == ("anneal", True)
    with pytest.raises(kofn.LimitError, match="Use anneal"):
        kofn.solve(problem, "tabu")


def test_anneal_keeps_k_on_a_sparse_problem():
    """Bisecting a torus cuts two rings of edges."""
    cut = torus(10, lambda pairs: np.full(len(pairs), -0.5))
    result = kofn.solve(kofn.Problem(cut, 50), "anneal")
    assert (len(result.selected), result.energy) == (50, 20 - 100)


@pytest.mark.parametrize("n", [18, 26])
def test_the_quadratic_enumeration_finds_the_optimum_from_a_poor_start(n):
    problem = dense(n, None)
    leaders = Leaders(problem, Goal())
    Enumeration(leaders).run(np.inf, Deadline(None))
    other_way = kofn.solve(problem, "auto" if n == 18 else "tabu")
    assert leaders.ranked[0][1] == other_way.selected


def test_auto_proves_a_small_problem_without_a_kernel(monkeypatch):
    monkeypatch.setattr("kofn.solvers.auto.Exact", None)
    problem = dense(20, 10)
    result = kofn.solve(problem, time_limit=60)
    assert (result.status, result.selected) == ("optimal", kofn.solve(problem, "exact").selected)


def test_auto_spends_a_time_limit_only_while_it_has_no_proof():
    problem = dense(30, 15)
    assert kofn.solve(problem, work=0).status == "feasible"
    assert kofn.solve(problem, work=0, time_limit=60, persist=False).status == "feasible"
    assert kofn.solve(problem, work=0, time_limit=60).status == "optimal"
    hard = kofn.solve(glass(15), time_limit=1)
    assert hard.details["stopped_by_clock"]
    assert hard.energy <= kofn.solve(glass(15)).energy + 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("problem", [dense(150, 75), dense(34, None, 3)], ids=["with k", "without"])
def test_a_target_ends_a_search_that_would_not_end(solver, problem):
    target = 0.9 * kofn.solve(problem, "tabu", walks=1).energy
    endless = {"tabu": {"moves": 10**15}, "anneal": {"reads": 10**4}, "auto": {"work": 1e18}}.get(solver, {})
    result = kofn.solve(problem, solver, target=target, time_limit=60, **endless)
    assert result.energy <= target
    assert (result.details["reached_target"], result.details["stopped_by_clock"]) == (True, False)
    assert result.status == "feasible"


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_target_below_the_optimum_is_reported_as_missed(solver):
    optimum = kofn.solve(dense(12, 4), "exact").energy
    result = kofn.solve(dense(12, 4), solver, target=optimum - 1)
    assert (result.energy, result.details["reached_target"]) == (pytest.approx(optimum), False)


@pytest.mark.parametrize(("method", "k"), [(ShareBranching, 8), (Enumeration, None)])
def test_a_proof_stops_once_it_has_gained_enough_and_its_bound_holds(method, k):
    problem = dense(26, k)
    target = problem.hamiltonian.energy_of(range(8)) - 1
    leaders = Leaders(problem, Goal(target))
    leaders.offer(range(8))
    proof = method(leaders)
    proof.run(np.inf, Deadline(None))
    assert proof.bound <= kofn.solve(problem).energy <= leaders.best <= target


@pytest.mark.parametrize(
    ("solver", "options"),
    [("auto", {"time_limit": 0}), ("exact", {"work": 0}), ("tabu", {"moves": 1}), ("anneal", {"sweeps": 1})],
)
@pytest.mark.parametrize("k", [None, 18])
def test_no_answer_is_worse_than_its_start(solver, options, k):
    good = kofn.solve(glass(6, k), "tabu")
    assert (
        kofn.solve(glass(6, k), solver, start=np.array(good.selected), **options).energy <= good.energy + 1e-9
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("start", "message"), [([0, 1], "k = 3"), ([0, 1, 1], "each once"), ([0, 1, 8], "0 to 7")]
)
def test_a_wrong_start_is_refused(solver, start, message):
    with pytest.raises(kofn.InputError, match=message):
        kofn.solve(dense(8, 3), solver, start=start)


@needs_data
@pytest.mark.parametrize(
    ("file", "format", "value"),
    [("G11.txt", "gset", 564), ("C125-9.qs.xz", None, -34), ("QPLIB_3834.opb", None, 752143013292)],
)
def test_auto_reaches_published_values(file, format, value):
    problem = kofn.load_problem(DATA / "benchmarks" / "outside" / file, format)
    assert kofn.solve(problem, target=problem.value_of(value), time_limit=60).value == value
