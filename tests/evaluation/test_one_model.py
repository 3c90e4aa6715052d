"""What is validated is what is saved: `PanelModel`, `evaluate`, `validate`, `predict` and `refit` agree."""

import itertools
import json
import pickle

import ironcalc
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

import kofn
from instances import DATA
from reference import needs_data

QUICK = {"sweep": [], "baselines": "none"}
FIGURES = ["auc", "balanced_accuracy", "sensitivity", "specificity", "calibration_slope", "brier"]


def xor(n, seed):
    X = pd.DataFrame(np.random.default_rng(seed).normal(8, 1, (n, 30))).add_prefix("g")
    return X, pd.Series(np.where((X.g3 > 8) ^ (X.g7 > 8), "case", "control"), name="label")


def test_scikit_learn_clones_tunes_and_pickles_it(cohort):
    X, y = cohort()
    model = kofn.PanelModel(k=2, include=["g11"], check=False)
    assert clone(model).get_params() == model.get_params()
    search = GridSearchCV(model, {"k": [1, 4], "scan_work": [0]}, cv=2, scoring="roc_auc").fit(X, y)
    assert (search.best_params_["k"], "g11" in search.best_estimator_.panel_.features) == (4, True)
    again = pickle.loads(pickle.dumps(search.best_estimator_))
    assert again.classes_.tolist() == ["ill", "well"]
    assert again.score(X, y) == pytest.approx(metrics.balanced_accuracy_score(y, again.predict(X)))
    assert cross_val_score(kofn.PanelModel(k=2, check=False), X, X.g0 - X.g5, cv=2).min() > 0.9


@pytest.mark.parametrize("options", [{}, {"folds": 3}, {"repeats": 2}, {"solver": "tabu"}])
def test_evaluate_saves_the_panel_that_the_model_fits(cohort, options):
    X, y = cohort(effect=0.8)
    shared = {"k": 4, "positive": "ill", "specificity": 0.9, "solver": options.get("solver", "auto")}
    evaluated = kofn.evaluate(X, y, **QUICK, **shared | options).panel
    assert evaluated.stored.model_dump() == kofn.PanelModel(**shared).fit(X, y).panel_.stored.model_dump()


def test_every_figure_is_at_the_saved_cut_off(cohort):
    X, y = cohort(200, effect=0.8)
    result = kofn.evaluate(
        X, y, k=3, positive="ill", specificity=0.98, sweep=[], baselines={"f": SelectKBest(k=3)}
    )
    found, called = result.validation, result.validation.predictions[0].predicted
    assert found.specificity >= 0.98
    assert result.balanced_accuracy == pytest.approx((found.sensitivity + found.specificity) / 2)
    assert found.scores.confusion == metrics.confusion_matrix(y, called).tolist()
    assert found.baselines["f"].recall["well"].value >= 0.98


@pytest.mark.parametrize("scale", ["same", "one offset", "each its own"])
def test_a_baseline_with_the_panels_features_scores_as_the_panel(cohort, rng, scale):
    X, y = cohort(width=30)
    other, truth = cohort(width=30, seed=1)
    other = {"same": other, "one offset": 9 * other, "each its own": other * rng.uniform(8, 16, 30)}[scale]
    result = kofn.evaluate(
        X, y, k=2, include=["g0", "g3"], sweep=[], baselines="mrmr", external=(other, truth)
    )
    for validation in result.cross_validation, result.external:
        assert validation.baselines["mrmr"].metrics == validation.scores.metrics


@pytest.mark.parametrize("selector", [SelectKBest(k=4), SelectFpr(alpha=1e-4)])
def test_any_scikit_learn_selector_can_choose(cohort, tmp_path, selector):
    X, y = cohort()
    result = kofn.evaluate(X, y, selector=selector, baselines="random")
    assert result.panel.features == X.columns[clone(selector).fit(X, y).get_support()].tolist()
    assert (result.verdict.outcome, hasattr(selector, "scores_")) == ("predicts", False)
    result.panel.save(tmp_path / "p.json")
    kofn.write_report(result, tmp_path / "r.html")
    assert f"chosen by {type(selector).__name__}" in (tmp_path / "r.html").read_text()
    with pytest.raises(kofn.InputError, match="decides the panel's size"):
        kofn.evaluate(X, y, selector=selector, k=3)


