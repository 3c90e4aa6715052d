import json
import math

import numpy as np
import pytest

import kofn
from kofn.bench.rows import Row
from kofn.qaoa import Growth, QuantumCost, crossover, estimate


def round_seconds(n, gate=1e-7, p=1, tolerance=0.01, failure=0.05, shot=0.0, classical=0.0):
    """Q4Bio's Eq. 24, with four times its shots."""
    shots = math.ceil(4 * math.log(2 * n**3 / failure) / (2 * tolerance**2))
    return shots * (p * n**3 * gate + shot) + classical


def test_the_times_follow_the_papers_equations():
    cost = QuantumCost(gate_time=1e-6, depth=3, tolerance=0.05, shot_overhead=1e-3, round_overhead=7)
    found = estimate(60, cost, Growth(1e-3, 0.4, 2.0), cutoff=50)
    rounds = [round_seconds(n, 1e-6, 3, 0.05, shot=1e-3, classical=7) for n in range(60, 50, -1)]
    assert (found.rounds, found.round_seconds) == (10, pytest.approx(rounds[0]))
    assert found.hybrid_seconds == pytest.approx(sum(rounds) + 1e-3 * math.exp(20) + 2, rel=1e-12)
    assert found.classical_seconds == pytest.approx(1e-3 * math.exp(24) + 2, rel=1e-12)


def test_the_shots_keep_their_promise_and_the_papers_would_not(rng):
    shots = estimate(10, QuantumCost(tolerance=0.1), rounds=1).shots

    def failures(shots):
        parities = 1 - 2 * rng.binomial(shots, 0.5, size=(400, 1000)) / shots
        return (np.abs(parities) > 0.1).any(axis=1).mean()

    assert failures(shots) < 0.05 < failures(shots // 4)


@pytest.mark.parametrize("plan", [{}, {"rounds": 1}, {"rounds": 30}, {"cutoff": 20}, {"cutoff": 90}])
def test_the_crossover_is_just_past_the_last_size_that_loses(plan):
    def loses(n):
        left = min(n, plan["cutoff"]) if "cutoff" in plan else max(n - plan.get("rounds", 4), 0)
        hybrid = sum(map(round_seconds, range(left + 1, n + 1))) + 1e-4 * math.exp(0.3 * left)
        return hybrid >= 1e-4 * math.exp(0.3 * n)

    assert crossover(QuantumCost(), Growth(1e-4, 0.3), **plan) == 1 + max(filter(loses, range(1, 300)))


def test_the_command_works_from_numbers(cli):
    found = cli("estimate", "-n", 50, "-n", 9000, "--scale", 1e-4, "--rate", 0.3, "--json")
    assert found.json["estimates"][0]["round_seconds"] == pytest.approx(round_seconds(50))
    assert found.json["crossover"] == crossover(QuantumCost(), Growth(1e-4, 0.3))
    assert "Infinity" not in found.out
    assert "No crossover" in cli("estimate", "--scale", 1e-4, "--rate", 1e-4).out
    assert "--scale and --rate" in cli("estimate").out


@pytest.fixture
def results(tmp_path):
    sample = {"family": "genes", "objective": "mrmr", "sparsifier": "none", "k": 4, "seed": 0}
    sample |= {"time_limit": 9.0, "memory_limit": 1.0, "threads": 1, "finished": "", "status": "optimal"}
    sample |= {"energy": -1.0, "original_energy": -1.0, "bound": -1.0, "magnitude": 1.0}
    sample |= {name: {} for name in ("details", "options", "versions", "hardware")}
    rows = [
        Row(key=f"{name}{n}", instance=str(n), n=n, solver=name, seconds=1e-4 * math.exp(rate * n), **sample)
        for name, rate in {"exact": 0.3, "gurobi": 0.5, "flat": -0.01}.items()
        for n in (10, 15, 20)
    ]
    (tmp_path / "rows.jsonl").write_text("".join(f"{row.model_dump_json()}\n" for row in rows))
    return tmp_path / "rows.jsonl"


def test_the_command_fits_a_table(cli, results):
    found = cli("estimate", results, "--solver", "exact", "--json").json
    assert found["growth"] == pytest.approx({"scale": 1e-4, "rate": 0.3, "floor": 0})
    assert found["fitted_to"]["rate_interval"] == pytest.approx([0.3, 0.3])
    assert found["crossover"] == crossover(QuantumCost(), Growth(1e-4, 0.3))
    assert "at N = 10 to 20" in cli("estimate", results, "--series", "gurobi", "--series", "genes").out
    assert "(genes | mrmr | none | gurobi)" in cli("estimate", results).err
    assert "do not grow" in cli("estimate", results, "--solver", "flat").err
    for text, message in [("", "three sizes"), (json.dumps({"n": 3}), "Line 1")]:
        results.write_text(text)
        assert message in cli("estimate", results).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tolerance", 0], "tolerance"),
        (["--gate-time", "nan"], "gate_time"),
        (["--rate", 0.3], "both --scale and --rate"),
        (["--scale", 1, "--rate", -1], "rate"),
        (["--rounds", 2, "--cutoff", 5], "not both"),
        (["-n", 0], "number of variables"),
        (["missing.jsonl"], "Cannot read"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    ran = cli("estimate", *arguments)
    assert (ran.code, message in ran.err) == (2, True)


def test_a_cost_needs_numbers():
    with pytest.raises(kofn.InputError, match="gate_time"):
        QuantumCost(gate_time="fast")
