"""What `kofn.solve` does for every solver."""

import numpy as np
import pytest

import kofn
from mixed_scales import MIXED_SCALES, check_claims_at_mixed_scales
from reference import all_bits, minimum, random_terms


class BruteForceQubo(kofn.Solver):
    name = "brute"
    max_order = 2
    keeps_k = False

    def solve(self, problem, *, time_limit, seed):
        assert problem.k is None
        assert problem.hamiltonian.order <= 2
        bits = all_bits(problem.n)
        return kofn.Answer(np.flatnonzero(bits[problem.hamiltonian.energy(bits).argmin()]), optimal=True)


class Says(kofn.Solver):
    def __init__(self, answer, keeps_k=True):
        self.answer, self.keeps_k = answer, keeps_k

    def solve(self, problem, *, time_limit, seed):
        return self.answer


PROBLEM = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): -3, (1,): -2, (2,): -1}, 4), k=2)


@pytest.mark.parametrize("k", [None, 2, 4])
def test_the_core_adapts_order_and_count(rng, k):
    terms = random_terms(rng, 6, 3)
    result = kofn.solve(kofn.Problem(kofn.Hamiltonian.from_binary(terms), k), BruteForceQubo())
    assert (result.status, result.energy) == ("optimal", pytest.approx(minimum(terms, 6, k)))
    assert result.details.get("count_before_repair") == k


def test_a_repaired_answer_says_so_and_is_no_proof():
    result = kofn.solve(PROBLEM, Says(kofn.Answer([2], optimal=True), keeps_k=False))
    assert (result.selected, result.status, result.details["count_before_repair"]) == ((0, 2), "feasible", 1)


@pytest.mark.parametrize("claim", [{"energy": -9.0}, {"bound": 0.0}, {"energy": np.nan}])
def test_a_false_figure_voids_the_proof(claim):
    result = kofn.solve(PROBLEM, Says(kofn.Answer([2, 1], optimal=True, **claim)))
    assert (result.selected, result.energy, result.status, result.bound) == ((1, 2), -3, "feasible", None)
    assert "claim_rejected" in result.details


def test_a_proof_with_a_lower_bound_is_no_proof_and_keeps_that_bound():
    result = kofn.solve(PROBLEM, Says(kofn.Answer([2, 3], optimal=True, bound=-100.0)))
    assert (result.energy, result.status, result.bound) == (-1, "feasible", -100)
    assert "its bound is -100" in result.details["claim_rejected"]


def test_a_large_weight_does_not_hide_a_bound_above_the_energy():
    problem = kofn.Problem(PROBLEM.hamiltonian + kofn.Hamiltonian.from_binary({(2, 3): 1e10}), k=2)
    assert kofn.solve(problem, Says(kofn.Answer([0, 1], bound=-3.0))).bound is None


@pytest.mark.parametrize(
    ("unit", "resolution", "status", "bound"),
    [
        (0.1, 1e-9, "optimal", -0.5),
        (0.1, 0.05, "feasible", -0.55),
        (1, 0.5, "optimal", -5),
        (1, 1, "feasible", -6),
    ],
)
def test_a_proof_stands_only_if_its_resolution_is_fine_enough(unit, resolution, status, bound):
    problem = kofn.Problem(unit * PROBLEM.hamiltonian, 2)
    result = kofn.solve(problem, Says(kofn.Answer([0, 1], optimal=True, resolution=resolution)))
    assert (result.status, result.bound) == (status, pytest.approx(bound))
    assert result.details == {"resolution": resolution}


@pytest.mark.parametrize("weight", [1.0, 1e8, 1e13])
@pytest.mark.parametrize("kind", MIXED_SCALES)
def test_adapting_gives_no_false_proof_at_any_spread_of_coefficients(kind, weight):
    check_claims_at_mixed_scales(BruteForceQubo(), kind, weight)


# Blocks of four attract each other, so that a mild penalty lets a whole block in.
BLOCKS = kofn.Hamiltonian.from_binary(
    {(i, j): -5.0 - i for i in range(8) for j in range(i) if i // 4 == j // 4}
)


def test_a_prover_that_the_mild_penalty_lets_off_k_gets_the_sufficient_one(register):
    problem = kofn.Problem(BLOCKS, 2)
    result = kofn.solve(problem, BruteForceQubo())
    assert (result.status, result.energy, result.details["count_before_repair"]) == ("optimal", -12, 2)
    register(solvers=[BruteForceQubo])
    weak = kofn.solve(problem, "brute", count_penalty=0.1)
    assert (weak.status, len(weak.selected)) == ("feasible", 2)
    assert weak.details["count_before_repair"] > 2
    assert weak.bound < -12


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_mild_penalty_keeps_the_energy_of_every_selection(rng, order):
    problem, bits = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 8, order)), 3), all_bits(8, 3)
    assert kofn.mild_penalty(problem).hamiltonian.energy(bits) == pytest.approx(
        problem.hamiltonian.energy(bits)
    )


@pytest.mark.parametrize("selected", [[0], [0, 0], [0, 4], [True, False], [0.0, 1.0]])
def test_a_broken_selection_is_an_error(selected):
    with pytest.raises(kofn.PluginError):
        kofn.solve(PROBLEM, Says(kofn.Answer(selected)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "tabu", "wlaks": 3}, "no option 'wlaks'.*walks, moves, agreement"),
        ({"solver": "tabu", "walks": 0}, "walks.*greater than or equal to 1"),
        ({"solver": "nope"}, "auto.*exact.*tabu"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"solver": "tabu", "count_penalty": 1}, "holds k itself"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.solve(PROBLEM, **options)


@pytest.mark.parametrize("name", ["token", "passwd", "access_key", "credentials"])
def test_a_token_reaches_neither_a_result_nor_an_error(name):
    result = kofn.solve(PROBLEM, Says(kofn.Answer([0, 1], details={"account": {name: "made-up", "jobs": 2}})))
    assert result.details == {"account": {name: "***", "jobs": 2}}
    with pytest.raises(kofn.InputError, match="walks") as raised:
        kofn.solve(PROBLEM, "tabu", walks={name: "made-up"})
    assert "made-up" not in str(raised.value)