def test_the_predictor_and_its_formula_use_an_interaction(tmp_path):
    new, truth = xor(1000, 1)
    result = kofn.evaluate(*xor(400, 0), k=4, **QUICK)
    result.panel.save(tmp_path / "p.json")
    panel = kofn.load_panel(tmp_path / "p.json")
    assert min(result.balanced_accuracy, kofn.validate(panel, new, truth).balanced_accuracy) > 0.88
    kofn.write_formula(panel, tmp_path / "f.xlsx")
    for _, sample in new[:6].iterrows():
        engine = ironcalc.load_from_xlsx(str(tmp_path / "f.xlsx"), "en", "UTC")
        for row, name in enumerate(panel.features, 2):
            engine.update_cell_with_number(0, row, 2, sample[name])
        engine.evaluate()
        expected = panel.predict(sample).probabilities["case"].iloc[0]
        assert engine.get_cell_value(0, 3, 5) == pytest.approx(expected, abs=1e-5)


def test_an_interaction_may_be_a_product_or_hold_a_category(rng):
    X = pd.DataFrame(rng.normal(size=(600, 6))).add_prefix("g")
    assert kofn.evaluate(X, X.g0 * X.g1, k=2, **QUICK).r2 > 0.9
    X["smoker"] = pd.Categorical(rng.choice(["no", "yes"], 600))
    assert kofn.evaluate(X, (X.g0 > 0) ^ (X.smoker == "yes"), k=2, **QUICK).balanced_accuracy > 0.93


def test_validate_gives_scikit_learns_figures(cli, cohort, saved, tmp_path):
    kofn.fit_panel(*cohort(effect=0.8), k=4, positive="ill").save(tmp_path / "p.json")
    X, y = cohort(300, effect=0.8, seed=1)
    scored = kofn.load_panel(tmp_path / "p.json").predict(X)
    is_ill, risk, called = y == "ill", scored.probabilities["ill"], scored.predicted == "ill"
    fitted = LogisticRegression(C=1e9, tol=1e-10).fit(np.log(risk / (1 - risk)).to_frame(), is_ill)
    outputs = "--report", tmp_path / "r.html", "--predictions", tmp_path / "rows.csv"
    found = cli(
        "validate", tmp_path / "p.json", saved("new.csv", X, y), "--target", "label", *outputs, "--json"
    ).json
    assert [found[name] for name in FIGURES] == pytest.approx(
        [
            metrics.roc_auc_score(is_ill, risk),
            metrics.balanced_accuracy_score(is_ill, called),
            metrics.recall_score(is_ill, called),
            metrics.recall_score(~is_ill, ~called),
            fitted.coef_[0, 0],
            metrics.brier_score_loss(is_ill, risk),
        ],
        abs=1e-4,
    )
    assert pd.read_csv(tmp_path / "rows.csv").predicted.tolist() == scored.predicted.tolist()
    assert f"{found['auc']:.3f}" in (tmp_path / "r.html").read_text()


def test_validating_on_the_training_table_says_so(cohort):
    panel = kofn.fit_panel(*cohort(), k=2)
    assert "own training samples" in kofn.validate(panel, *cohort()).verdict.words
    assert "own training samples" not in kofn.validate(panel, *cohort(seed=1)).verdict.words


def test_a_sample_that_predict_withholds_is_in_no_figure(cohort):
    panel, (X, y) = kofn.fit_panel(*cohort(), k=6), cohort(40, seed=1)
    X.iloc[0] *= 100
    found = kofn.validate(panel, X, y)
    assert (found.truth.index.tolist(), found.left_out.predicted.tolist()) == (X.index[1:].tolist(), [None])


