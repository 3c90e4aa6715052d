"""Delayed entry, competing events and each cohort's baseline hazard, against lifelines and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from lifelines import AalenJohansenFitter, CoxPHFitter, KaplanMeierFitter
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

import kofn
from kofn.targets.kinds import scorer_for
from kofn.targets.ratios import Coefficients
from kofn.targets.survival.kaplan_meier import kaplan_meier
from kofn.targets.survival.predictor import Cox

QUICK = {"sweep": [], "baselines": "none"}


def study(n=200, seed=0, digits=9):
    """State 1 has a hazard of exp(OWN) / 30, and state 2 one of exp(OTHER) / 40. LATE follows the entry."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(n, 5)), columns=["OWN", "OTHER", "LATE", "a", "b"])
    waits = generator.exponential([np.full(n, 80), 30 * np.exp(-table.OWN), 40 * np.exp(-table.OTHER)])
    entry = (30 + 15 * table.LATE).clip(0).round(digits)
    wait = waits.min(axis=0).round(digits) + 10.0**-digits
    table = table.assign(since=entry, wait=wait, t=entry + wait, state=waits.argmin(axis=0))
    return table.add_prefix(f"s{seed}x", axis=0).rename_axis("sample")


def late(table, **options):
    return kofn.load_dataset(
        table.drop(columns="wait"), target="t", event="state=1", entry="since", **options
    )


def competing(table, **options):
    return kofn.load_dataset(
        table.drop(columns=["t", "since"]), target="wait", event="state", competing=[2], **options
    )


@pytest.mark.parametrize("n_cohorts", [1, 3])
def test_coefficients_with_entry_ties_and_strata_are_statsmodels(n_cohorts):
    table = study(digits=0).assign(site=np.arange(200) % n_cohorts)
    data = late(table, **{"cohort": "site"} if n_cohorts > 1 else {})
    table = table.loc[data.X.index]
    inputs = table[["OWN", "LATE"]].to_numpy()
    # statsmodels has a sample at risk at its time of entry, and R and kofn only after it.
    expected = PHReg(table.t, inputs, table.state == 1, table.since + 0.5, table.site, ties="efron").fit()
    found = Coefficients(inputs, data.target().likelihood)
    assert found.coefficients == pytest.approx(expected.params, abs=1e-5)
    assert found.errors == pytest.approx(expected.bse, rel=1e-4)


def test_c_counts_only_those_who_had_entered(rng):
    target = late(study(digits=0)).target()
    risk = rng.integers(5, size=len(target)).astype(float)
    time, event = target.time, target.event
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = event[:, None] & outlasts & (target.entry < time[:, None])
    expected = ((risk[:, None] > risk) + (risk[:, None] == risk) / 2)[pairs].mean()
    run = np.column_stack([risk, np.zeros((len(risk), 3))])
    assert scorer_for(target, None, None, 0).headline([run]).value == pytest.approx(expected)


def test_the_curve_with_entry_is_lifelines():
    target = late(study()).target()
    curve = kaplan_meier(target)
    expected = KaplanMeierFitter().fit(target.time, target.event, entry=target.entry)
    assert curve.survival == pytest.approx(expected.predict(curve.times).to_numpy())


def test_what_follows_the_entry_alone_is_no_marker():
    table = study(300)
    assert kofn.SelectKofN(1).fit(late(table)).selection_.names == ["OWN"]
    records = table.assign(event=table.state == 1, entry=table.since)[["event", "t", "entry"]]
    for columns, is_used in (["event", "t", "entry"], False), (["event", "t"], True):
        effects = kofn.fit_panel(table[["LATE"]], records[columns], k=1).predictor.hazard_ratios
        assert (effects[0].alone.high < 0.9) == is_used


def test_cumulative_incidence_and_its_band_are_aalen_and_johansens():
    table = study(digits=0)
    curve = kaplan_meier(competing(table).target())
    expected = CumIncidenceRight(table.wait, table.state)
    steps = curve.step_at(expected.times[:40])
    assert 1 - curve.survival[steps] == pytest.approx(expected.cinc[0][:40])
    free, errors = curve.survival[steps], expected.cinc_se[0][:40]
    assert curve.low[steps] == pytest.approx(
        free ** np.exp(1.959964 * errors / (free * -np.log(free))), abs=1e-3
    )
    table = study()
    both = late(table, competing="2").target()
    expected = AalenJohansenFitter(calculate_variance=False).fit(table.t, table.state, 1, entry=table.since)
    curve = kaplan_meier(both)
    assert 1 - curve.survival[1:] == pytest.approx(expected.predict(curve.times[1:] + 1e-5).to_numpy())


