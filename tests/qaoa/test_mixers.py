"""The simulators under every mixer, against dense matrices on all 2^n states."""

import functools
import itertools

import numpy as np
import pytest
from scipy.linalg import expm

import kofn
from kofn.qaoa import Circuit, SamplingFormula, StateVector
from kofn.qaoa.ansatz import Ansatz
from kofn.qaoa.closed_form import closed_form
from kofn.qaoa.training import Landscape
from reference import all_bits, energies, random_terms

X, Y = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]])
SHAPES = [(2, 1), (5, 1), (6, 3), (5, 4), (6, 4), (4, 0), (3, 3)]


def on(n, qubits, pauli):
    return functools.reduce(np.kron, [pauli if qubit in qubits else np.eye(2) for qubit in range(n)])


def by_matrices(terms, n, k, mixer, gammas, betas):
    """The probability of each row of `all_bits(n)`."""
    ring = [(i, i + 1) for first in (0, 1) for i in range(first, n - 1, 2)] + [(0, n - 1)]
    pairs = ring if mixer == "xy-ring" else itertools.combinations(range(n), 2)
    generators = [(on(n, pair, X) + on(n, pair, Y)) / 2 for pair in pairs]
    state = (all_bits(n).sum(axis=1) == k) + 0j
    for gamma, beta in zip(gammas, betas, strict=True):
        state *= np.exp(-1j * gamma * energies(terms, all_bits(n)))
        for generator in generators:
            state = expm(-1j * beta * generator) @ state
    return np.abs(state) ** 2 / (np.abs(state) ** 2).sum()


@pytest.mark.parametrize("mixer", ["xy-ring", "xy-complete"])
@pytest.mark.parametrize(("n", "k"), SHAPES)
def test_the_subspace_equals_plain_matrices(rng, n, k, mixer):
    terms, (gammas, betas), bits = random_terms(rng, n, 4), rng.normal(size=(2, 2)), all_bits(n)
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k)
    expected = by_matrices(terms, n, k, mixer, gammas, betas)
    outcomes = kofn.qaoa.probabilities(problem, gammas, betas, mixer=mixer)
    np.testing.assert_allclose([outcomes.of(np.flatnonzero(row)) for row in bits], expected, atol=1e-12)
    listed = outcomes.bits(range(len(outcomes.energies)))
    assert sorted(listed.astype(int).tolist()) == all_bits(n, k).tolist()
    np.testing.assert_allclose(outcomes.energies, energies(terms, listed), atol=1e-12)

    asked = [term for size in range(1, n + 1) for term in itertools.combinations(range(n), size)]
    parities = [expected @ (1 - 2 * bits[:, list(term)]).prod(axis=1) for term in asked]
    circuit = Circuit(problem.hamiltonian, gammas, betas, mixer=mixer, k=k)
    np.testing.assert_allclose(StateVector().correlations(circuit, asked).values, parities, atol=1e-11)


@pytest.mark.parametrize(("mixer", "k"), [("x", None), ("xy-ring", 2), ("xy-complete", 4)])
def test_a_warm_start_equals_plain_matrices_and_has_their_gradient(rng, mixer, k):
    n, bits, z = 5, all_bits(5), np.diag([1, -1])
    terms, chances = random_terms(rng, n, 3), rng.uniform(0.1, 0.9, n)
    gammas, betas = rng.normal(size=(2, 2))
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k)
    generators = []
    if mixer == "x":
        for qubit, chance in enumerate(chances):
            generators.append(on(n, [qubit], 2 * np.sqrt(chance * (1 - chance)) * X + (1 - 2 * chance) * z))
    for i, j in Circuit(problem.hamiltonian, [], [], mixer=mixer, k=k).pairs:
        first, second = chances[i] * (1 - chances[j]), chances[j] * (1 - chances[i])
        hop = np.sqrt(first * second) * (on(n, (i, j), X) + on(n, (i, j), Y))
        generators.append((hop + (first - second) * (on(n, [j], z) - on(n, [i], z)) / 2) / (first + second))
    state = np.sqrt(np.where(bits, chances, 1 - chances).prod(axis=1)) * problem.allows(bits) + 0j
    if mixer != "xy-ring":
        image = sum(generators) @ state
        np.testing.assert_allclose(image, state * (n if k is None else k * (n - k)), atol=1e-12)
    for gamma, beta in zip(gammas, betas, strict=True):
        state *= np.exp(-1j * gamma * energies(terms, bits))
        for generator in generators:
            state = expm(-1j * beta * generator) @ state
    outcomes = kofn.qaoa.probabilities(problem, gammas, betas, mixer=mixer, warm_start=chances)
    expected = np.abs(state) ** 2 / (np.abs(state) ** 2).sum()
    np.testing.assert_allclose([outcomes.of(np.flatnonzero(row)) for row in bits], expected, atol=1e-12)

    landscape = Landscape(Ansatz(problem.hamiltonian, mixer, k, chances), np.zeros(1, np.uint8))
    scaled = rng.normal(size=4)
    steps = [landscape.value(scaled + step) - landscape.value(scaled - step) for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(landscape.with_gradient(scaled)[1], np.array(steps) / 2e-6, atol=1e-6)


def test_a_distribution_under_the_x_mixer_is_in_the_problems_terms(rng):
    terms, bits = random_terms(rng, 6, 3), all_bits(6)
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms, 6), 2)
    outcomes = kofn.qaoa.probabilities(problem, [0.2], [-0.3], penalty=1.5)
    phases = np.exp(-0.2j * kofn.mild_penalty(problem, 1.5).hamiltonian.energy(bits))
    expected = np.abs(expm(0.3j * sum(on(6, [qubit], X) for qubit in range(6))) @ phases) ** 2 / 64
    feasible, own = bits.sum(axis=1) == 2, energies(terms, bits)
    assert outcomes.feasible_share == pytest.approx(expected[feasible].sum())
    assert outcomes.optimum_share == pytest.approx(expected[feasible][own[feasible].argmin()])
    assert outcomes.mean_energy == pytest.approx(np.average(own[feasible], weights=expected[feasible]))
    top = tuple(np.flatnonzero(bits[expected.argmax()]).tolist())
    assert outcomes.likeliest(1) == {top: pytest.approx(expected.max())}


