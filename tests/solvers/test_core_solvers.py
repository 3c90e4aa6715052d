import itertools
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import instances
import kofn
from reference import minimum, needs_data, random_terms

SOLVERS = ["auto", "exact", "tabu", "anneal"]
HEURISTICS = ["tabu", "anneal"]


def problem_of(terms, n, k):
    return kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k)


def dense_cubic(n, k, seed=0):
    triples = kofn.all_subsets(n, 3)
    return kofn.Problem(
        kofn.Hamiltonian(n, [(triples, np.random.default_rng(seed).normal(size=len(triples)))]), k
    )


@pytest.mark.parametrize("seed", range(120))
def test_solvers_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 13))
    k = None if seed % 4 == 0 else int(rng.integers(n + 1))
    scale = rng.choice([1e-9, 1, 1e9])
    terms = random_terms(rng, n, int(rng.integers(1, 6)), rng.choice([0.15, 1]))
    terms = {term: scale * (round(c) if seed % 3 == 0 else c) for term, c in terms.items()}
    for solver in SOLVERS:
        result = kofn.solve(problem_of(terms, n, k), solver, seed=seed)
        assert k is None or len(result.selected) == k
        assert result.energy == pytest.approx(minimum(terms, n, k), abs=1e-10 * scale)
        assert solver in HEURISTICS or (result.status, result.bound) == ("optimal", result.energy)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("terms", "energy"),
    [
        ({}, 0),
        (dict.fromkeys(itertools.combinations(range(40), 3), -0.1), -12),
        (dict.fromkeys(itertools.combinations(range(40), 2), 0.1), 4.5),
        ({(0, 1): -1, (2,): 1}, -1),
    ],
)
def test_flat_problems_give_exactly_k(solver, terms, energy):
    result = kofn.solve(problem_of(terms, 40, 10), solver)
    assert (len(result.selected), result.energy) == (10, pytest.approx(energy))
    assert solver in HEURISTICS or result.status == "optimal"


def test_enumeration_takes_few_of_many_at_high_order(rng):
    terms = {tuple(sorted(rng.choice(40, 4, replace=False).tolist())): rng.normal() for _ in range(300)}
    result = kofn.solve(problem_of(terms, 40, 4), "exact")
    assert (result.status, result.selected) == ("optimal", min(terms, key=terms.get))


@pytest.mark.parametrize(
    ("solver", "options"),
    [("tabu", {"moves": 30}), ("auto", {"work": 3e6}), ("exact", {}), ("anneal", {"sweeps": 10})],
)
def test_the_answer_does_not_depend_on_the_thread_count(solver, options):
    outcomes = []
    for threads in (1, 2, 5):
        with kofn.use_threads(threads):
            result = kofn.solve(dense_cubic(36, 9), solver, seed=3, **options)
        outcomes.append((result.selected, result.status, result.bound, result.details))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("stop", [{"work": 1e5}, {"time_limit": 0}])
@pytest.mark.parametrize("k", [9, 24])
def test_a_stopped_proof_gives_a_valid_bound(stop, k):
    problem = dense_cubic(33, k)
    stopped = kofn.solve(problem, "exact", **stop)
    assert (stopped.status, len(stopped.selected)) == ("feasible", k)
    assert stopped.bound <= kofn.solve(problem, "exact").energy <= stopped.energy


@pytest.mark.parametrize(
    ("solver", "n", "k", "options"),
    [
        ("exact", 120, 40, {}),
        ("exact", 34, None, {}),
        ("auto", 120, 40, {"work": 1e18}),
        ("tabu", 50, 9, {"moves": 10**12}),
        ("anneal", 50, 9, {"sweeps": 10**6, "reads": 1000}),
    ],
)
def test_the_time_limit_ends_a_search_that_would_not_end(solver, n, k, options):
    result = kofn.solve(dense_cubic(n, k), solver, time_limit=0.3, **options)
    assert result.status == "feasible"
    assert result.details["stopped_by_clock"]
    assert k is None or len(result.selected) == k


def test_ctrl_c_ends_a_search_that_would_not_end(tmp_path, request):
    # A shell's background job ignores SIGINT, and the command would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    kofn.save_problem(dense_cubic(100, 40), tmp_path / "hard.json")
    command = [sys.executable, "-m", "kofn", "solve", tmp_path / "hard.json", "--solver", "exact"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Proving") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 130
        finally:
            process.kill()


def test_past_its_limits_exact_refuses_and_auto_searches():
    problem = dense_cubic(45, None)
    with pytest.raises(kofn.LimitError, match="45 variables.*tabu"):
        kofn.solve(problem, "exact")
    assert kofn.solve(problem, "auto").energy == kofn.solve(problem, "tabu").energy


@needs_data
def test_tabu_reaches_published_optima():
    for name, problem, best in instances.best_known():
        if problem.n <= 100:
            assert kofn.solve(problem, "tabu").energy == best, name


@needs_data
@pytest.mark.parametrize("solver", ["exact", "tabu"])
def test_fourth_order_spin_problems_reach_published_optima(solver):
    for n in (5, 13, 20):
        assert kofn.solve(instances.labs(n), solver).energy == instances.labs_optima()[n]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("k", [None, 4, 9])
@pytest.mark.parametrize("seed", range(4))
def test_a_prohibitive_term_does_not_drown_the_small_ones(solver, k, seed):
    terms = {term: 1e-3 * c for term, c in random_terms(np.random.default_rng(seed), 12, 2).items()}
    terms[0, 1] = 1e9 if solver in HEURISTICS else 1e14
    assert kofn.solve(problem_of(terms, 12, k), solver).energy == pytest.approx(minimum(terms, 12, k))


@pytest.mark.parametrize(("n", "k", "order"), [(24, 22, 21), (62, 5, 4), (40, 33, 4)])
def test_enumeration_reaches_as_far_as_the_selections_are_few(n, k, order):
    result = kofn.solve(problem_of({tuple(range(order)): -1.0, (0,): 0.1}, n, k), "exact")
    assert (result.status, result.energy, len(result.selected)) == ("optimal", pytest.approx(-0.9), k)


@pytest.mark.parametrize("strength", [1e8, 1e13])
@pytest.mark.parametrize("seed", range(4))
def test_auto_makes_no_false_proof_under_a_huge_penalty(strength, seed):
    X = np.random.default_rng(seed).normal(size=(200, 10))
    problem = kofn.quadratic_penalty(kofn.build_problem(X, X[:, :5].sum(axis=1) > 0, 4, "miqubo"), strength)
    terms = problem.hamiltonian.binary_terms()

    def exact_energy(selected):
        return sum(Fraction(weight) for term, weight in terms.items() if set(term) <= set(selected))

    result = kofn.solve(problem)
    assert result.status == "optimal"
    assert exact_energy(result.selected) == min(map(exact_energy, itertools.combinations(range(10), 4)))
