import pickle
from dataclasses import replace

import numpy as np
import pytest

import kofn
from constrained import allowed, random_problem
from kofn.model.repair import repair
from reference import all_bits

SEEDS = range(150)


def test_feasibility_agrees_with_exact_arithmetic():
    for seed in SEEDS:
        problem, feasible = random_problem(seed)
        assert allowed(problem) == set(feasible), seed


@pytest.mark.parametrize(
    ("weights", "upper", "is_feasible"),
    [
        ([0.1, 0.2], 0.3, True),
        ([0.1, 0.2 + 1e-12], 0.3, False),
        ([14, 15], 0.29 * 100, True),
        ([2**51, 2**51 + 1], 2**52, False),
        ([1e-12, 2e-12], 2.9e-12, False),
        ([1e9, 0.001], 1e9, False),
    ],
)
def test_only_rounding_may_pass_a_bound(weights, upper, is_feasible):
    row = kofn.Linear(dict(enumerate(weights)), upper=upper)
    assert kofn.Problem(kofn.Hamiltonian(2), constraints=[row]).is_feasible([0, 1]) == is_feasible


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({0: 1},), "lower, upper or both"),
        (({0: 1}, 2, 1), "is above its upper"),
        (({0: np.nan}, 0), "finite"),
        (({0: 1}, np.nan), "finite"),
        (({0: 1}, np.inf), "finite"),
        (({0: "1"}, 0), "finite number"),
        (({-1: 1}, 0), "variable"),
        (({"TP53": 1}, 0), "variable"),
        (([1, 2], 0), "dict"),
        (({3: 1}, 0), "names the variable 3"),
    ],
)
def test_a_faulty_constraint_is_refused(arguments, message):
    with pytest.raises(kofn.InputError, match=message):
        kofn.Problem(kofn.Hamiltonian(3), constraints=[kofn.Linear(*arguments)])


def test_a_constraint_keeps_its_own_copy_and_pickles():
    weights = {0: 1, 1: 1}
    problem = kofn.Problem(kofn.Hamiltonian(2), constraints=[kofn.Linear(weights, upper=1)])
    weights[0] = 0
    assert not pickle.loads(pickle.dumps(problem)).is_feasible([0, 1])


def test_fixing_variables_keeps_the_feasible_selections_and_their_energies():
    for seed in SEEDS:
        problem, feasible = random_problem(seed)
        fixed = {0: seed % 2, 2: seed // 2 % 2}
        free = [i for i in range(problem.n) if i not in fixed]
        wanted = {
            tuple(free.index(i) for i in selected if i in free): energy
            for selected, energy in feasible.items()
            if all((i in selected) == bit for i, bit in fixed.items())
        }
        try:
            rest = problem.fix(fixed)
        except kofn.Infeasible:
            assert not wanted, seed
            continue
        assert {one: rest.hamiltonian.energy_of(one) for one in allowed(rest)} == pytest.approx(wanted), seed


def test_sparsifying_keeps_the_constraints():
    problem, feasible = random_problem(3, order=2)
    assert allowed(kofn.sparsify(problem, keep=1)) == set(feasible)


def test_a_repair_is_feasible_or_proves_that_nothing_is():
    for seed in SEEDS:
        problem, feasible = random_problem(seed)
        if feasible:
            assert tuple(repair(problem, range(seed % 3))) in feasible, seed
        else:
            with pytest.raises(kofn.Infeasible):
                repair(problem, [])


def test_a_repair_is_not_fooled_by_a_near_miss():
    row = kofn.Linear({0: 0.5, 1: 0.5 + 1e-11, 2: 0.4}, upper=1)
    problem = kofn.Problem(kofn.Hamiltonian.from_binary({(2,): 1.0}), 2, constraints=[row])
    assert repair(problem, [0, 1]) in ([0, 2], [1, 2])


def test_the_minima_of_the_quadratic_penalty_are_the_feasible_selections():
    checked = 0
    for seed in SEEDS:
        problem, feasible = random_problem(seed, most=5)
        try:
            free = kofn.quadratic_penalty(problem)
        except kofn.LimitError:
            continue
        if free.n > 12 or not feasible:
            continue
        lowest = free.hamiltonian.energy(all_bits(free.n)).reshape(2**problem.n, -1).min(axis=1)
        for row, energy in zip(all_bits(problem.n), lowest, strict=True):
            if (selected := tuple(np.flatnonzero(row).tolist())) in feasible:
                assert energy == pytest.approx(feasible[selected], abs=1e-5), seed
            else:
                assert energy > max(feasible.values()), seed
        checked += 1
    assert checked > 60


def test_weights_of_many_digits_have_no_exact_penalty():
    problem = kofn.Problem(kofn.Hamiltonian(2), constraints=[kofn.Linear({0: np.pi, 1: np.e}, upper=4)])
    with pytest.raises(kofn.LimitError, match="constraint 0 do not. Round them"):
        kofn.quadratic_penalty(problem)
    mild = kofn.mild_penalty(replace(problem, k=1))
    assert (mild.n, mild.k, mild.constraints) == (2, None, ())


def test_hamiltonians_compose_with_operators():
    bits = all_bits(3)
    first = kofn.Hamiltonian.from_binary({(0,): 1.0, (0, 1): -2.0}, 3)
    second = kofn.Hamiltonian.from_spin({(1, 2): 0.5, (): 1.0})
    a, b = first.energy(bits), second.energy(bits)
    composed = 2 - (np.float64(3) * first - second / 4) + sum([-first, second]) - 1
    assert composed.energy(bits) == pytest.approx(2 - (3 * a - b / 4) + (b - a) - 1)
    assert (first - first).binary_terms() == {}
    with pytest.raises(TypeError):
        first - "x"


def test_an_equation_with_weights_of_many_digits_gets_a_mild_penalty(rng):
    weights = rng.random(5)
    row = kofn.Linear(dict(enumerate(weights)), weights[:2].sum(), weights[:2].sum())
    mild = kofn.mild_penalty(kofn.Problem(kofn.Hamiltonian(5), constraints=[row]))
    assert kofn.solve(mild).selected == (0, 1)
