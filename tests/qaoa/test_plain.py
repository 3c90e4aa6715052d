import itertools

import numpy as np
import pytest

import kofn
from kofn.qaoa.training import Landscape
from kofn.testing.cases import CASES
from reference import random_terms

MIXERS = ["x", "xy-ring", "xy-complete"]


@pytest.fixture
def problem(rng):
    return kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 10, 3)), 4)


def outcomes_of(problem, details):
    angles, options = (
        (details["gammas"], details["betas"]),
        {o: details[o] for o in ("mixer", "penalty", "warm_start")},
    )
    return kofn.qaoa.probabilities(problem, *angles, **options)


@pytest.mark.parametrize("mixer", MIXERS)
def test_the_details_describe_the_circuit_that_was_measured(problem, mixer):
    details = kofn.solve(problem, "qaoa", p=3, mixer=mixer).details
    outcomes = outcomes_of(problem, details)
    for name in ("feasible_share", "optimum_share", "mean_energy"):
        assert details[name] == pytest.approx(getattr(outcomes, name))
    assert (details["p"], details["shots"], details["feasible_share"] == 1) == (3, 4096, mixer != "x")
    assert details["feasible_shots"] / 4096 == pytest.approx(details["feasible_share"], abs=0.03)


@pytest.mark.parametrize("mixer", MIXERS)
def test_the_answer_is_a_shot_and_not_the_simulators_minimum(problem, mixer):
    unconstrained = kofn.Problem(problem.hamiltonian, None if mixer == "x" else 4)
    options = {"gammas": 0.15, "betas": -0.2, "mixer": mixer}
    found = [kofn.solve(unconstrained, "qaoa", shots=1, seed=seed, **options).energy for seed in range(100)]
    outcomes = kofn.qaoa.probabilities(unconstrained, [0.15], [-0.2], mixer=mixer)
    assert np.mean(found) == pytest.approx(outcomes.mean_energy, abs=0.4 * np.std(found))


@pytest.mark.parametrize("mixer", MIXERS)
def test_more_layers_are_never_worse(problem, mixer):
    free = kofn.Problem(problem.hamiltonian, None if mixer == "x" else 4)
    means = [kofn.solve(free, "qaoa", p=p, mixer=mixer).details["mean_energy"] for p in (1, 2, 4, 9)]
    assert all(deeper < shallower for shallower, deeper in itertools.pairwise(means))


def test_a_deep_circuit_stays_near_k_though_the_best_states_are_far_from_it(rng):
    gains = {(i,): -float(gain) for i, gain in enumerate(rng.normal(size=10))}
    details = kofn.solve(kofn.Problem(kofn.Hamiltonian.from_binary(gains), 1), "qaoa", p=9).details
    assert details["feasible_share"] > 0.1


def test_cvar_trades_the_mean_for_the_tail(problem):
    def tail(details):
        outcomes = outcomes_of(problem, details)
        ascending = np.argsort(outcomes.energies)
        shares = np.diff(np.cumsum(outcomes.probabilities[ascending]).clip(max=0.05), prepend=0)
        return shares @ outcomes.energies[ascending]

    plain, tailed = (kofn.solve(problem, "qaoa", p=2, mixer="xy-ring", cvar=c).details for c in (1, 0.05))
    assert tail(tailed) < tail(plain)
    assert tailed["mean_energy"] > plain["mean_energy"]


def test_given_angles_are_run_as_they_are_or_refined(problem):
    options = {"gammas": [0.01, 0.02], "betas": np.array([-0.1, -0.1]), "mixer": "xy-ring"}
    given, refined = (kofn.solve(problem, "qaoa", refine=flag, **options).details for flag in (False, True))
    assert (given["gammas"], given["betas"], given["evaluations"]) == ([0.01, 0.02], [-0.1, -0.1], 1)
    assert (refined["p"], refined["mean_energy"] < given["mean_energy"]) == (2, True)


@pytest.mark.parametrize("mixer", MIXERS)
def test_a_linear_ramp_trains_nothing_and_anneals_better_with_depth(problem, mixer):
    runs = [kofn.solve(problem, "qaoa", schedule="linear-ramp", p=p, mixer=mixer).details for p in (3, 60)]
    assert runs[1]["optimum_share"] > 2 * runs[0]["optimum_share"] > 2 / 1024
    assert runs[1]["evaluations"] == 1
    np.testing.assert_allclose(np.diff([runs[1]["gammas"], runs[1]["betas"]], 2), 0, atol=1e-12)
    refined = kofn.solve(problem, "qaoa", schedule="linear-ramp", p=3, mixer=mixer, refine=True).details
    assert refined["evaluations"] > 1


