import itertools
from dataclasses import replace

import numpy as np
import pytest
from kofn_gurobi_milp import backend

import kofn
from kofn.testing import SolverConformance
from mixed_scales import MIXED_SCALES, check_claims_at_mixed_scales
from reference import all_bits, energies, minimum, random_terms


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


@pytest.mark.parametrize("form", ["hull", "quadratic", "compact", "convex"])
def test_every_form_proves_a_pool_under_constraints(form):
    rng = np.random.default_rng(1)
    for k, order in itertools.product((None, 3, 5), (2, 2 if form == "convex" else 3)):
        terms, costs = random_terms(rng, 8, order), rng.permutation(np.linspace(1.01, 2.9, 8))
        rows = [kofn.Linear(dict(enumerate(costs)), upper=10), kofn.Linear({0: 1, 1: 1, 2: 1}, 1, 2)]
        bits = all_bits(8, k)
        bits = bits[(bits @ costs <= 10) & np.isin(bits[:, :3].sum(axis=1), (1, 2))]
        problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms, 8), k, constraints=rows)
        result = kofn.solve(problem, "gurobi", form=form, pool=9)
        assert [energy for _, energy in result.pool] == pytest.approx(np.sort(energies(terms, bits))[:9])
        assert result.details["pool_optimal"]


@pytest.mark.parametrize("k", [None, 4])
def test_the_convex_form_makes_no_false_claim_at_any_spread(k):
    for seed in range(24):
        rng = np.random.default_rng(seed)
        terms = {term: c * 10 ** rng.uniform(0, seed // 2) for term, c in random_terms(rng, 9, 2).items()}
        result = kofn.solve(kofn.Problem(kofn.Hamiltonian.from_binary(terms, 9), k), "gurobi", form="convex")
        assert result.bound <= minimum(terms, 9, k) + 1e-13 * abs(result.energy)
        assert seed > 3 or result.status == "optimal"


def test_auto_takes_the_convex_form_for_dense_pairs_and_it_refuses_triples():
    result = kofn.solve(dense(24, 2, 12, mean=3), "gurobi")
    assert (result.details["form"], result.status) == ("convex", "optimal")
    assert result.selected == kofn.solve(dense(24, 2, 12, mean=3), "exact").selected
    with pytest.raises(kofn.InputError, match="order 2; got order 3"):
        kofn.solve(dense(6, 3, 3), "gurobi", form="convex")


def test_a_selection_that_is_feasible_only_within_gurobi_s_tolerance_is_not_taken():
    hamiltonian = kofn.Hamiltonian.from_binary({(0,): -2.0, (1,): -2.0, (2,): -1.5})
    budget = kofn.Linear({0: 0.5, 1: 0.5 + 1e-11, 2: 0.4}, upper=1)
    result = kofn.solve(kofn.Problem(hamiltonian, constraints=[budget]), "gurobi")
    assert (result.energy, result.status) == (-3.5, "optimal")


def test_infeasibility_is_proved():
    rows = [kofn.Linear({i: 1, (i + 1) % 5: 1}, 1, 1) for i in range(5)]
    with pytest.raises(kofn.Infeasible, match="Gurobi proves"):
        kofn.solve(replace(dense(5, 2, None), constraints=rows), "gurobi")


def test_a_target_ends_the_run_and_the_trace_leads_to_it():
    problem = dense(60, 2, 30)
    target = 0.8 * kofn.solve(problem, "tabu", walks=1).energy
    result = kofn.solve(problem, "gurobi", target=target, start=list(range(30)))
    assert (result.details["ended_by"], result.details["reached_target"]) == ("target", True)
    assert result.trace[0][1] == pytest.approx(problem.hamiltonian.energy_of(range(30)))
    assert result.trace[-1][1] <= target < result.trace[-2][1]


def test_no_answer_is_worse_than_its_start_and_a_wrong_start_is_refused():
    problem = dense(40, 2, 20)
    good = kofn.solve(problem, "exact")
    assert kofn.solve(problem, "gurobi", start=good.selected, work=1e-6).selected == good.selected
    with pytest.raises(kofn.InputError, match="k = 20"):
        kofn.solve(problem, "gurobi", start=[0, 1])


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