@pytest.mark.parametrize("references", [0, 2])
def test_refit_keeps_the_features_and_the_aim_on_a_labs_ct_values(cli, cohort, saved, tmp_path, references):
    def on_qpcr(n, seed):
        X, y = cohort(n, seed=seed, effect=1, width=20)
        return (36 - X)[panel.columns].rename(columns=str.upper), y.str.upper()

    panel = kofn.fit_panel(
        *cohort(effect=1, width=20), k=4, references=references, positive="ill", sensitivity=0.9
    )
    panel.save(tmp_path / "p.json")
    lab = saved("lab.csv", *on_qpcr(300, 1))
    ran = cli("refit", tmp_path / "p.json", lab, "--measurement", "ct", "--save", tmp_path / "new.json")
    assert ran.code == 0, ran.err
    refitted = kofn.load_panel(tmp_path / "new.json")
    assert (set(refitted.features), set(refitted.references)) == (set(panel.features), set(panel.references))
    found = kofn.validate(refitted, *on_qpcr(2000, 2))
    assert (found.sensitivity, found.auc > 0.8) == (pytest.approx(0.9, abs=0.05), True)
    assert "--save" in cli("refit", tmp_path / "p.json", lab).err


def test_refit_is_a_test_for_the_same_class_where_the_lab_has_another_mix(cohort):
    def mostly(label, seed):
        X, y = cohort(200, ("a", "b"), seed=seed, effect=1)
        kept = (y == label) | (np.arange(len(y)) < 80)
        return X[kept], y[kept]

    panel = kofn.fit_panel(*mostly("a", 0), k=3)
    refitted = kofn.refit(panel, *mostly("b", 1))
    assert [kofn.validate(each, *mostly("a", 2)).diagnostics.positive for each in (panel, refitted)] == [
        "b",
        "b",
    ]


def test_the_intervals_of_a_test_count_unnamed_repeats_once(cohort, rng):
    panel = kofn.fit_panel(*cohort(effect=0.7, width=200), k=3)
    X, y = cohort(40, seed=1, effect=0.7, width=200)
    patients = np.arange(40).repeat(5)
    repeats = X.iloc[patients].reset_index(drop=True) + rng.normal(0, 0.3, (200, 200))
    labels = y.iloc[patients].reset_index(drop=True)
    found, told = (kofn.validate(panel, repeats, labels, groups=groups) for groups in (None, patients))
    assert found.scores.metrics["auc"] == told.scores.metrics["auc"]
    assert "40 patients" in " ".join(found.notes)
    assert "patients" not in " ".join(kofn.validate(panel, X, y).notes)


def test_refit_keeps_an_interaction_and_the_covariates(rng):
    (X, y), (lab, labels) = xor(400, 0), xor(400, 1)
    clinic = pd.DataFrame({"age": rng.normal(60, 9, 400), "sex": rng.choice(["F", "M"], 400)})
    panel = kofn.refit(kofn.fit_panel(X, y, k=2, adjust=clinic), (50 * lab).join(clinic), labels)
    assert panel.covariates == ["age", "sex"]
    assert kofn.validate(panel, 50 * X, y, adjust=clinic).balanced_accuracy > 0.9


def test_a_class_of_one_cohort_only_and_the_order_of_equal_cohorts(cohort):
    tables = {name: cohort(60, seed=seed) for seed, name in enumerate("abc")}
    tables["c"] = cohort(60, ("ill", "well", "other"), seed=2)
    frames = {name: X.join(y) for name, (X, y) in tables.items()}
    orders = [frames, dict(reversed(frames.items()))]
    results = [kofn.evaluate(kofn.load_dataset(each, target="label"), k=3, **QUICK) for each in orders]
    assert results[0].panel.features == results[1].panel.features
    assert results[0].auc == pytest.approx(results[1].auc, abs=1e-6)
    assert results[0].auc > 0.8


