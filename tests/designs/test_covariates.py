import json
from pathlib import Path

import ironcalc
import numpy as np
import openpyxl
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import kofn
from kofn.report.formula import write_formula

KINDS = ["classes", "continuous", "survival"]
QUICK = {"sweep": [], "baselines": "none"}


@pytest.fixture
def study(genes, outcome):
    def make(kind="classes", n=240, seed=0, effect=1.0):
        """g0 and g1 add to age and stage, g2 and g3 echo age, and the sheet has gaps."""
        X, generator = genes(n, seed), np.random.default_rng([seed, 1])
        age, stage = generator.normal(size=n), generator.choice(["I", "II", "III"], n)
        X[["g2", "g3"]] = 0.3 * X[["g2", "g3"]] + age[:, None]
        risk = 1.5 * age + (stage == "III") + effect * (X.g0 + X.g1).to_numpy()
        sheet = pd.DataFrame({"age": (60 + 10 * age).round(), "stage": stage}, X.index)
        sheet.iloc[3, 0], sheet.iloc[5, 1] = np.nan, None
        return X.round(4), sheet.assign(**outcome(kind, risk, seed))

    return make


def loaded(X, sheet, adjust=("age", "stage"), **options):
    event = "event" if "event" in sheet else None
    return kofn.load_dataset(X, labels=sheet, target="y", event=event, adjust=adjust, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_features_are_chosen_for_what_they_add(study, kind):
    result = kofn.evaluate(loaded(*study(kind)), k=2, sweep=[], baselines="random,all-features")
    assert sorted(result.panel.features) == ["g0", "g1"]
    assert result.panel.covariates == ["age", "stage"]
    assert result.verdict.outcome == "predicts"
    for metric, added in result.added_value.items():
        assert added.with_panel == result.validation.scores.metrics[metric]
        assert added.difference.value == pytest.approx(added.with_panel.value - added.alone.value)
        assert added.difference.low > 0
        # Baselines hold the covariates too, however many features they have.
        for baseline in result.validation.baselines.values():
            assert baseline.metrics[metric].value > added.alone.value - 0.03


@pytest.mark.parametrize("kind", KINDS)
def test_a_panel_that_only_echoes_the_covariates_is_not_shown_to_add(study, kind):
    result = kofn.evaluate(loaded(*study(kind, effect=0)), k=2, include=["g2", "g3"], **QUICK)
    assert result.verdict.outcome == "covariates"
    assert result.verdict.words.startswith("This panel is not shown to add to 'age', 'stage'")


def test_the_covariates_alone_score_as_least_squares_does(study):
    X, sheet = (part.iloc[10:] for part in study("continuous"))
    result = kofn.evaluate(X, sheet.y, adjust=sheet[["age", "stage"]].iloc[::-1], k=2, **QUICK)
    design, predicted = pd.get_dummies(sheet[["age", "stage"]]), np.empty(len(X))
    for fold in range(5):
        held = result.folds[0] == fold
        predicted[held] = LinearRegression().fit(design[~held], sheet.y[~held]).predict(design[held])
    assert result.added_value["r2"].alone.value == pytest.approx(r2_score(sheet.y, predicted), abs=0.002)


@pytest.mark.parametrize("n_cohorts", [1, 2])
def test_hazard_ratios_are_adjusted_as_lifelines_adjusts_them(study, n_cohorts):
    X, sheet = (part.iloc[10:] for part in study("survival"))
    cohorts = (sheet.age > 60).astype(int) % n_cohorts
    sheet = sheet.assign(y=sheet.y * (1 + cohorts))
    panel = kofn.fit_panel(loaded(X, sheet), cohorts=cohorts, k=2)
    usual = sheet.stage.mode()[0]
    numbers = panel.training.values.assign(age=sheet.age)
    frame = (numbers / numbers.std(ddof=0)).join(pd.get_dummies(sheet.stage).drop(columns=usual))
    with_cohorts = frame.join(sheet[["y", "event"]]).assign(cohort=cohorts)
    fitted = CoxPHFitter().fit(with_cohorts, "y", "event", strata="cohort")
    expected = fitted.hazard_ratios_[frame.columns]
    found = {
        each.step.split()[0] if each.feature == "stage" else each.feature: each.together.value
        for each in panel.stored.classifier.hazard_ratios
    }
    assert found == pytest.approx(expected.to_dict(), rel=1e-3)


def test_a_batch_that_decides_the_label_is_no_success(cli, genes, rng):
    X, batch = genes(160), np.arange(160) % 4
    X += 2 * rng.normal(size=(4, 30))[batch]
    X.assign(run=batch + 1, dx=rng.random(160) < np.where(batch % 2, 0.9, 0.1)).to_csv("t.csv")
    for command in ["select"], ["evaluate", "--baselines", "none", "--sweep", "none"]:
        found = cli(*command, "t.csv", "--target", "dx", "--adjust", "run", "-k", 3, "--json").json
        assert (found["verdict"]["outcome"], found["covariates"]) == ("covariates", ["run"])
        assert found["added_value"]["auc"]["alone"]["value"] > 0.8
        assert found["n_features"] == 30


def test_folds_share_out_each_category_and_class(study):
    X, sheet = (part.iloc[10:] for part in study())
    folds = kofn.evaluate(loaded(X, sheet), k=1, **QUICK).folds[0]
    assert np.ptp(pd.crosstab([sheet.y, sheet.stage], folds).to_numpy(), axis=1).max() == 1


def test_shuffled_labels_keep_their_covariates(study):
    result = kofn.evaluate(loaded(*study(effect=0)), k=1, permutations=2, folds=2, **QUICK)
    assert min(result.null.scores) > 0.62


def test_an_objective_without_covariates_gets_them_regressed_out(study, rng):
    X, sheet = study()
    # Regression alone would turn each of these into a copy of age.
    X[[f"mutation{place}" for place in range(5)]] = (rng.random((len(X), 5)) < 0.1).astype(float)
    assert sorted(kofn.SelectKofN(2, objective="mrmr").fit(loaded(X, sheet)).selection_.names) == ["g0", "g1"]


@pytest.mark.parametrize(
    ("kind", "classifier"), [*((kind, "logistic") for kind in KINDS), ("classes", "svc")]
)
def test_a_saved_panel_and_its_formula_use_the_covariates(study, kind, classifier):
    fitted = kofn.fit_panel(loaded(*study(kind, 80)), k=2, classifier=classifier)
    fitted.save("p.json")
    panel, (X, sheet) = kofn.load_panel("p.json"), study(kind, 8, seed=1)
    new = X.join(sheet[["age", "stage"]]).iloc[[0, 3, 5]]
    found = panel.predict(new)
    assert found.predicted.equals(fitted.predict(X.loc[new.index], adjust=sheet).predicted)
    assert [remark.split("; ")[-1] for remark in found.remarks[1:]] == ["age missing", "stage missing"]
    expected = found.probabilities.iloc[:, 0] if panel.classes else found.predicted
    write_formula(panel, "f.xlsx")
    names = [cell.value for cell in openpyxl.load_workbook("f.xlsx")["sample"]["A"][1:] if cell.value]
    for sample, value in expected.items():
        engine = ironcalc.load_from_xlsx("f.xlsx", "en", "UTC")
        for row, cell in enumerate(new.loc[sample, names], 2):
            if pd.notna(cell):
                put = (
                    engine.update_cell_with_text if isinstance(cell, str) else engine.update_cell_with_number
                )
                put(0, row, 2, cell)
        engine.evaluate()
        assert engine.get_cell_value(0, 3 if panel.classes else 2, 5) == pytest.approx(value, abs=1e-5)


def test_predict_needs_the_covariates_and_never_aligns_them(cli, study):
    panel = kofn.fit_panel(loaded(*study("continuous")), k=2)
    panel.save("p.json")
    X, sheet = (part.iloc[10:] for part in study("continuous", 70, seed=1))
    (3 * X + 50).to_csv("new.csv")
    assert "lack 'age', 'stage', which the panel adjusts for" in cli("predict", "p.json", "new.csv").err
    means = []
    for years in (0, 20):
        sheet.assign(age=sheet.age + years)[::-1].rename(columns=str.upper).to_csv("clinic.csv")
        found = cli("predict", "p.json", "new.csv", "clinic.csv", "--calibrate", "new.csv", "--json").json
        means.append(np.mean([each["predicted"] for each in found["predictions"]]))
    assert means[1] - means[0] == pytest.approx(20 * 0.15, abs=0.4)
    in_days = panel.predict(X, adjust=sheet.assign(age=365 * sheet.age))
    assert in_days.predicted.isna().all()
    assert "age far beyond the known range" in in_days.remarks.iloc[0]
    with pytest.raises(kofn.InputError, match=r"'IV' for 'stage', where the panel knows 'I', 'II', 'III'"):
        panel.predict(X, adjust=sheet.assign(stage="IV"))


def test_an_external_cohort_and_the_report_show_the_added_value(cli, study):
    for name, seed in ("a", 0), ("b", 1):
        X, sheet = study(seed=seed)
        (X * (1 + seed) + 9 * seed).join(sheet).to_csv(f"{name}.csv")
    found = cli(
        *[
            "evaluate",
            "a.csv",
            "--target",
            "y",
            "--adjust",
            "age",
            "--adjust",
            "stage",
            "--external",
            "b.csv",
        ],
        *[
            "-k",
            2,
            "--baselines",
            "none",
            "--sweep",
            "none",
            "--json",
            "--report",
            "r.html",
            "--save",
            "p.json",
        ],
    ).json
    assert (
        found["added_value"] == found["external"]["added_value"] != found["cross_validation"]["added_value"]
    )
    assert found["added_value"]["auc"]["difference"]["low"] > 0
    assert json.loads(Path("p.json").read_text())["covariates"]["features"] == ["age", "stage"]
    assert Path("r.html").read_text().count("What the panel adds to the covariates") == 2


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["61,5", "70", "NA", "55,25"], {}, [61.5, 70, np.nan, 55.25]),
        (["0", "1", "", "1"], {}, [0, 1, np.nan, 1]),
        (["1", "2", "3", "[Not Available]"], {}, ["1", "2", "3", np.nan]),
        (["1", "2", "3", "3"], {"adjust": ["x=number"]}, [1, 2, 3, 3]),
        (["0.5", "1.5", "0.5", "1.5"], {"categorical": ["x"]}, ["0.5", "1.5", "0.5", "1.5"]),
        (["M", "F", "F", "n/a"], {}, ["M", "F", "F", np.nan]),
    ],
)
def test_a_covariate_is_read_as_typed_and_is_no_feature(genes, cells, options, expected):
    genes(12, width=3).assign(x=cells * 3, y=list("ab") * 6).to_csv("t.csv", sep="\t")
    dataset = kofn.load_dataset("t.csv", target="y", **{"adjust": ["x"]} | options)
    assert dataset.covariates.x[:4].tolist() == pytest.approx(expected, nan_ok=True)
    assert dataset.X.columns.tolist() == ["g0", "g1", "g2"]


