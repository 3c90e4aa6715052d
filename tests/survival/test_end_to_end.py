import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

import kofn


@pytest.fixture(scope="module")
def study(make_study):
    return make_study(n=200)


@pytest.fixture(scope="module")
def evaluation(study):
    return kofn.evaluate(*study, k=1, sweep=[2], repeats=2)


def write_study(X, y, path):
    X.assign(OS_MONTHS=y.time, OS_STATUS=np.where(y.event, "1:DECEASED", "0:LIVING")).to_csv(path)
    return path


def test_the_feature_that_follows_the_censoring_is_not_chosen(study):
    X, y = study
    assert abs(np.corrcoef(X["STORAGE"], y.time)[0, 1]) > 0.3
    assert make_pipeline(kofn.SelectKofN(1)).fit(X, y).transform(X).ravel().tolist() == X["RISK"].tolist()


@pytest.mark.parametrize("objective", ["entropy-cubo", "miqubo", "mrmr"])
def test_an_objective_on_binned_labels_refuses_censoring(study, objective):
    with pytest.raises(kofn.InputError, match=f"{objective} cannot use censored times.*predictive"):
        kofn.SelectKofN(1, objective=objective).fit(*study)
    with pytest.raises(kofn.InputError, match="cannot use censored times"):
        kofn.build_problem(*study, 1, objective)


def test_c_is_that_of_the_held_out_scores_within_their_folds(study, evaluation):
    y, found = study[1], []
    for folds, predictions in zip(evaluation.folds, evaluation.validation.predictions, strict=True):
        risk, same_fold = predictions.predicted.to_numpy(), folds[:, None] == folds
        is_first = (y.time[:, None] < y.time) | ((y.time[:, None] == y.time) & ~y.event)
        is_pair = same_fold & is_first & y.event[:, None]
        found.append(((np.sign(risk[:, None] - risk) + 1) / 2)[is_pair].mean())
    assert evaluation.c_index == pytest.approx(np.mean(found))
    assert evaluation.c_index == pytest.approx(
        concordance_index(y.time, -study[0]["RISK"], y.event), abs=0.02
    )
    assert evaluation.auc is evaluation.r2 is None


def test_the_baselines_are_those_of_survival(study, evaluation):
    baselines = evaluation.validation.baselines
    assert list(baselines) == ["all-features", "random", "univariate-cox", "lasso-cox"]
    assert baselines["univariate-cox"].headline == baselines["lasso-cox"].headline
    assert baselines["lasso-cox"].headline.value == evaluation.c_index
    assert baselines["random"].lead["c_index"].low > 0
    with pytest.raises(kofn.InputError, match="no baseline 'mrmr' for this target.*univariate-cox"):
        kofn.evaluate(*study, k=1, baselines="mrmr")


def test_a_scikit_learn_baseline_gets_the_record_array(study):
    earliest = SelectKBest(lambda X, y: X[y["event"] & (y["time"] < 12)].mean(axis=0) - X.mean(axis=0), k=1)
    result = kofn.evaluate(*study, k=1, sweep=[], folds=2, baselines={"own": earliest})
    assert result.validation.baselines["own"].headline.value > 0.5


def test_noise_scores_chance_even_where_sites_differ_in_survival(make_study):
    X, y = make_study(n=240, effect=0, width=60)
    sites = np.arange(240) % 6
    y.time *= 1 + sites
    result = kofn.evaluate(X.drop(columns="STORAGE"), y, k=3, groups=sites, sweep=[], baselines="none")
    score = result.validation.scores.headline
    assert score.low < 0.5 < score.high


def test_shuffled_outcomes_keep_each_time_with_its_status(study):
    null = kofn.evaluate(*study, k=1, folds=3, sweep=[], baselines="none", permutations=5).null
    assert np.mean(null.scores) == pytest.approx(0.5, abs=0.06)
    assert null.p_value == 1 / 6


def test_stated_chances_hold_in_new_samples(make_study):
    panel = kofn.fit_panel(*make_study(n=600), k=1)
    X, _ = make_study(n=300, seed=1)
    truth = np.exp(-np.outer(np.exp(X["RISK"] - 8), [12, 48]) / 60)
    predictions = panel.predict(X, times=[12, 48])
    assert abs(predictions.survival.to_numpy() - truth).mean() < 0.03
    assert predictions.predicted.groupby(predictions.risk_group).mean().sort_values().index.tolist() == [
        "low",
        "middle",
        "high",
    ]


def test_an_external_cohort_on_another_scale_and_in_days(study, make_study):
    X, y = make_study(n=120, seed=1)
    y.time *= 30
    result = kofn.evaluate(*study, k=1, folds=2, sweep=[], external=(3 * X + 100, y))
    assert result.c_index == pytest.approx(concordance_index(y.time, -X["RISK"], y.event), abs=0.005)
    assert result.external.scores.risk_groups["high"].hazard_ratio.low > 1
    assert any("units differ" in note for note in result.external.notes)


