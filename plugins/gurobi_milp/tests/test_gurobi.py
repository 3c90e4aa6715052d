import itertools

import numpy as np
import pytest
from kofn_gurobi_milp import backend

import kofn
from kofn.testing import SolverConformance
from mixed_scales import MIXED_SCALES, check_claims_at_mixed_scales
from reference import minimum, random_terms


class TestGurobi(SolverConformance):
    solver = "gurobi"
    proves = True


def dense(n, order, k, mean=0.0):
    subsets = kofn.all_subsets(n, order)
    weights = np.random.default_rng(n).normal(mean, size=len(subsets))
    return kofn.Problem(kofn.Hamiltonian(n, [(subsets, weights)]), k)


@pytest.mark.parametrize("form", ["hull", "quadratic", "compact"])
@pytest.mark.parametrize("helped", [False, True])
def test_every_form_proves_the_brute_force_optimum(form, helped):
    rng = np.random.default_rng(0)
    for order, density, k in itertools.product((2, 3, 4), (0.25, 1.0), (None, 2, 4, 7)):
        shift = rng.choice([-3, 0, 3])
        terms = {term: weight + shift for term, weight in random_terms(rng, 8, order, density).items()}
        problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms, 8), k)
        result = kofn.solve(problem, "gurobi", form=form, centre=helped, cuts=helped)
        assert (result.energy, result.status) == (pytest.approx(minimum(terms, 8, k)), "optimal")
        assert (result.details["form"], result.details["mip_gap"]) == (form, 0)


def test_a_stopped_run_gives_a_true_bound_its_gap_and_its_work_and_repeats():
    problem = dense(24, 3, 8, mean=-5)
    result, again = (kofn.solve(problem, "gurobi", work=0.15) for _ in range(2))
    assert (result.status, result.details["ended_by"]) == ("feasible", "work")
    assert result.bound < kofn.solve(problem, "exact").energy <= result.energy
    assert result.details["mip_gap"] == pytest.approx((result.energy - result.bound) / -result.energy)
    assert result.details["work"] == pytest.approx(0.15, rel=0.2)
    assert (again.selected, again.bound) == (result.selected, result.bound)
    assert not result.details["stopped_by_clock"]


def test_centring_and_cuts_tighten_the_bound():
    problem = dense(16, 3, 8, mean=-20)
    plain = kofn.solve(problem, "gurobi", form="quadratic", centre=False, cuts=False, work=0.05)
    assert plain.bound < kofn.solve(problem, "gurobi", work=0.05).bound


def test_patience_ends_a_run_that_has_stopped_improving():
    result = kofn.solve(dense(30, 3, 15), "gurobi", patience=0.2, time_limit=60)
    assert (result.details["ended_by"], result.status) == ("patience", "feasible")
    assert result.details["stopped_by_clock"]


@pytest.mark.parametrize("weight", [1.0, 1e4, 1e8, 1e13])
@pytest.mark.parametrize("kind", MIXED_SCALES)
def test_no_spread_of_coefficients_gives_a_false_proof(kind, weight):
    check_claims_at_mixed_scales("gurobi", kind, weight)


def test_it_prints_nothing(capfd):
    kofn.solve(dense(6, 2, 3), "gurobi")
    assert capfd.readouterr().out == ""


class TestLimitedLicence:
    @pytest.fixture(autouse=True)
    def _limited(self):
        if not backend.licence_is_limited():
            pytest.skip("This Gurobi licence has no size limit.")

    def test_the_compact_form_fits_44_cubic_variables(self):
        details = kofn.solve(dense(44, 3, 10), "gurobi", work=0.3).details
        assert (details["form"], details["variables"]) == ("compact", 1936)

    @pytest.mark.parametrize(
        ("n", "form", "message"),
        [
            (45, "auto", "45 variables and 14,190 product terms need 2,025 variables .* allows 2,000"),
            (20, "hull", "hull form, these 20 variables .* Try form=compact"),
        ],
    )
    def test_a_larger_model_is_refused_with_the_sizes(self, n, form, message):
        with pytest.raises(kofn.LimitError, match=message):
            kofn.solve(dense(n, 3, 10), "gurobi", form=form)
