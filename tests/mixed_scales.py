"""Problems whose small coefficients decide the optimum, beside large ones, for any solver that proves."""

import numpy as np

import kofn
from reference import all_bits, random_terms

N = 8


def _plus(small, large, k=None):
    return kofn.Problem(small + large, k)


MIXED_SCALES = {
    "a penalty": lambda small, weight: kofn.quadratic_penalty(kofn.Problem(small, 3), weight),
    "a forbidden pair": lambda small, weight: _plus(small, kofn.Hamiltonian.from_binary({(0, 1): weight}), 3),
    "a forced pair": lambda small, weight: _plus(small, kofn.Hamiltonian.from_binary({(0, 1): -weight}), 3),
    "chains": lambda small, weight: _plus(
        small, kofn.Hamiltonian.from_spin({(i, i + 1): -weight for i in range(N - 1) if i % 3 != 2})
    ),
}


def check_claims_at_mixed_scales(solver, kind, weight):
    small = kofn.Hamiltonian.from_binary(random_terms(np.random.default_rng(0), N, 2))
    problem = MIXED_SCALES[kind](small, weight)
    optimum = problem.hamiltonian.energy(all_bits(N, problem.k)).min()
    result = kofn.solve(problem, solver)
    assert result.bound is None or result.bound <= optimum + 1e-9 + 1e-16 * weight
    assert weight > 1 or result.status == "optimal"
