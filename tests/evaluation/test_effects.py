import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import kofn
from kofn.report.effects import marker_effects


def effects(X, y, positive=None, **options):
    training = kofn.fit_panel(X, y, draft=True, **{"k": X.shape[1]} | options).training
    return {effect.feature: effect for effect in marker_effects(training, positive)}


def interval(effect):
    return [effect.value, effect.low, effect.high]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)) * [3, 1], columns=["a", "age"])
    return X, X["a"] / 3 + X["age"] + rng.logistic(size=len(X))


def test_an_odds_ratio_is_per_sd_and_beside_the_covariates(table):
    X, risk = table
    y = np.where(risk > 0, "case", "control")
    effect = effects(X[["a"]], y, adjust=X[["age"]])["a"]
    fitted = sm.Logit(y == "case", sm.add_constant(X / X.std())).fit(disp=0)
    assert interval(effect) == pytest.approx(np.exp([fitted.params["a"], *fitted.conf_int().loc["a"]]), 0.01)
    assert (effect.direction, effect.measure, effect.fold_change) == ("higher in case", "odds ratio", None)
    difference = sm.OLS(X["a"], sm.add_constant(X[["age"]].assign(y=1.0 * (y == "case")))).fit().params["y"]
    assert effect.difference == pytest.approx(difference)
    assert effects(X[["a"]], y, positive="control")["a"].direction == "lower in control"


def test_a_marker_that_only_cases_have_gets_haldanes_odds_ratio():
    X = pd.DataFrame({"mutated": [1] * 6 + [0] * 14})
    effect = effects(X, ["case"] * 8 + ["control"] * 12)["mutated"]
    assert effect.value == pytest.approx(6.5 * 12.5 / (0.5 * 2.5), 1e-4)
    assert effect.step == "1 against 0"


def test_a_slope_leaves_out_the_gaps_and_is_that_of_least_squares(table):
    X, y = table
    X = X[["a"]].mask(np.arange(len(X))[:, None] % 5 == 0)
    fitted = sm.OLS(y, sm.add_constant(X / X.std()), missing="drop").fit()
    expected = [fitted.params["a"], *fitted.conf_int().loc["a"]]
    assert interval(effects(X, y)["a"]) == pytest.approx(expected, 1e-3)


def test_repeated_samples_do_not_narrow_the_interval(table):
    X, y = (part[:200] for part in table)
    once = effects(X[["a"]], y)["a"]
    rows = np.tile(np.arange(200), 4)
    again = effects(X[["a"]].iloc[rows].reset_index(drop=True), y.to_numpy()[rows], groups=rows)["a"]
    assert interval(again) == pytest.approx(interval(once), 0.05)


def test_a_hazard_ratio_is_that_of_statsmodels(table):
    X, risk = (part[:300] for part in table)
    outcome = pd.DataFrame({"time": np.exp(-risk), "event": np.arange(300) % 3 > 0})
    fitted = sm.PHReg(outcome["time"], X[["a"]] / X["a"].std(), outcome["event"], ties="efron").fit()
    effect = effects(X[["a"]], outcome)["a"]
    assert interval(effect) == pytest.approx(np.exp([fitted.params[0], *fitted.conf_int()[0]]), 1e-3)
    assert (effect.measure, effect.difference) == ("hazard ratio", None)


def test_a_fold_change_is_given_only_on_a_known_log_scale():
    rng = np.random.default_rng(1)
    is_case = np.arange(200) % 2 == 0
    X = pd.DataFrame({"up": np.exp2(rng.normal(10, 0.3, 200) + 2 * is_case)})
    frame = X.assign(y=np.where(is_case, "case", "control"))
    dataset = kofn.load_dataset(frame, target="y", measurement="abundances")
    (effect,) = marker_effects(kofn.fit_panel(dataset, k=1, draft=True).training)
    logs = np.log(X["up"])
    assert effect.fold_change == pytest.approx(np.exp(logs[is_case].mean() - logs[~is_case].mean()))
    assert effects(np.log(X), frame["y"])["up"].fold_change is None


def test_of_many_classes_or_categories_the_one_that_stands_out_is_named():
    rng = np.random.default_rng(2)
    y = rng.choice(list("abc"), 300)
    site = np.where((y == "c") & (rng.random(300) < 0.8), "lung", rng.choice(["gut", "skin"], 300))
    X = pd.DataFrame({"low": rng.normal(size=300) - 2 * (y == "b"), "site": pd.Categorical(site)})
    found = effects(X, y)
    assert found["low"].direction == "lower in b vs rest"
    assert (found["site"].direction, found["site"].step) == ("higher in c vs rest", "lung against the rest")


def test_a_marker_that_restates_a_covariate_has_no_effect_of_its_own(table):
    X, risk = (part[:200] for part in table)
    markers = X[["a"]].assign(months=12 * X["age"])
    found = effects(markers, risk > 0, adjust=X[["age"]], include=["months"])
    assert (found["months"].value, found["months"].direction) == (None, "")
    assert found["a"].low > 1