@pytest.mark.parametrize("mixer", MIXERS)
def test_a_warm_start_near_the_optimum_finds_it_more_often(problem, mixer):
    best = kofn.solve(problem, "exact").selected
    near = [*best[:3], min(set(range(10)) - set(best))]
    cold, warm, lukewarm = (
        kofn.solve(problem, "qaoa", p=2, mixer=mixer, start=near, **options).details
        for options in ({}, {"warm_start": True}, {"warm_start": True, "epsilon": 0.5})
    )
    assert warm["warm_start"] == [0.75 if variable in near else 0.25 for variable in range(10)]
    assert warm["optimum_share"] == pytest.approx(outcomes_of(problem, warm).optimum_share)
    assert warm["optimum_share"] > 1.5 * cold["optimum_share"]
    assert lukewarm["optimum_share"] == pytest.approx(cold["optimum_share"], rel=1e-3)


@pytest.mark.parametrize("mixer", MIXERS)
def test_a_budget_steers_the_circuit_and_decides_what_is_feasible(problem, mixer):
    prices = np.arange(10) + 10.0 * np.isin(range(10), kofn.solve(problem, "exact").selected)
    budgeted = kofn.Problem(
        problem.hamiltonian, 4, constraints=[kofn.Linear(dict(enumerate(prices)), upper=22)]
    )
    result = kofn.solve(budgeted, "qaoa", p=3, mixer=mixer)
    outcomes = outcomes_of(budgeted, result.details | {"penalty": None})
    bits = outcomes.bits(range(len(outcomes.energies)))
    allowed = (bits @ prices <= 22) & (bits.sum(axis=1) == 4)
    assert outcomes.feasible.tolist() == allowed.tolist()
    assert result.details["feasible_share"] == pytest.approx(outcomes.probabilities[allowed].sum())
    assert result.details["feasible_share"] > 1.5 * allowed.mean()
    assert result.energy == pytest.approx(outcomes.energies[allowed].min())


def test_with_no_feasible_shot_the_count_is_repaired_and_said(problem):
    runs = [kofn.solve(problem, "qaoa", gammas=0, betas=0, shots=1, seed=seed).details for seed in range(9)]
    assert {(run["feasible_shots"], run["count_before_repair"] == 4) for run in runs} == {
        (0, False),
        (1, True),
    }


def test_it_stops_at_the_target(problem):
    optimum = kofn.solve(problem, "exact").energy
    result = kofn.solve(problem, "qaoa", p=6, mixer="xy-complete", target=optimum)
    assert (result.energy, result.details["p"], result.status) == (optimum, 1, "feasible")
    assert result.details["shots"] < 1000
    assert kofn.solve(problem, "qaoa", p=2, target=optimum - 1).details["p"] == 2


def test_a_hundred_qubits_fit_in_the_subspace(rng):
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 100, 2)), 2)
    details = kofn.solve(problem, "qaoa", p=2, mixer="xy-complete").details
    assert details["optimum_share"] > 5 / 4950


def test_a_clock_that_cuts_the_training_short_keeps_the_best_angles(problem, monkeypatch):
    shallow, descend = kofn.solve(problem, "qaoa", p=2).details, Landscape.descend

    def until_depth_three(landscape, start, **options):
        if len(start) == 6:
            raise kofn.qaoa.OutOfTime
        return descend(landscape, start, **options)

    monkeypatch.setattr(Landscape, "descend", until_depth_three)
    details = kofn.solve(problem, "qaoa", p=5, time_limit=600).details
    assert (details["stopped_by_clock"], details["p"]) == (True, 2)
    assert details["gammas"] == pytest.approx(shallow["gammas"], rel=0.01)


def test_the_command_takes_angles(cli, problem, tmp_path):
    kofn.save_problem(problem, tmp_path / "problem.json")
    options = ["-o", "mixer=xy-ring", "-o", "gammas=[0.1, 0.2]", "-o", "betas=[-0.4, -0.2]"]
    details = cli("solve", tmp_path / "problem.json", "--solver", "qaoa", *options, "--json").json["details"]
    assert (details["p"], details["feasible_share"]) == (2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gammas": [0.1]}, "a gamma and a beta; got 1 and 0"),
        ({"gammas": [], "betas": []}, "a gamma and a beta"),
        ({"p": 2, "gammas": 0.1, "betas": 0.1}, "p = 2"),
        ({"gammas": [np.nan], "betas": [0.1]}, "gammas"),
        ({"refine": True}, "Give gammas and betas"),
        ({"slopes": [1, 1]}, "got the schedule trained"),
        ({"schedule": "linear-ramp", "gammas": 1, "betas": 1}, "not both"),
        ({"warm_start": [1.5]}, "warm_start"),
        ({"cvar": 0}, "cvar"),
        ({"mixer": "xy"}, "xy-ring"),
        ({"mixer": "xy-ring"}, "needs a k"),
        ({}, "26 qubits; got 40"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.solve(kofn.Problem(kofn.Hamiltonian(40)), "qaoa", **options)


class TestQaoa(kofn.testing.SolverConformance):
    solver = "qaoa"
    heuristic = True
    slow_size = 22


class TestQaoaWithAnXyMixer(TestQaoa):
    options = {"mixer": "xy-ring", "p": 2, "cvar": 0.5}  # noqa: RUF012
    skip_cases = {name: "It needs a k." for name, case in CASES.items() if case.k is None}  # noqa: RUF012
