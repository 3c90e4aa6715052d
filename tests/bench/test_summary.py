from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, expon, linregress, lognorm, norm, t, weibull_min

import kofn
from kofn import bench
from kofn.bench.time_to_solution import time_to_solution
from kofn.report.bench import cautions, describe_runs
from kofn.report.bench_page import bench_sections
from kofn.report.text import as_text

STORED = bench.read_rows(Path(__file__).parents[1] / "stored" / "bench-v1.jsonl")


def summary_of(*changes):
    first = STORED.iloc[0].to_dict() | {"status": "feasible", "bound": np.nan}
    return bench.summarise(pd.DataFrame([first | change for change in changes]))


def test_the_stored_table_opens():
    assert STORED["status"].tolist() == ["optimal", "timeout"]
    assert bench.summarise(STORED).overall["proved"].tolist() == [1, 0]


def test_gaps_are_to_the_best_of_the_same_problem():
    sparse = {"sparsifier": "truncate", "problem": "thinned"}
    runs = summary_of(
        {"energy": -4.0, "original_energy": -4.0, "bound": -5.0},
        {"energy": -3.0, "original_energy": -3.0, "solver": "b"},
        {"energy": -1.0, "original_energy": -2.0, **sparse},
    ).runs
    assert runs["gap"].tolist() == [0, 0.25, 0]
    assert runs["original_gap"].tolist() == [0, 0.25, 0.5]
    np.testing.assert_array_equal(runs["mip_gap"], [0.25, np.nan, np.nan])


def test_the_headline_does_not_count_a_refuted_proof_as_optimal():
    summary = summary_of({"energy": -4.0}, {"energy": -3.0, "status": "optimal", "solver": "liar"})
    assert describe_runs(summary).startswith("2 runs: 1 feasible, 1 with a false claim.")


def test_the_report_says_when_the_finisher_did_all_the_work():
    problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1): -1.0, (2,): 0.5, (1, 3): 2.0}, n=6), k=3)
    summary = summary_of(
        {"solver": "hurried", "details": kofn.solve(problem, "hrqaoa", time_limit=0).details},
        {"solver": "unhurried", "details": kofn.solve(problem, "hrqaoa", rounds=1).details},
    )
    assert cautions(summary)[-1].endswith("the finisher's alone: 1 of hurried.")


def test_a_miss_of_a_best_of_zero_is_a_gap_of_100_percent():
    summary = summary_of({"energy": 0.0}, {"energy": 1e-17, "seed": 1}, {"energy": 7.0, "seed": 2})
    assert summary.runs["gap"].tolist() == [0, 0, 1]
    assert summary.overall[["gap", "found_best"]].to_numpy().tolist() == [[1 / 3, 2 / 3]]


def run(energy, seconds, **more):
    if energy is None:
        more |= {"status": "failed", "reason": "No."}
        energy = seconds = np.nan
    name = more.get("instance", "one")
    return {
        "instance": name,
        "problem": name,
        "time_limit": 10.0,
        "seconds": seconds,
        **more,
    } | dict.fromkeys(["energy", "original_energy"], energy)


@pytest.mark.parametrize("miss", [5.0, None])
def test_the_solver_that_solves_two_of_eight_does_not_look_quickest(miss):
    steady = [run(0.0, 9.0, solver="steady", instance=f"p{i}") for i in range(8)]
    hasty = [run(0.0 if i < 2 else miss, 0.01, solver="hasty", instance=f"p{i}") for i in range(8)]
    summary = summary_of(*steady, *hasty)
    overall = summary.overall.set_index("solver")
    assert overall.loc["hasty", ["runs", "found_best", "gap", "tts"]].tolist() == [8, 0.25, 0.75, np.inf]
    assert overall.loc["hasty", "time_to_best"] == pytest.approx((2 * 0.01 + 6 * 20) / 8)
    assert overall.loc["hasty", "time"] == pytest.approx(0.01 if miss else (2 * 0.01 + 6 * 10) / 8)
    assert summary.profiles[["solver", "ratio", "share"]].to_numpy().tolist() == [
        ["steady", 1, 0.75],
        ["steady", pytest.approx(900), 1],
        ["hasty", 1, 0.25],
    ]
    assert "2 of 8" in as_text(bench_sections(summary))


def test_a_failure_is_no_better_than_the_worst_answer():
    summary = summary_of(run(1.0, 1.0), run(4.0, 1.0, solver="poor"), run(None, None, solver="broken"))
    assert summary.overall["gap"].tolist() == [0, 3, 3]


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_the_time_to_solution_and_its_interval_follow_the_binomial(hits):
    runs = [run(-1.0 if seed < hits else 0.0, 2.0, seed=seed, best_known=-1.0) for seed in range(20)]
    (row,) = summary_of(*runs).by_instance.itertuples()
    low, high = binomtest(hits, 20).proportion_ci()

    def seconds(chance):
        return 2.0 if chance >= 0.99 else 2 * np.log(0.01) / np.log(1 - chance) if chance else np.inf

    assert (row.tts, row.tts_low, row.tts_high) == pytest.approx(
        (seconds(hits / 20), seconds(high), seconds(low))
    )


