import numpy as np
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


def test_noise_is_not_offered_for_saving(cli, cohort, saved):
    out = cli("select", saved("t.csv", *cohort(effect=0)), "--target", "label", "-k", 2).out
    assert ("--save" in out, "more samples" in out) == (False, True)
