import numpy as np
import pandas as pd
import pytest

import kofn
from instances import labs_optima
from kofn.bench import hard_instance
from kofn.bench.instances import problem_digest
from kofn.bench.plan import plan
from kofn.bench.samplers import sampler_measures
from kofn.bench.spec import load_spec
from reference import all_bits, energies, needs_data


@pytest.mark.parametrize("family", ["planted-2", "planted-3", "market-split"])
@pytest.mark.parametrize(("n", "k"), [(6, None), (11, None), (11, 3)])
def test_the_planted_energy_is_the_optimum(family, n, k):
    for seed in range(4):
        problem, optimum = hard_instance(family, n, k, seed=seed)
        assert problem.k == k
        assert energies(problem.hamiltonian.binary_terms(), all_bits(n, k)).min() == pytest.approx(optimum)


@pytest.mark.parametrize("n", [6, 9, 12])
def test_labs_is_the_sum_of_squared_autocorrelations(n):
    problem, optimum = hard_instance("labs", n)
    spins = 1 - 2 * all_bits(n)
    expected = sum((spins[:, lag:] * spins[:, :-lag]).sum(axis=1) ** 2 for lag in range(1, n))
    assert problem.hamiltonian.energy(all_bits(n)).tolist() == expected.tolist()
    assert optimum == expected.min()


@needs_data
def test_every_labs_optimum_is_the_published_one():
    published = labs_optima()
    assert [hard_instance("labs", n)[1] for n in range(6, 67)] == [published[n] for n in range(6, 67)]


def test_the_seed_picks_the_problem():
    first, again, other = (hard_instance("planted-3", 30, seed=seed)[0].hamiltonian for seed in (1, 1, 2))
    assert first.spin_terms() == again.spin_terms() != other.spin_terms()
    assert set(np.bincount(first.arrays("spin")[3].indices.ravel())) == {3}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("family = 'plantd-3'\nsizes = 8", "planted-3"),
        ("family = 'labs'\nsizes = 67", "66"),
        ("family = 'labs'\nsizes = 8\nk = 4", "takes no k"),
        ("family = 'planted-3'\nsizes = 4", "6"),
        ("family = 'planted-2'\nsizes = 8\nsubsets = 2", "no key 'subsets'"),
        ("family = 'planted-2'\nsizes = 8\ncount = 1000000", "the limit is 200,000"),
    ],
)
def test_a_faulty_family_stops_before_any_run(tmp_path, section, message):
    (tmp_path / "spec.toml").write_text(f"[[instances]]\n{section}")
    with pytest.raises(kofn.KofnError, match=message):
        kofn.bench.run_bench(tmp_path / "spec.toml")


def test_the_strongest_features_get_a_budget_that_every_answer_keeps(write_spec, folder):
    spec = write_spec(
        'solvers = ["exact", "uniform", "unruly"]', [6], "subsets = 1\nstrongest = 1\nbudget = 0.3"
    )
    (instance,), _ = plan(load_spec(spec), folder)
    X, y = instance.content
    assert {"gene11", "gene12", "gene13"} < set(X) < {f"gene{i}" for i in range(6, 14)}
    (budget,) = instance.constraints
    prices = np.array(list(budget.coefficients.values()))
    assert (sorted(prices), budget.upper) == ([10, 28, 46, 64, 82, 100], 133)
    bits = all_bits(6, 3)
    all_energies = kofn.build_problem(X, y, 3).hamiltonian.energy(bits)
    best = all_energies[bits @ prices <= 133].min()
    rows = kofn.bench.run_bench(spec)
    assert all(prices[selected].sum() <= 133 for selected in rows["selected"])
    assert rows["energy"][:2].tolist() == pytest.approx([best, best])
    assert all_energies.min() < best


def test_a_stored_problems_rows_go_stale_with_its_constraints():
    def digest(upper):
        return problem_digest(
            kofn.Problem(kofn.Hamiltonian(3), constraints=[kofn.Linear({0: 2}, upper=upper)])
        )

    assert digest(1) == digest(1) != digest(2)


def test_a_sampler_stands_beside_as_many_uniform_shots(cli, folder):
    (folder / "spec.toml").write_text(
        'solvers = [{name = "qaoa", mixer = "xy-complete", shots = 3000, label = "qaoa"}, "tabu"]\n'
        '[[instances]]\nfamily = "planted-3"\nsizes = 8\nk = 4\ncount = 1'
    )
    sampler, control = cli("bench", "spec.toml", "--json").json["samplers"]
    (instance,), _ = plan(load_spec(folder / "spec.toml"), folder)
    details = kofn.bench.read_rows("spec.jsonl")["details"][0]
    outcomes = kofn.qaoa.probabilities(
        instance.content, details["gammas"], details["betas"], mixer="xy-complete"
    )
    ratios = (outcomes.energies.max() - outcomes.energies) / np.ptp(outcomes.energies)
    assert [(row["solver"], row["control"], row["shots"]) for row in (sampler, control)] == [
        ("qaoa", False, 3000),
        ("qaoa", True, 3000),
    ]
    assert sampler["optimum_share"] == pytest.approx(outcomes.probabilities[ratios > 0.999].sum())
    assert sampler["approximation_ratio"] == pytest.approx(outcomes.probabilities @ ratios)
    assert control["optimum_share"] == pytest.approx((ratios > 0.999).mean(), abs=0.01)
    assert control["approximation_ratio"] == pytest.approx(ratios.mean(), abs=0.02)
    assert sampler["found_best"] == control["found_best"] == 1
    assert "Best energy against time" in (folder / "spec.html").read_text()
    assert "control: uniform" in (folder / "spec.html").read_text()


def test_a_sampler_that_got_penalties_has_no_figures_of_its_shots():
    class Unaware(kofn.Solver):
        name = "unaware"

        def solve(self, problem, *, time_limit, seed):
            return kofn.Answer([0], details={"shots": 1, "mean_energy": -1.0, "best_share": 1.0})

    def measures(constraints):
        energy = kofn.Hamiltonian.from_binary({(0,): -1.0, (1,): 1.0})
        details = kofn.solve(kofn.Problem(energy, 1, constraints=constraints), Unaware()).details
        run = {"n": 2, "details": details, "control": {"worst_energy": 1.0}, "best_energy": -1.0}
        table = sampler_measures(pd.DataFrame([run | {"found_best": True}]), ["n"])
        return table.loc[0, ["optimum_share", "approximation_ratio"]]

    assert measures([]).tolist() == [1, 1]
    assert measures([kofn.Linear({0: 1, 1: 2}, upper=1)]).isna().all()
