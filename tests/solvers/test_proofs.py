"""Each method of proof by itself, and `exact` as a whole, against brute force."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import kofn
from kofn.runtime.threads import Deadline
from kofn.solvers import branching, racing
from kofn.solvers.branching import ShareBranching
from kofn.solvers.convex_branching import ConvexBranching
from kofn.solvers.enumeration import Enumeration
from kofn.solvers.goal import Goal
from kofn.solvers.leaders import Leaders
from kofn.solvers.node_kernel import FREE, propagate
from kofn.solvers.relaxation import Relaxation
from kofn.solvers.slices import SlicedRelaxation
from reference import all_bits, energies, random_terms

FOREVER = Deadline(None)


def random_constraints(rng, n, k):
    """Budgets, quotas, equations and implications, most of which a hidden selection keeps."""
    hidden = rng.permutation(n) < (n // 2 if k is None else k)
    rows = []
    for kind in rng.integers(5, size=rng.integers(1, 5)):
        members = rng.choice(n, 2 if kind == 4 else rng.integers(2, n + 1), replace=False)
        weights = [
            rng.integers(1, 40, n) / 4,
            np.ones(n),
            rng.integers(-4, 9, n),
            rng.integers(-99, 99, n) * 2.0 ** rng.integers(-20, 20, n),
            [1, -1],
        ][kind][: len(members)]
        total = float(hidden[members] @ weights) - (rng.random() < 0.2)
        lower, upper = [(None, total), (total, total + 1), (total, total), (total, None), (None, 0)][kind]
        rows.append(kofn.Linear(dict(zip(members.tolist(), weights, strict=True)), lower, upper))
    return rows


def random_problem(seed, order, has_k, largest=13):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, largest + 1))
    k = int(rng.integers(order, n)) if has_k else None
    shift, scale = rng.choice([-3, 0, 0, 3]), rng.choice([1e-9, 1, 1e9])
    terms = {term: c + shift for term, c in random_terms(rng, n, order, rng.choice([0.4, 1])).items() if term}
    terms[tuple(range(order))] = 1.0
    terms = {term: round(c) if seed % 5 == 0 else scale * c for term, c in terms.items()}
    constraints = random_constraints(rng, n, k) if seed % 3 else []
    return kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k, constraints=constraints)


def feasible_bits(problem):
    bits = all_bits(problem.n, problem.k)
    for row in problem.constraints:  # Their weights are such that these sums are exact.
        totals = bits[:, list(row.coefficients)] @ np.array(list(row.coefficients.values()))
        lower = -math.inf if row.lower is None else row.lower
        upper = math.inf if row.upper is None else row.upper
        bits = bits[(lower <= totals) & (totals <= upper)]
    return bits


def sorted_energies(problem):
    return np.sort(energies(problem.hamiltonian.binary_terms(), feasible_bits(problem)))


def close_to(values, problem):
    return pytest.approx(values, abs=1e-12 * problem.hamiltonian.magnitude)


@pytest.mark.parametrize(
    ("method", "order", "has_k"),
    [
        *[(ConvexBranching, order, has_k) for order in (1, 2) for has_k in (False, True)],
        (ConvexBranching, 3, True),
        *[(ShareBranching, order, True) for order in (1, 2, 3)],
        (Enumeration, 4, False),
        (Enumeration, 4, True),
    ],
)
def test_each_method_finds_the_best_from_nothing_and_its_bounds_hold_on_the_way(
    method, order, has_k, monkeypatch
):
    """Tabu's first guess is nearly always right, and would hide a bound that prunes too much."""
    infeasible = 0
    for seed in range(60):
        monkeypatch.setattr(branching, "_TAILS_BYTES", [5000, 1 << 20][seed % 2])
        problem, size = random_problem(seed, order, has_k), [1, 1, 7, 40][seed % 4]
        expected = sorted_energies(problem)[:size]
        leaders = Leaders(problem, Goal(pool=size))
        if not problem.constraints:
            leaders.offer(range(problem.k or 0))
        proof, budget = method(leaders), 1e3
        while proof.bound < math.inf:
            proof.run(budget, FOREVER)
            budget *= 3
            lowest = min(proof.bound, leaders.best) - 1e-12 * problem.hamiltonian.magnitude
            assert all(lowest <= expected), seed
        assert [energy for energy, _ in leaders.ranked] == close_to(expected, problem), seed
        infeasible += not len(expected)
    assert 0 < infeasible < 20