def cohort_pairs():
    """A few; benchmarks/evaluation.py runs every ordered pair."""
    yield "crc_gut", "zeller_fr", "wirbel_de"
    yield "breast_er", "hu_gse1992", "sorlie_gse4335"
    yield "tuberculosis_qpcr", "berry_gse19439", "maertzdorf_qpcr_gse74092"
    yield from (("lupus", *pair) for pair in itertools.permutations(["blood_gpl570", "blood_gpl6244"]))


@needs_data
@pytest.mark.parametrize(("study", "first", "second"), list(cohort_pairs()))
def test_four_ways_agree_on_real_cohorts(cli, tmp_path, study, first, second):
    first, second = (DATA / "cohorts" / study / f"{name}.csv.gz" for name in (first, second))
    saved, rows = tmp_path / "p.json", tmp_path / "rows.csv"
    quick = "--target", "label", "--baselines", "none", "--sweep", "none", "--json"
    evaluated = cli("evaluate", first, "--external", second, *quick, "--save", saved, "--predictions", rows)
    model = kofn.PanelModel().fit(kofn.load_dataset(first, target="label"))
    X = pd.read_csv(second, index_col=0).drop(columns="label")
    if evaluated.code:
        model.panel_.save(saved)
        with pytest.raises(kofn.InputError, match="may be qPCR's Ct"):
            model.predict(X, calibrate=X)
        others = [cli(command, saved, second, "--calibrate", second) for command in ("validate", "predict")]
        assert all("may be qPCR's Ct" in ran.err for ran in (evaluated, *others))
        return
    validated = cli("validate", saved, second, "--target", "label", "--calibrate", second, "--json").json
    assert [validated[name] for name in FIGURES] == [evaluated.json[name] for name in FIGURES]
    predicted = cli("predict", saved, second, "--calibrate", second, "--json").json["predictions"]
    calls = pd.read_csv(rows).predicted.tolist()
    assert calls == [row["predicted"] for row in predicted] == model.predict(X, calibrate=X).tolist()
    assert json.loads(saved.read_text())["classifier"] == model.panel_.predictor.model_dump(mode="json")


def test_scikit_learn_reads_the_probabilities_of_levels_in_the_right_order(rng):
    X = pd.DataFrame(rng.normal(size=(150, 3))).add_prefix("g")
    levels = pd.qcut(X.g0 + 0.3 * rng.normal(size=150), 3, labels=["low", "middle", "high"])
    dataset = kofn.load_dataset(X.assign(grade=levels), target="grade", order=["low", "middle", "high"])
    model = kofn.PanelModel(k=1, draft=True, check=False).fit(dataset)
    assert model.panel_.classes == ["low", "middle", "high"]
    assert model.classes_.tolist() == ["high", "low", "middle"]
    assert metrics.get_scorer("roc_auc_ovr")(model, X, levels) > 0.9
    with pytest.raises(kofn.InputError, match="Only classes"):
        kofn.PanelModel(k=1, draft=True).fit(X, X.g0).predict_proba(X)


class WithOwnOption(kofn.PanelModel):
    def __init__(self, k=2, extra=1, **options):
        super().__init__(k, **options)
        self.extra = extra


def test_a_subclass_that_passes_options_on_keeps_them_all(rng):
    X = pd.DataFrame(rng.normal(size=(60, 5))).add_prefix("g")
    model = WithOwnOption(extra=2).with_params(draft=True)
    assert (model.extra, model.with_params().draft) == (2, True)
    assert "g0" in model.with_params(draft=False).fit(X, X.g0 > 0).panel_.features


@pytest.mark.parametrize("names", [["a", "a", "b"], [0, "a", 2], ["a", np.nan, "b"]])
def test_a_dataset_made_by_hand_needs_plain_names(rng, names):
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=names)
    facts = pd.DataFrame({"modality": "data"}, X.columns)
    dataset = kofn.Dataset(X, X.iloc[:, 0] + rng.normal(size=60) > 0, pd.DataFrame(index=X.index), facts)
    with pytest.raises(kofn.InputError, match="distinct names"):
        kofn.fit_panel(dataset, k=1)
