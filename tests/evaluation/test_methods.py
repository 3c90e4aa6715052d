"""The statistics of docs/methods.md, each against an independent source or by its rate."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import orth
from scipy.spatial.distance import squareform
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import kofn
from kofn.evaluation.null_check import check_against_null, is_plain
from kofn.panel.procedure import as_study
from kofn.targets.association import KnownCauses, design_effect
from kofn.targets.classes.logistic import calibration_slope, least_deviance, steady_slope
from kofn.targets.classes.target import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.kinds import scorer_for
from simulated.plain import shared_noise, shifted


def importances(X, y, k, **options):
    features = kofn.SelectKofN(k, **options).fit(X, y).selection_.features
    return pd.Series({feature.index: feature.importance for feature in features}).sort_index()


def test_importances_of_sure_markers_add_up_to_r2(rng):
    X = rng.uniform(size=(2000, 3)) + rng.uniform(size=(2000, 1))
    y = X @ [2, 1, 1] + rng.normal(size=2000)
    found = importances(X, y, 3, target_type="continuous")
    assert found.sum() == pytest.approx(LinearRegression().fit(X, y).score(X, y), abs=0.002)
    assert found[0] > found[1] == pytest.approx(found[2], abs=0.03)


def test_importances_are_the_relative_weights_of_the_r_package_iopsych(rng):
    """The example of its `relWt`."""
    correlations = squareform([0.2, 0.3, 0.4, -0.4, 0.5, 0.1, 0.1, 0.2, -0.3, 0.4]) + np.eye(5)
    white = stats.zscore(orth(stats.zscore(rng.choice([-1, 1], (5000, 5)))))
    values = white @ np.linalg.cholesky(correlations).T
    found = importances(values[:, :4], values[:, 4], 4, target_type="continuous")
    assert found.tolist() == pytest.approx([0.2407, 0.0549, 0.1214, 0.2816], abs=0.003)


def test_noise_among_many_features_has_next_to_no_importance(rng):
    tables = [shifted(rng, 100, 1, width=1200, markers=3, shift=1.2) for _ in range(10)]
    found = pd.concat([importances(table.iloc[:, :-1], table.status, 10) for table in tables])
    assert found[found.index >= 3].mean() < 0.06 * found[found.index < 3].mean()


def test_redundant_markers_share_their_importance(rng):
    for table in (shared_noise(rng, 100, 1) for _ in range(10)):
        found = importances(table.iloc[:, :-1], table.status, 10)
        assert found[found.index < 30].min() > 0.02


def test_a_category_and_a_feature_that_cancels_noise_are_important(rng):
    site, shared = rng.choice(list("abcd"), 400), rng.normal(size=400)
    X = pd.DataFrame(rng.normal(size=(400, 6))).add_prefix("g").assign(site=pd.Categorical(site))
    y = X["g0"] + 1.5 * (site == "c") + 0.3 * rng.normal(size=400)
    found = importances(X.assign(g0=X["g0"] + shared, g1=shared), y, 4, target_type="continuous")
    assert found[[0, 1, 6]].min() > 0.1
    assert found.drop([0, 1, 6]).max() < 0.01


ADDITIVE = {
    "a marker in the module": lambda X, rng: rng.random(len(X)) < expit(8 * (X[:, 0] - X[:, 1:14].mean(1))),
    "a rare class": lambda X, rng: rng.random(len(X)) < expit(6 * (X[:, 0] - X[:, 1]) - 3),
    "a threshold": lambda X, rng: X[:, 0] + X[:, 20] > 1,
    "both ends": lambda X, rng: abs(X[:, 0]) > 0.7,
    "three classes": lambda X, rng: np.digitize(5 * (X[:, 0] - X[:, 1]) + rng.normal(size=len(X)), [-1, 1]),
}


def with_module(rng, n):
    X = rng.normal(size=(n, 30))
    X[:, :14] = np.sqrt(0.9) * rng.normal(size=(n, 1)) + np.sqrt(0.1) * X[:, :14]
    return X


@pytest.mark.parametrize("rule", ADDITIVE)
@pytest.mark.parametrize("scale", [np.positive, np.exp])
def test_effects_that_add_up_are_no_interaction(rng, rule, scale):
    tables = [with_module(rng, 1000) for _ in range(10)]
    found = [kofn.SelectKofN(5).fit(scale(X), ADDITIVE[rule](X, rng)).selection_.interactions for X in tables]
    assert sum(map(bool, found)) <= 1


def test_a_pair_is_found_beside_a_module(rng):
    for X in (with_module(rng, 400) for _ in range(10)):
        y = (X[:, 20] * X[:, 21] > 0) ^ (rng.random(400) < 0.15)
        X[:, 0] += y
        assert kofn.SelectKofN(5).fit(X, y).selection_.interactions == (("x20", "x21"),)


def test_the_breast_cancer_table_has_no_interaction():
    assert kofn.SelectKofN(10).fit(*load_breast_cancer(return_X_y=True)).selection_.interactions == ()


def test_the_deviance_is_scikit_learns(rng):
    X = rng.normal(size=(300, 4))
    y = rng.random(300) < expit(X[:, 0] - 1)
    stated = LogisticRegression(C=1e9, tol=1e-10).fit(X, y).predict_proba(X)
    assert least_deviance(X, y) == pytest.approx(2 * log_loss(y, stated, normalize=False), abs=0.02)


@pytest.mark.parametrize(("n", "distance"), [(50, 1.5), (50, 3), (80, 5)])
def test_the_slope_of_true_log_odds_is_one_however_far_apart_the_classes(rng, n, distance):
    truth = np.arange(n) % 2
    log_odds = distance * rng.normal((truth - 0.5) * distance, size=(100, n))
    slopes = [steady_slope(np.column_stack([0 * each, each]), truth) for each in log_odds]
    assert np.median(slopes) == pytest.approx(1, abs=0.12)


def test_the_slope_of_many_samples_assumes_no_normal_scores(rng):
    log_odds = rng.standard_t(2, 5000)
    truth = (rng.random(5000) < expit(0.5 * log_odds)).astype(int)
    logits = np.column_stack([0 * log_odds, log_odds])
    peer = LogisticRegression(C=1e9).fit(log_odds[:, None], truth).coef_[0, 0]
    assert calibration_slope(logits, truth)[0] == pytest.approx(peer, abs=1e-3)
    assert steady_slope(logits, truth) == pytest.approx(peer, rel=0.02)


def test_the_design_effect_is_the_size_of_groups_with_one_outcome():
    groups = np.arange(60) // 10
    assert design_effect(groups[:, None] % 2, groups) == pytest.approx(10)
    assert design_effect(np.arange(60)[:, None] % 2, groups) == 1


@pytest.mark.parametrize(("n_groups", "is_shown"), [(6, False), (12, True)])
def test_a_few_groups_that_are_all_called_rightly_show_nothing(n_groups, is_shown):
    groups = np.arange(n_groups).repeat(20)
    run = np.column_stack([np.eye(2)[groups % 2], groups % 2])
    found = scorer_for(Classes(groups % 2, ["a", "b"]), groups, 5, 0).headline([run])
    assert (found.low > 0.5) == is_shown


def test_the_covariance_measure_is_the_partial_correlation_for_normal_noise(rng):
    known = rng.normal(size=(5000, 1))
    score = known + rng.normal(size=(5000, 1))
    outcome = known + 0.1 * score + rng.normal(size=(5000, 1))
    left = [each - LinearRegression().fit(known, each).predict(known) for each in (score, outcome)]
    expected = stats.pearsonr(*left).statistic[0] * np.sqrt(5000)
    causes = KnownCauses(known, Continuous(outcome[:, 0]))
    assert causes.covariance_z(score, outcome, None) == pytest.approx(expected, rel=0.05)


def trained(X, y, **study):
    model = kofn.PanelModel(5)
    return model, model.select(as_study(X, y, study.get("groups"), study.get("adjust"), None))


def test_rare_mutations_and_a_rare_class_are_no_plain_signal(rng):
    y = np.arange(200) < 12
    assert not any(is_plain(trained(rng.random((200, 500)) < 0.015, y)[1]) for _ in range(10))


def test_select_and_evaluate_agree_where_there_is_doubt(rng):
    X, y = rng.normal(size=(60, 40)), np.arange(60) % 2
    evaluated = kofn.evaluate(X, y, k=5, sweep=[], baselines="random")
    assert check_against_null(*trained(X, y)).words == evaluated.verdict.words


def test_features_that_only_follow_a_skewed_covariate_add_nothing(rng):
    p_values = []
    for _ in range(8):
        level = rng.lognormal(size=300)
        X = level[:, None] + 0.3 * rng.normal(size=(300, 20))
        y = rng.random(300) < expit(1.5 * (level - 1.5))
        result = kofn.evaluate(X, y, adjust=pd.DataFrame({"psa": level}), k=3, sweep=[], baselines="none")
        p_values.append(result.validation.added_p_value)
    assert np.sum(np.array(p_values) <= 0.05) <= 1


def test_a_marker_counts_within_its_pair_however_much_patients_differ(rng):
    patient, is_tumour = np.arange(80) // 2, np.arange(80) % 2
    table = pd.DataFrame(rng.normal(size=(80, 50)) + 6 * rng.normal(size=(40, 50))[patient]).add_prefix("g")
    table = table.assign(g0=table["g0"] + 2 * is_tumour, patient=patient, tumour=is_tumour)
    table["purity"] = rng.normal(size=80)
    data = kofn.load_dataset(table, target="tumour", match="patient", adjust=["purity"])
    result = kofn.evaluate(data, k=3, sweep=[], baselines="none")
    found = pd.Series({feature.name: feature.importance for feature in result.selection.features})
    assert found["g0"] > 0.4 > 0.05 > found.drop("g0").max()
    assert result.validation.added_p_value < 0.05


def test_a_panel_that_had_no_choice_is_not_compared_with_random_ones(rng):
    table = shifted(rng, 100, 1, width=3, markers=3, shift=1.5)
    result = kofn.evaluate(table.iloc[:, :-1], table.status, k=3, sweep=[], baselines="random")
    assert result.verdict.outcome == "predicts"
    assert "random" not in result.verdict.words