@pytest.mark.parametrize(("relaxation", "order"), [(Relaxation, 2), (SlicedRelaxation, 3)])
def test_a_convex_bound_holds_with_each_variable_settled_either_way(relaxation, order):
    gaps = []
    for seed in range(120):
        problem = random_problem(seed, order, has_k=order == 3 or seed % 2)
        bits = feasible_bits(problem)
        made = relaxation(Leaders(problem, Goal()))
        node = made.root()
        node.state[: seed % 3] = bits[0, : seed % 3] if len(bits) else 0
        bits = bits[((bits == node.state) | (node.state == FREE)).all(axis=1)]
        if not len(bits) or not propagate(made.rows, node.state) or FREE not in node.state:
            continue
        values, free = energies(problem.hamiltonian.binary_terms(), bits), np.flatnonzero(node.state == FREE)
        bounds = made.bounds(node, free, np.flatnonzero(node.state == 1), values.min() + np.ptp(values) / 20)
        values += 1e-12 * problem.hamiltonian.magnitude
        assert bounds.whole <= values.min()
        for bit, settled in enumerate([bounds.if_zero, bounds.if_one]):
            assert all(settled <= np.where(bit == bits[:, free].T, values, np.inf).min(axis=1)), seed
        if len(values) > 20:
            gaps.append((values.min() - bounds.whole) / np.ptp(values))
    assert np.median(gaps) < 0.5


@pytest.mark.parametrize("solver", ["exact", "auto"])
@pytest.mark.parametrize(("order", "has_k"), list(itertools.product((1, 2, 3, 4), (False, True))))
def test_pools_and_infeasibility_are_proved(solver, order, has_k):
    for seed in range(100, 120):
        problem, size = random_problem(seed, order, has_k, largest=11), [1, 5, 50][seed // 3 % 3]
        expected = sorted_energies(problem)[:size]
        if not len(expected):
            with pytest.raises(kofn.Infeasible):
                kofn.solve(problem, solver, pool=size)
            continue
        result = kofn.solve(problem, solver, pool=size)
        assert [energy for _, energy in result.pool] == close_to(expected, problem), seed
        assert (result.status, result.details.get("pool_optimal", True)) == ("optimal", True), seed


def spread_terms(rng, n, order, weight):
    """Small terms that decide the optimum, beside large ones of some kind."""
    terms = random_terms(rng, n, order)
    kind = rng.integers(4)
    if kind == 0:
        return {term: c * weight ** rng.uniform(-0.5, 1) for term, c in terms.items()}
    if kind == 1:  # A penalty on the count.
        return {term: c + weight * {1: 1 - n, 2: 2}.get(len(term), 0) for term, c in terms.items()}
    for _ in range(3):
        term = tuple(sorted(rng.choice(n, rng.integers(1, order + 1), replace=False).tolist()))
        terms[term] = weight if kind == 2 else -weight
    return terms


@pytest.mark.parametrize("weight", [1e4, 1e8, 1e12, 1e15, 1e30])
@pytest.mark.parametrize("method", [ConvexBranching, ShareBranching, Enumeration])
def test_no_spread_of_coefficients_gives_a_false_proof(method, weight, monkeypatch):
    monkeypatch.setattr(racing, "methods_for", lambda problem, pool: [method])
    for seed in range(16):
        rng, n, order = np.random.default_rng(seed), 8, 2 + seed % 2
        k = None if seed % 4 == 0 and method is not ShareBranching else int(rng.integers(3, 7))
        terms, is_spin = spread_terms(rng, n, order, weight), seed % 5 == 4
        hamiltonian = (kofn.Hamiltonian.from_spin if is_spin else kofn.Hamiltonian.from_binary)(terms, n)
        problem = kofn.Problem(hamiltonian, k, constraints=random_constraints(rng, n, k) if seed % 3 else [])

        def unrounded(bits, terms=terms, is_spin=is_spin):
            values = (1 - 2 * bits if is_spin else bits).tolist()
            signs = {term: math.prod(values[i] for i in term) for term in terms}
            return sum(Fraction(terms[term]) * sign for term, sign in signs.items() if sign)

        if len(bits := feasible_bits(problem)):
            result = kofn.solve(problem, "exact")
            excess = unrounded(np.isin(range(n), result.selected) * 1) - min(map(unrounded, bits))
            assert (result.status, excess < 1e-4) == ("optimal", True), seed


def test_more_near_ties_than_can_be_compared_give_a_bound_and_no_proof(rng):
    small = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 16, 2)), 8)
    problem = kofn.quadratic_penalty(small, 1e14)
    result = kofn.solve(problem, "exact")
    assert result.status == "feasible"
    assert result.bound < kofn.solve(small).energy


