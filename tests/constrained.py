"""Random problems with constraints, and their feasible selections by brute force in exact arithmetic."""

from fractions import Fraction

import numpy as np

import kofn
from reference import all_bits, energies, random_terms


def random_constraint(rng, n, witness):
    """One of the usual kinds. Unless it is unlucky, the bits `witness` keep it."""
    variables = rng.choice(n, rng.integers(1, n + 1), replace=False)
    draw = [
        lambda: 1,
        lambda: int(rng.integers(1, 20)),
        lambda: int(rng.integers(-3, 4)),
        lambda: Fraction(int(rng.integers(1, 40)), 10),
        lambda: Fraction(int(rng.integers(-99, 100)), 100) * Fraction(10) ** int(rng.choice([-3, 0, 3])),
    ][rng.integers(5)]
    weights = {int(variable): draw() for variable in variables}
    total = sum(weight * int(witness[i]) for i, weight in weights.items()) + (rng.random() < 0.1)
    room = abs(draw()) * int(rng.integers(3))
    bounds = [(total, total), (None, total + room), (total - room, None), (total - room, total + room)]
    return weights, *bounds[rng.integers(4)]


def random_problem(seed, most=9, order=None):
    """The problem, and {selection: energy} of all that are feasible."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, most + 1))
    witness = rng.random(n) < 0.5
    k = int(witness.sum()) if rng.random() < 0.5 else None
    terms = random_terms(rng, n, order or int(rng.integers(1, 5)), rng.choice([0.3, 1]))
    rows = [random_constraint(rng, n, witness) for _ in range(rng.integers(1, 4))]
    constraints = [
        kofn.Linear(
            {i: float(w) for i, w in weights.items()}, *(b if b is None else float(b) for b in bounds)
        )
        for weights, *bounds in rows
    ]
    bits = all_bits(n, k)
    feasible = {}
    for row, energy in zip(bits.tolist(), energies(terms, bits), strict=True):
        totals = [sum(weight for i, weight in weights.items() if row[i]) for weights, _, _ in rows]
        if all(
            (lower is None or lower <= total) and (upper is None or total <= upper)
            for total, (_, lower, upper) in zip(totals, rows, strict=True)
        ):
            feasible[tuple(np.flatnonzero(row).tolist())] = energy
    return kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k, constraints=constraints), feasible


def allowed(problem):
    """The selections that kofn calls feasible."""
    bits = all_bits(problem.n)
    return {tuple(np.flatnonzero(row).tolist()) for row in bits[problem.allows(bits)]}