WAITS = {
    "memoryless": expon(),
    "after a fixed cost": expon(1, 0.5),
    "nearly constant": norm(1, 0.05),
    "bell-shaped": weibull_min(2),
    "heavy-tailed": lognorm(1),
}


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("share_in_time", [0.1, 0.6, 0.95, 0.995, 0.999999])
@pytest.mark.parametrize("seeds", [3, 10, 100])
def test_with_a_target_the_interval_covers_the_true_time(rng, wait, share_in_time, seeds):
    limit = WAITS[wait].ppf(share_in_time)
    truth = WAITS[wait].ppf(0.99) if share_in_time > 0.99 else limit * np.log(0.01) / np.log1p(-share_in_time)
    needed = WAITS[wait].rvs((400, seeds), random_state=rng).ravel()
    runs = pd.DataFrame(
        {
            "trial": np.arange(400).repeat(seeds),
            "time": needed.clip(max=limit),
            "found_best": needed <= limit,
            "time_limit": limit,
            "details": [{"reached_target": True}] * len(needed),
        }
    )
    found = time_to_solution(runs, ["trial"])
    assert ((found["tts_low"] <= truth) & (truth <= found["tts_high"])).mean() >= 0.92
    if seeds == 100:
        assert 0.6 < found["tts"].median() / truth < 1.5
        assert (found["tts_high"] / found["tts_low"]).median() < 4.5


def test_the_time_to_the_best_is_when_the_trace_reached_it():
    traced = run(-2.0, 8.0, trace=[[1.0, -1.0], [3.0, -2.0]], cpu_seconds=4.0)
    summary = summary_of(traced, run(-2.0, 8.0, solver="silent"), run(-1.0, 1.0, solver="short"))
    assert summary.overall["time_to_best"].tolist() == [3, 8, 20]
    rows = pd.DataFrame([STORED.iloc[0].to_dict() | traced])
    assert bench.summarise(rows, "cpu").overall["time_to_best"].tolist() == [1.5]


def test_a_best_known_value_sets_the_gaps_and_refutes_a_proof():
    rows = summary_of(run(-90.0, 1.0, status="optimal", maximise=True)).runs[STORED.columns]
    summary = bench.summarise(rows, best_known={"one": 100})
    assert summary.runs[["value", "gap", "refuted"]].to_numpy().tolist() == [[90, 0.1, True]]
    assert bench.summarise(rows, best_known={"one": 90.00001}).runs["gap"].tolist() == [0]
    assert "beat the best-known value of one" in cautions(bench.summarise(rows, best_known={"one": 80}))[0]
    with pytest.raises(kofn.InputError, match="'two'"):
        bench.summarise(rows, best_known={"two": 1})


def test_growth_is_fitted_only_within_one_family_and_has_the_error_of_a_regression():
    sizes, seconds = [10, 20, 30, 40], [1.0, 1.4, 1.5, 2.3]

    def summary(names, **more):
        return summary_of(
            *(
                run(0.0, s, n=n, instance=name, **more)
                for n, s, name in zip(sizes, seconds, names, strict=True)
            )
        )

    (fit,), line = summary(f"bqp{n}-1.qs" for n in sizes).fits.values(), linregress(sizes, np.log(seconds))
    assert (fit.rate, fit.rate_error) == pytest.approx((line.slope, line.stderr))
    assert fit.rate_interval == pytest.approx(t.interval(0.95, 2, line.slope, line.stderr))
    mixed = ["karate.qs", "ms_03.lp", "C125-9.qs", "G1.txt"]
    assert not summary(mixed).fits
    assert "No growth is fitted" in cautions(summary(mixed))[0]
    assert summary(mixed, one_family=True).fits


def test_shorter_limits_give_the_time_to_the_best_and_nothing_else():
    ladder = [(0.1, -1.0), (1.0, -2.0), (10.0, -2.0)]
    overall = summary_of(*({"time_limit": s, "seconds": s, "energy": energy} for s, energy in ladder)).overall
    assert overall[["runs", "time", "time_to_best", "gap"]].to_numpy().tolist() == [[1, 10, 1, 0]]


@pytest.mark.parametrize(
    "unfinished", [{"stopped_by_clock": True}, {"status": "feasible"}, {"status": "timeout"}]
)
def test_the_fit_recovers_the_growth_and_leaves_out_unfinished_sizes(unfinished):
    proved = [
        {"n": n, "status": "optimal", "seconds": 1e-5 * np.exp(0.3 * n) + 0.01} for n in range(10, 60, 10)
    ]
    (fit,) = summary_of(*proved, {"n": 60, "status": "optimal", "seconds": 60, **unfinished}).fits.values()
    assert (fit.scale, fit.rate, fit.floor) == pytest.approx((1e-5, 0.3, 0.01), rel=1e-4)
    assert fit.sizes == (10, 20, 30, 40, 50)