def redundant_features(n, k, objective):
    """About equally good features that overlap, as a screen leaves them."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=150)
    X = y[:, None] + rng.normal(size=(150, 6)) @ rng.normal(size=(6, n)) / 3 + rng.normal(size=(150, n))
    return kofn.build_problem(X, y, k, objective)


@pytest.mark.parametrize(
    ("n", "k", "objective"), [(44, 20, "mrmr"), (44, 30, "mrmr"), (40, 14, "entropy-cubo")]
)
def test_the_two_bounds_prove_the_same_pool_past_the_reach_of_brute_force(n, k, objective):
    problem, pools = redundant_features(n, k, objective), []
    for method in (ShareBranching, ConvexBranching):
        leaders = Leaders(problem, Goal(pool=5))
        leaders.offer(range(k))
        method(leaders).run(math.inf, FOREVER)
        pools.append(leaders.ranked)
    assert pools[0] == pools[1]


@pytest.mark.parametrize(
    ("n", "k", "objective", "method"),
    [
        (80, 40, "mrmr", ConvexBranching),
        (70, 20, "entropy-cubo", ConvexBranching),
        (90, 6, "mrmr", ShareBranching),
    ],
)
def test_exact_chooses_the_bound_that_suits(n, k, objective, method):
    result = kofn.solve(redundant_features(n, k, objective), "exact", work=1e10)
    assert (result.status, result.details["method"]) == ("optimal", method.name)


def test_the_convex_search_does_not_depend_on_the_thread_count():
    outcomes = []
    for threads in (1, 2, 5):
        with kofn.use_threads(threads):
            result = kofn.solve(redundant_features(80, 20, "mrmr"), "exact", work=3e8, pool=30)
        outcomes.append((result.pool, result.status, result.bound, result.details))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_the_trace_follows_the_improvements_of_a_proof():
    problem = redundant_features(40, 14, "mrmr")
    goal = Goal()
    leaders = Leaders(problem, goal)
    leaders.offer(range(14))
    ConvexBranching(leaders).run(math.inf, FOREVER)
    times, reached = zip(*goal.trace.points, strict=True)
    assert (list(times), list(reached)) == (sorted(times), sorted(reached, reverse=True))
    assert len(reached) > 1
    assert reached[-1] == pytest.approx(kofn.solve(problem, "exact").trace[-1][1])


def test_a_budget_with_set_up_costs_is_proved_in_little_work(rng):
    n, assays, most = 60, 6, 10
    costs = dict(enumerate([*rng.uniform(1, 10, n), *rng.uniform(5, 20, assays)]))
    constraints = [kofn.Linear(dict.fromkeys(range(n), 1), upper=most), kofn.Linear(costs, upper=55)]
    constraints += [kofn.Linear({i: 1, n + i % assays: -1}, upper=0) for i in range(n)]
    hamiltonian = redundant_features(n, most, "mrmr").hamiltonian + kofn.Hamiltonian(n + assays)
    problem = kofn.Problem(hamiltonian, constraints=constraints)
    result = kofn.solve(problem, work=5e8)
    assert result.status == "optimal"
    assert result.energy <= kofn.solve(problem, "tabu").energy + 1e-9


def test_infeasibility_is_proved_where_no_single_row_shows_it(rng):
    costs = dict(enumerate(rng.uniform(1, 2, 70)))
    rows = [kofn.Linear(costs, upper=20), kofn.Linear(dict.fromkeys(range(70), 1), lower=20)]
    with pytest.raises(kofn.Infeasible, match="all of the constraints"):
        kofn.solve(
            kofn.Problem(redundant_features(70, 20, "mrmr").hamiltonian, constraints=rows), "exact", work=1e9
        )


def test_auto_leaves_its_work_unspent_where_the_first_bound_is_far_off(rng):
    def glass(n):
        pairs = kofn.all_subsets(n, 2)
        return kofn.Problem(kofn.Hamiltonian(n, [(pairs, rng.normal(size=len(pairs)))], "spin"))

    assert kofn.solve(glass(48)).status == "optimal"
    result = kofn.solve(glass(130))
    assert (result.status, result.details["work"] < 1e8) == ("feasible", True)
    assert result.bound < result.energy


@pytest.mark.parametrize("weight", [-0.1, -1 / 3, -7.0])
def test_countless_ties_under_a_constraint_are_proved_at_once(weight):
    hamiltonian = kofn.Hamiltonian.from_binary({(i,): weight for i in range(60)})
    at_most = kofn.Linear(dict.fromkeys(range(60), 1), upper=10)
    result = kofn.solve(kofn.Problem(hamiltonian, constraints=[at_most]), "exact", work=1e8)
    assert (result.status, result.energy) == ("optimal", pytest.approx(10 * weight))