@pytest.mark.parametrize("cvar", [1, 0.2])
@pytest.mark.parametrize(("mixer", "n"), [("x", 5), ("x", 13), ("xy-ring", 7), ("xy-complete", 7)])
def test_gradients_equal_finite_differences(rng, mixer, n, cvar):
    ansatz = Ansatz(kofn.Hamiltonian.from_binary(random_terms(rng, n, 3), n), mixer, 4)
    landscape, scaled = Landscape(ansatz, np.zeros(1, np.uint8), cvar), rng.normal(size=6) / 2
    steps = 1e-7 * np.eye(6)
    expected = [(landscape.value(scaled + step) - landscape.value(scaled - step)) / 2e-7 for step in steps]
    np.testing.assert_allclose(landscape.with_gradient(scaled)[1], expected, atol=1e-5)


@pytest.mark.parametrize("share", [1e-9, 0.1, 0.999999])
@pytest.mark.parametrize("digits", [0, 9], ids=["ties", "no ties"])
def test_cvar_is_the_mean_of_the_lowest_share(rng, share, digits):
    terms = {term: round(weight, digits) for term, weight in random_terms(rng, 13, 2).items()}
    ansatz, scaled = Ansatz(kofn.Hamiltonian.from_binary(terms, 13)), np.array([0.5, -0.4])
    outcomes = kofn.qaoa.probabilities(kofn.Problem(ansatz.hamiltonian), *ansatz.angles(scaled))
    ascending = np.argsort(outcomes.energies)
    weights = np.diff(np.cumsum(outcomes.probabilities[ascending]).clip(max=share), prepend=0)
    value = Landscape(ansatz, np.zeros(1, np.uint8), share).value(scaled)
    expected = weights @ outcomes.energies[ascending] / share - outcomes.energies.mean()
    assert value * ansatz.spread == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, 2])
def test_the_closed_form_equals_the_state_vector(rng, order):
    hamiltonian = kofn.Hamiltonian.from_spin(random_terms(rng, 8, order, 0.5), 9)
    circuit = Circuit(hamiltonian, [0.3], [-0.5])
    asked = [*itertools.combinations(range(9), 2), *((qubit,) for qubit in range(9))]
    expected = StateVector().correlations(circuit, asked).values
    np.testing.assert_allclose(closed_form(circuit, asked).values, expected, atol=1e-12)


def test_mistakes_are_named():
    small, wide = kofn.Hamiltonian.from_spin({(0, 1): 1.0}), kofn.Problem(kofn.Hamiltonian(100_000), 50_000)
    with pytest.raises(kofn.InputError, match="needs a k"):
        Circuit(small, [1], [1], mixer="xy-ring")
    with pytest.raises(kofn.InputError, match="xy-ring, xy-complete; got 'xy'"):
        Circuit(small, [1], [1], mixer="xy", k=1)
    with pytest.raises(kofn.InputError, match="cannot run the mixer xy-ring"):
        SamplingFormula().correlations(Circuit(small, [1], [1], mixer="xy-ring", k=1), [(0,)])
    with pytest.raises(kofn.InputError, match="phases overflow"):
        kofn.qaoa.probabilities(kofn.Problem(small * 1e12), [1e300], [1])
    with pytest.raises(kofn.LimitError, match="100,000-choose-50,000 has more"):
        kofn.qaoa.probabilities(wide, [1], [1], mixer="xy-complete")