def test_a_saved_panel_scores_alike_and_keeps_its_hazard_ratios(study, evaluation, tmp_path):
    evaluation.panel.save(tmp_path / "panel.json")
    loaded, X = kofn.load_panel(tmp_path / "panel.json"), study[0]
    expected = evaluation.panel.predict(X, times=30)
    assert loaded.predict(X, times=30).details.equals(expected.details)
    assert loaded.predict(X.iloc[3], times=30).survival.iloc[0, 0] == expected.survival.iloc[3, 0]
    assert loaded.predict(X, times=0).survival[0].eq(1).all()
    (effect,) = loaded.stored.classifier.hazard_ratios
    assert effect.alone.low < np.exp(X["RISK"].std()) < effect.alone.high


def test_a_sample_without_values_gets_no_score(study, evaluation):
    X = study[0].iloc[:3].assign(RISK=[8, np.nan, 9])
    details = evaluation.panel.predict(X).details
    assert details.isna().all(axis=1).tolist() == details.isna().any(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize("times", [1825, -1, np.nan, "5y"])
def test_times_outside_the_follow_up_are_refused(study, evaluation, times):
    with pytest.raises(kofn.InputError, match="times="):
        evaluation.panel.predict(study[0], times=times)


def test_options_of_other_targets_are_refused(study):
    X, y = study
    with pytest.raises(kofn.InputError, match="one model, Cox regression"):
        kofn.fit_panel(X, y, k=1, classifier="svc")
    with pytest.raises(kofn.InputError, match="event='none'"):
        kofn.fit_panel(X, y, k=1, target_type="continuous")
    with pytest.raises(kofn.InputError, match="predicts survival"):
        kofn.fit_panel(X, y.event, k=1).predict(X, times=12)


def test_a_damaged_baseline_hazard_is_refused(evaluation, tmp_path):
    stored = evaluation.panel.stored.model_dump(mode="json")
    stored["classifier"]["baseline_hazard"].reverse()
    (tmp_path / "panel.json").write_text(json.dumps(stored))
    with pytest.raises(kofn.InputError, match="must not fall"):
        kofn.load_panel(tmp_path / "panel.json")


def test_the_report_has_the_curves_and_says_what_selection_does(evaluation, tmp_path):
    kofn.write_report(evaluation, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{evaluation.c_index:.3f}" in page
    for words in 'alt="Kaplan-Meier curves"', 'alt="Calibration"', "also chose the features", "lasso Cox":
        assert words in page


def test_select_pairs_the_status_and_gives_hazard_ratios(study, tmp_path, cli):
    given = "select", write_study(*study, tmp_path / "study.csv"), "--target", "OS_MONTHS", "-k", 1
    (effect,) = cli(*given, "--json").json["hazard_ratios"]
    assert effect["feature"] == "RISK"
    assert f"{effect['alone']['value']:.2f} ({effect['alone']['low']:.2f} to " in cli(*given, "--verbose").out


def test_a_gene_that_echoes_a_covariate_loses_its_hazard_ratio(study):
    X, y = study
    age = pd.DataFrame({"age": 10 * X["RISK"]})
    X = X.assign(RISK=X["RISK"] + 0.5 * X["noise0"]).drop(columns="noise0")
    panel = kofn.fit_panel(X, y, k=1, include=["RISK"], adjust=age)
    gene, covariate = panel.stored.classifier.hazard_ratios
    assert gene.together.low < 1 < gene.together.high
    assert min(gene.alone.low, covariate.together.low) > 1
    assert covariate.shrunk == pytest.approx(covariate.together.value, rel=0.15)


def test_from_the_command_line_to_a_light_predict(study, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_study(*study, "study.csv")
    given = "study.csv --target OS_MONTHS --event OS_STATUS -k 1 --folds 3 --sweep none"
    result = cli("evaluate", *given.split(), "--save", "p.json", "--predictions", "held.csv", "--json").json
    held = pd.read_csv("held.csv")
    assert result["features"] == [result["hazard_ratios"][0]["feature"]] == ["RISK"]
    assert result["c_index"] == result["cross_validation"]["c_index"]["value"] > 0.7
    groups = result["cross_validation"]["risk_groups"]
    assert {name: group["n_events"] for name, group in groups.items()} == dict(
        held.groupby("risk_group").event.sum()
    )

    command = "-X importtime -m kofn predict p.json study.csv --times 12,60 --output new.csv --json"
    done = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"sklearn", "scipy.stats", "numba"}
    expected = kofn.load_panel("p.json").predict(study[0], times=[12, 60])
    assert pd.read_csv("new.csv")["survival(60)"].tolist() == pytest.approx(expected.survival[60].tolist())
    assert json.loads(done.stdout)["predictions"][0]["risk_group"] == expected.risk_group.iloc[0]


def test_cohorts_with_their_own_scales_and_hazards_are_each_scored_alone(make_study, tmp_path, cli):
    paths, expected = [], []
    for number in range(3):
        X, y = make_study(n=80, seed=number)
        y.time *= 1 + number
        paths.append(write_study(X * (1 + number) - 10 * number, y, tmp_path / f"cohort{number}.csv"))
        expected.append(concordance_index(y.time, -X["RISK"], y.event))
    given = "--target", "OS_MONTHS", "-k", 1, "--sweep", "none", "--report", tmp_path / "report.html"
    result = cli("evaluate", *paths, *given, "--json").json
    assert result["features"] == ["RISK"]
    assert result["c_index"] == pytest.approx(np.mean(expected), abs=0.003)
