import dimod
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from kofn_dwave_anneal import from_dimod, to_bqm, to_cqm, to_polynomial
from sklearn.datasets import load_breast_cancer

import constrained
import kofn
from reference import all_bits, minimum, random_terms

BITS = all_bits(5)


def random_problem(order, k):
    terms = random_terms(np.random.default_rng(0), 5, order)
    return terms, kofn.Problem(kofn.Hamiltonian.from_binary(terms, 5), k)


@pytest.mark.parametrize(
    ("convert", "order", "k"), [(to_bqm, 2, None), (to_polynomial, 4, None), (to_cqm, 2, 3)]
)
def test_a_round_trip_keeps_every_term_and_k(convert, order, k):
    terms, problem = random_problem(order, k)
    back = from_dimod(convert(problem))
    assert (back.hamiltonian.binary_terms(), back.k, back.names) == (terms, k, None)


def test_a_cubic_problem_with_k_keeps_its_minimum_as_a_quadratic_model():
    terms, problem = random_problem(3, 3)
    best = dimod.ExactSolver().sample(to_bqm(problem)).first
    assert (best.energy, sum(best.sample[i] for i in range(5))) == (pytest.approx(minimum(terms, 5, 3)), 3)


def test_spin_models_select_where_dimod_has_plus_one_and_keep_their_labels():
    labels = list("abcde")
    bqm = dimod.generators.gnp_random_bqm(labels, 0.8, "SPIN", random_state=0)
    polynomial = dimod.BinaryPolynomial({("a", "b", "e"): 1.5, ("c",): -1, ("d", "a"): 2, (): 3}, "SPIN")
    for model in (bqm, polynomial):
        problem = from_dimod(model, k=2)
        assert sorted(problem.names) == labels
        assert problem.hamiltonian.energy(BITS) == pytest.approx(
            model.energies((2 * BITS - 1, problem.names))
        )


def test_constraints_go_to_a_constrained_model_and_back():
    for seed in range(25):
        problem, feasible = constrained.random_problem(seed, most=6, order=2)
        model = to_cqm(problem)
        for bits in all_bits(problem.n):
            is_kept = model.check_feasible(dict(enumerate(bits)), rtol=0, atol=1e-9)
            assert is_kept == (tuple(bits.nonzero()[0]) in feasible), seed
        back = from_dimod(model)
        assert {one: back.hamiltonian.energy_of(one) for one in constrained.allowed(back)} == pytest.approx(
            feasible
        )


@pytest.mark.parametrize("sampler", ["dimod.ExactCQMSolver", "dimod.ExactSolver"])
def test_a_named_model_with_a_budget_is_solved(sampler):
    a, b, c = dimod.Binaries("abc")
    model = dimod.ConstrainedQuadraticModel()
    model.set_objective(-3 * a - 2 * b - 2 * c + a * c)
    model.add_constraint(3 * a + 1.5 * b + 2 * c + 1 <= 5, label="budget")
    problem = from_dimod(model)
    assert problem.constraints == (kofn.Linear({0: 3, 1: 1.5, 2: 2}, upper=4, name="budget"),)
    assert kofn.solve(problem, "dimod", sampler=sampler).selected == (1, 2)


def test_models_that_kofn_cannot_hold_are_refused():
    model = to_cqm(random_problem(2, 3)[1])
    with pytest.raises(kofn.InputError, match="selects 3 variables, but k is 2"):
        from_dimod(model, k=2)
    model.add_constraint([(0, 1, 1)], "<=", 0, label="product")
    with pytest.raises(kofn.InputError, match="'product' has a product"):
        from_dimod(model)
    with pytest.raises(kofn.InputError, match="'count' is INTEGER"):
        from_dimod(dimod.Integer("count"))


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize(
    ("sampler", "parameters"),
    [
        ("dimod.ExactSolver", None),
        (dimod.ExactPolySolver, None),
        (dimod.ExactCQMSolver(), None),
        (TabuSampler(), {"num_reads": 2}),
    ],
)
def test_any_kind_of_sampler_solves_a_cubic_problem(sampler, parameters, k):
    terms, problem = random_problem(3, k)
    result = kofn.solve(problem, "dimod", sampler=sampler, parameters=parameters)
    assert result.energy == pytest.approx(minimum(terms, 5, k))
    assert (result.status, result.details.get("count_before_repair")) == ("feasible", k)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "dimod.Absent"}, "cannot be imported"),
        ({"sampler": "os.getcwd"}, "must be a dimod sampler"),
        ({"sampler": "dwave.system.testing.MockDWaveSampler"}, "takes only its own graph"),
        ({"parameters": {"num_read": 3}}, "no parameter 'num_read'. Its parameters are: .*num_reads"),
    ],
)
def test_a_wrong_sampler_or_parameter_is_named(options, message):
    with pytest.raises(kofn.InputError, match=message):
        kofn.solve(random_problem(2, 3)[1], "dimod", **options)


class Ocean(kofn.Solver):
    """Ocean's annealer as a third party would wrap it, leaving k to the core."""

    max_order, keeps_k = 2, False

    def solve(self, problem, *, time_limit, seed):
        best = SimulatedAnnealingSampler().sample(to_bqm(problem), num_reads=10, seed=seed).first.sample
        return kofn.Answer([variable for variable, bit in best.items() if bit])


@pytest.mark.parametrize("solver", [Ocean(), "dimod"])
def test_oceans_annealer_is_not_frozen_by_the_penalty(solver):
    rng = np.random.default_rng(0)
    problem = kofn.build_problem(*load_breast_cancer(return_X_y=True), 10, "mrmr")
    optimum = kofn.solve(problem, "exact").energy
    mean = np.mean([problem.hamiltonian.energy_of(rng.permutation(30)[:10]) for _ in range(100)])
    result = kofn.solve(problem, solver)
    assert result.details["count_before_repair"] == 10
    assert (result.energy - optimum) / (mean - optimum) < 0.03


def test_dimod_and_kofn_read_each_others_lp_files(tmp_path):
    terms, problem = random_problem(2, 3)
    kofn.save_problem(problem, tmp_path / "ours.lp")
    model = dimod.lp.load(str(tmp_path / "ours.lp"))
    (tmp_path / "theirs.lp").write_text(dimod.lp.dumps(model))
    model.fix_variable("Constant", 1)  # LP files hold a constant as a fixed variable.
    for back in (from_dimod(model), kofn.load_problem(tmp_path / "theirs.lp")):
        assert (back.hamiltonian.binary_terms(), back.k) == (pytest.approx(terms), 3)