def test_predicted_incidence_is_that_of_the_true_hazards():
    data = competing(study(4000))
    inputs = data.X[["OWN", "OTHER"]].to_numpy()
    model = Cox.fit("cox", inputs, data.target()).at_times([10, 40])
    new = np.array([[0.0, 0], [1, -1], [1, 1], [-1, 1]])
    stated = model.predictions(model.margins(new), pd.RangeIndex(4))
    own, other = (np.exp(new) / [30, 40]).T[:, :, None]
    survival = np.exp(-(own + other) * [10, 40])
    assert stated.survival.to_numpy() == pytest.approx(survival, abs=0.03)
    assert stated.incidence.to_numpy() == pytest.approx(own / (own + other) * (1 - survival), abs=0.03)


def test_the_slope_leaves_the_competing_hazard_as_it_is():
    data = competing(study())
    inputs, target = data.X[["OWN", "OTHER"]].to_numpy(), data.target()
    model = Cox.fit("cox", inputs, target)
    scaled = model.scaled(0.1, inputs, target)
    assert scaled.margins(inputs) == pytest.approx(0.1 * model.margins(inputs))
    assert scaled.outputs(scaled.margins(inputs))[:, 3] == pytest.approx(model.margins(inputs)[:, 1])


def test_hazard_ratios_are_cause_specific():
    table = study()
    panel = kofn.fit_panel(competing(table), k=1)
    frame = pd.DataFrame({"x": table.OWN / table.OWN.std(ddof=0), "t": table.wait, "e": table.state == 1})
    (effect,) = panel.predictor.hazard_ratios
    assert effect.alone.value == pytest.approx(
        CoxPHFitter().fit(frame, "t", "e").hazard_ratios_["x"], rel=1e-3
    )


def test_each_cohort_has_its_own_baseline_hazard(tmp_path):
    table = study(300).assign(site=np.resize(["fast", "slow"], 300))
    table["wait"] = np.where(table.site == "fast", table.wait, 20 * np.sqrt(table.wait))
    table = table.drop(columns=["t", "since"])
    data = kofn.load_dataset(table, target="wait", event="state=1", cohort="site")
    kofn.fit_panel(data, k=1).save(tmp_path / "panel.json")
    panel = kofn.load_panel(tmp_path / "panel.json")
    for site, own in table.groupby("site"):
        stated = panel.predict(own.iloc[:, :5], like=site, times=[30])
        risk = np.exp(stated.predicted)
        hazard = sum(
            1 / risk[own.wait >= time].sum() for time in own.wait[(own.state == 1) & (own.wait <= 30)]
        )
        assert stated.survival[30].tolist() == pytest.approx(list(np.exp(-hazard * risk)), abs=1e-6)


def test_a_saved_panel_predicts_validates_and_refits(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        study(seed=seed).drop(columns="wait").to_csv(f"{seed}.csv")
    outcome = ["--target", "t", "--event", "state", "--entry", "since", "--competing", "2"]
    outputs = ["--save", "panel.json", "--report", "page.html", "--predictions", "held.csv"]
    assert cli("evaluate", "0.csv", *outcome, "-k", 2, "--adjust", "a", "--sweep", "none", *outputs).code == 0
    assert "Aalen-Johansen" in (tmp_path / "page.html").read_text()
    assert {"entry", "competing"} < set(pd.read_csv("held.csv"))
    (first, *_) = cli("predict", "panel.json", "1.csv", "--times", 40, "--json").json["predictions"]
    assert 0 < first["incidence(40)"] < 1 - first["survival(40)"]
    stated = cli("validate", "panel.json", "1.csv", *outcome, "--json").json
    assert stated["c_index"] > 0.65
    assert cli("validate", "panel.json", "1.csv", "--json").json == stated
    assert (
        cli("validate", "panel.json", "1.csv", "--entry", "none", "--json").json["c_index"]
        != stated["c_index"]
    )

    shown = cli("refit", "panel.json", "1.csv", "--event", "state", "--save", "new.json").out
    assert "features were given" in shown
    assert "(included)" not in shown
    refitted = kofn.load_panel("new.json").predictor
    assert refitted.has_competing
    assert refitted.first_entry is not None


def test_the_order_table_has_the_coefficient_of_the_event_and_not_of_its_competitor():
    data = competing(study())
    panel = kofn.fit_panel(data, costs=dict.fromkeys(data.X, 2), budget=2)
    table = kofn.order_table(panel)
    assert table["feature"].tolist() == ["OWN"]
    moved = pd.concat([data.X.head(1), data.X.head(1).assign(OWN=data.X.OWN + 1)], ignore_index=True)
    assert table["coefficient"][0] == pytest.approx(np.diff(panel.predict(moved).predicted)[0])
