import numpy as np
import pytest

import kofn
from kofn.testing import ObjectiveConformance, SolverConformance, SparsifierConformance


class TestHighs(SolverConformance):
    solver = "highs"
    proves = True


class TestUncorrelated(ObjectiveConformance):
    objective = "uncorrelated"


class TestNeighbours(SparsifierConformance):
    sparsifier = "neighbours"


def test_the_objective_passes_over_a_near_copy():
    noise = np.random.default_rng(0).normal(size=(400, 4))
    X = np.column_stack([noise[:, 0], noise[:, 0] + 0.05 * noise[:, 1], noise[:, 2], np.ones(400)])
    problem = kofn.build_problem(X, 2 * X[:, 0] + X[:, 2] > 0, k=2, objective="uncorrelated")
    assert problem.hamiltonian.binary_terms()[0, 1] == pytest.approx(np.corrcoef(X[:, :2].T)[0, 1] ** 2)
    assert kofn.solve(problem, "highs").selected in [(0, 2), (1, 2)]


def test_the_sparsifier_keeps_the_strongest_terms_that_fit():
    terms = {(0,): 0.1, (0, 1): 1.0, (1, 2): -3.0, (2, 3): 2.0, (0, 3): 0.5}
    sparse = kofn.sparsify(kofn.Problem(kofn.Hamiltonian.from_binary(terms), 2), "neighbours", most=1)
    assert sparse.hamiltonian.binary_terms() == {(0,): 0.1, (1, 2): -3.0, (0, 3): 0.5}


@pytest.mark.parametrize(("weight", "status"), [(10.0, "optimal"), (1e10, "feasible")])
def test_a_proof_that_cannot_see_the_small_terms_becomes_a_bound(weight, status):
    pairs = kofn.all_subsets(10, 2)
    weights = np.r_[weight, np.random.default_rng(0).normal(size=len(pairs) - 1)]
    problem = kofn.Problem(kofn.Hamiltonian(10, [(pairs, weights)]), 4)
    result = kofn.solve(problem, "highs")
    assert result.status == status
    assert result.bound <= kofn.solve(problem, "exact").energy
