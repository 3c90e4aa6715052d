from collections import Counter

import pytest
from scipy.stats import chisquare

import kofn
from reference import all_bits, energies, random_terms

PRICES = [5, 1, 4, 2, 3, 6]
BUDGET = kofn.Linear(dict(enumerate(PRICES)), upper=8)


@pytest.mark.parametrize("k", [None, 2])
def test_every_feasible_selection_is_as_likely(k):
    problem = kofn.Problem(kofn.Hamiltonian(6), k, constraints=[BUDGET])
    allowed = [tuple(row.nonzero()[0]) for row in all_bits(6, k) if row @ PRICES <= 8]
    drawn = Counter(kofn.solve(problem, "uniform", shots=1, seed=seed).selected for seed in range(400))
    assert set(drawn) == set(allowed)
    assert chisquare(list(drawn.values())).pvalue > 0.001


def test_its_details_and_pool_describe_the_shots(rng):
    terms, bits = random_terms(rng, 6, 3), all_bits(6)
    feasible = energies(terms, bits[bits @ PRICES <= 8])
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), constraints=[BUDGET])
    result = kofn.solve(problem, "uniform", shots=20_000, pool=3)
    assert [energy for _, energy in result.pool] == pytest.approx(sorted(feasible)[:3])
    assert result.details["shots"] == 20_000
    assert result.details["mean_energy"] == pytest.approx(feasible.mean(), abs=0.03 * feasible.std())
    assert result.details["best_share"] == pytest.approx(1 / len(feasible), rel=0.15)
    aimed = kofn.solve(problem, "uniform", target=result.energy).details
    assert (aimed["reached_target"], aimed["best_share"]) == (True, 1 / aimed["shots"])


def test_where_no_draw_is_feasible_it_says_so_and_repairs_one():
    problem = kofn.Problem(kofn.Hamiltonian(60), constraints=[kofn.Linear(dict.fromkeys(range(60), 1), 59)])
    result = kofn.solve(problem, "uniform")
    assert (len(result.selected) >= 59, result.details["shots"]) == (True, 0)


class TestUniform(kofn.testing.SolverConformance):
    solver = "uniform"