@pytest.mark.parametrize(
    ("cells", "adjust", "message"),
    [
        ([*range(50, 73), ">89"], "x", "'x' is a number, but is '>89' for the sample 'S0x23'"),
        ([f"P{row}" for row in range(24)], "x", "24 categories among 24 samples"),
        (["Male", "male", "female"] * 8, "x", "differ only in letter case"),
        ([""] * 24, "x", "empty for every sample"),
        (range(24), "y", "'y' is the outcome"),
        (range(24), "weight", "no column 'weight'"),
    ],
)
def test_a_bad_covariate_is_refused(genes, cells, adjust, message):
    genes(24, width=3).assign(x=cells, y=list("ab") * 12).to_csv("t.csv")
    with pytest.raises(kofn.InputError, match=message):
        kofn.load_dataset("t.csv", target="y", adjust=adjust)


def test_columns_of_a_frame_can_be_named(study):
    X, sheet = study()
    panel = kofn.fit_panel(X.join(sheet[["age", "stage"]]), sheet.y, adjust=["age", "stage"], k=2)
    assert (sorted(panel.features), panel.stored.input.n_features) == (["g0", "g1"], 30)


def test_a_second_cohort_may_have_its_labels_and_covariates_in_a_file_each(cli, study, tmp_path):
    (X, sheet), (second, its_sheet) = study(n=80), study(n=60, seed=1)
    frames = {"first": X.join(sheet[["age", "y"]]), "second": second}
    frames |= {"labels": its_sheet[["y"]], "ages": its_sheet[["age"]]}
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index_label="sample")
    first, *others = (tmp_path / f"{name}.csv" for name in frames)
    external = ["--external", others[0], "--external-labels", others[1], "--external-labels", others[2]]
    quick = ["-k", 2, "--baselines", "none", "--sweep", "none"]
    ran = cli("evaluate", first, "--target", "y", "--adjust", "age", *external, *quick)
    assert "adds to 'age': in the external cohort" in ran.out
