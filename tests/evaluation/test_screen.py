import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table(cohort, saved):
    return saved("t.csv", *cohort(n=60, classes=("case", "control"), width=30))


@pytest.mark.parametrize("command", [["select"], ["evaluate", "--sweep", "none", "--baselines", "random"]])
def test_a_panel_of_ten_fits_one_screen_and_verbose_has_the_rest(cli, table, command):
    arguments = [*command, table, "--target", "label"]
    lines = cli(*arguments).out.splitlines()
    assert lines[0].startswith("This panel")
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    markers = {line.split()[0]: line for line in lines if line.startswith("g")}
    assert len(markers) == 10
    assert any("higher in case" in markers.get(name, "") for name in ("g0", "g1", "g2"))
    assert any("lower in case" in markers.get(name, "") for name in ("g3", "g4", "g5"))
    assert "Next:" in lines
    assert "Energy" not in " ".join(lines)
    assert "Energy" in cli(*arguments, "--verbose").out


def test_too_few_events_are_counted_in_the_smallest_class_against_every_term(cli, cohort, saved):
    X, y = cohort(n=100, shares=[0.25, 0.75])
    arguments = ["select", saved("t.csv", X, y), "--target", "label", "-k", 2]
    events = int(np.sum(y == "ill"))
    assert 20 <= events < 30
    assert "Too few events" not in cli(*arguments).out
    assert f"Too few events: {events} samples" in cli(*arguments, "--adjust", "g11").out
    assert cli(*arguments, "--json").json["events_per_term"] == events / 2


@pytest.mark.parametrize(
    ("design", "measure"),
    [
        (["--target", "case", "--match", "pair"], "odds ratio"),
        (["--target", "stage", "--order", "I,II,III"], "odds ratio"),
        (["--target", "time", "--event", "cause", "--competing", "2", "--entry", "entry"], "hazard ratio"),
    ],
)
def test_every_design_has_its_screen_and_its_page(cli, rng, saved, tmp_path, design, measure):
    risk = rng.normal(size=120)
    outcomes = pd.DataFrame({"pair": [f"p{i // 2}" for i in range(120)], "entry": rng.random(120)})
    outcomes["case"] = risk == pd.Series(risk).groupby(outcomes.pair).transform("max")
    outcomes["stage"] = pd.qcut(risk, 3, labels=["I", "II", "III"])
    outcomes["time"] = outcomes.entry + rng.exponential(np.exp(-risk))
    outcomes["cause"] = rng.choice(3, 120, p=[0.2, 0.6, 0.2])
    X = pd.DataFrame(rng.normal(size=(120, 4)) + np.outer(risk, [1, 0, 0, 0])).add_prefix("g")
    table = saved("t.csv", X.rename("s{}".format), outcomes.filter(design).rename("s{}".format))
    quick = ["-k", 2, "--sweep", "none", "--baselines", "none", "--report", tmp_path / "r.html"]
    ran = cli("evaluate", table, *design, *quick)
    assert ran.code == 0, ran.err
    assert measure in ran.out
    assert next(line for line in ran.out.splitlines() if line.startswith("g0")).split()[1] == "higher"
    assert "PPV" not in ran.out
    assert "Flow of samples" in (tmp_path / "r.html").read_text("utf-8")


def test_noise_is_not_offered_for_saving(cli, cohort, saved):
    out = cli("select", saved("t.csv", *cohort(effect=0)), "--target", "label", "-k", 2).out
    assert ("--save" in out, "more samples" in out) == (False, True)
