from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import kofn
from kofn.report.study import Study
from kofn.report.text import as_data

QUICK = {"k": 2, "sweep": [], "baselines": "none"}


@pytest.fixture(scope="module")
def study(cohort):
    X, y = cohort(n=150, classes=("=case", "control"), effect=0.8, shares=[0.3, 0.7])
    rng = np.random.default_rng(0)
    X = X.rename(columns={"g0": "-2+3"})
    X.iloc[:6, 0] = np.nan
    sheet = y.to_frame().assign(age=rng.normal(60, 9, 150).round(1) + 5 * (y == "=case"))
    return X, sheet.assign(sex=rng.choice(["f", "m"], 150), surname=[f"name{i}" for i in range(150)])


@pytest.fixture(scope="module")
def exported(study, tmp_path_factory):
    X, sheet = study
    dataset = kofn.load_dataset(X, labels=sheet, target="label", adjust=["age"])
    result = kofn.evaluate(dataset, include=["-2+3"], **QUICK)
    folder = tmp_path_factory.mktemp("paper")
    kofn.export_report(result, folder)
    return result, folder


def test_every_figure_is_saved_and_names_stay_text(exported):
    _, folder = exported
    figures = sorted(folder.glob("figure-*.svg"))
    assert len(figures) >= 6
    for figure in figures:
        assert ElementTree.parse(figure).getroot().tag.endswith("svg")
        assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert f"{figure.stem}: " in (folder / "captions.txt").read_text("utf-8")
    assert "'-2+3 (included)" in pd.read_csv(folder / "table-the-panel.csv")["marker"].tolist()
    for table in folder.glob("table-*.csv"):
        cells = pd.read_csv(table, header=None, dtype=str).stack().dropna()
        words = cells[pd.to_numeric(cells, errors="coerce").isna()]
        assert not words.str.contains(r"^[-=+@]|name\d").any()


def test_the_table_of_the_cohort_has_each_outcomes_own_figures(exported, study):
    _, sheet = study
    table = pd.read_csv(exported[1] / "table-the-samples-the-cohort-by-outcome.csv", index_col=0)
    controls = sheet[sheet.label == "control"]
    shown = table.loc["age", ["control", "control, from", "control, to"]].astype(float)
    assert shown.tolist() == pytest.approx(controls.age.quantile([0.5, 0.25, 0.75]).tolist(), abs=0.06)
    women = controls.sex == "f"
    assert table.loc["sex: f", "control"] == f"{women.sum()} ({women.mean():.1%})"
    assert table.loc["'-2+3", "missing"] == "6 (4.0%)"


def test_the_coefficients_give_the_panels_score(exported, study):
    (result, folder), (X, sheet) = exported, study
    table = pd.read_csv(folder / "table-the-model-coefficients.csv", index_col=0)["coefficient"]
    table = table.rename(lambda term: term.lstrip("'"))
    values = X.assign(age=sheet.age, intercept=1).dropna()
    assert (values[table.index] @ table).to_numpy() == pytest.approx(
        result.panel.predict(values).margins[:, 0], abs=1e-3
    )


def test_the_methods_cite_what_the_run_used_and_no_more(exported):
    paragraph, *references = (exported[1] / "methods.txt").read_text("utf-8").split("\n\n")
    assert f"kofn {kofn.__version__} with the seed 0" in paragraph
    assert f"NumPy {np.__version__}" in paragraph
    authors = {reference.split()[0] for reference in references}
    assert {"Firth", "Vickers"} <= authors
    assert not {"Cox", "DerSimonian", "Love"} & authors
    assert all(author in paragraph for author in authors)


def decision_curve(result):
    curve = as_data(Study.of(result).sections(for_page=False))["cross_validation"]["decision_curve"]
    return pd.DataFrame(curve["net_benefit"], curve["thresholds"])


def test_net_benefit_counts_true_positives_less_weighted_false_ones(exported):
    validation = exported[0].validation
    risks = validation.predictions[0].probabilities.assign(y=validation.truth)
    named = kofn.evaluate(exported[0].panel.training.dataset, positive="=case", include=["-2+3"], **QUICK)
    curve = decision_curve(named)
    for threshold, row in curve.iterrows():
        gains = np.where(risks.y == "=case", 1, -threshold / (1 - threshold))
        assert row["the panel"] == pytest.approx(np.mean(gains * (risks["=case"] >= threshold)))
        assert row["treat everyone"] == pytest.approx(gains.mean())
    assert curve.loc[0.01, "covariates alone"] == pytest.approx(curve.loc[0.01, "treat everyone"], abs=0.002)
    assert curve.loc[0.3, "the panel"] > curve.loc[0.3, "covariates alone"] > curve.loc[0.3, "treat everyone"]


def test_net_benefit_allows_for_censoring(rng):
    X = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("g")
    times, ends = rng.exponential(4 * np.exp(-X.g0)), rng.uniform(1, 9, 200)
    outcome = pd.DataFrame({"time": np.minimum(times, ends), "event": times < ends})
    result = kofn.evaluate(X, outcome, adjust=["g3"], **QUICK)
    survival = result.validation.predictions[0].survival
    horizon = survival.columns[survival.shape[1] // 2]
    treated = outcome[(1 - survival[horizon] >= 0.3).to_numpy()]
    spared = KaplanMeierFitter().fit(treated.time, treated.event).predict(horizon)
    expected = len(treated) / 200 * (1 - spared - spared * 0.3 / 0.7)
    assert decision_curve(result).loc[0.3, "the panel"] == pytest.approx(expected)


def test_the_flow_of_samples_adds_up_with_each_lost_once(cli, cohort, saved):
    X, y = cohort(n=80)
    files = saved("rna.csv", X.iloc[:75, :6]), saved("dna.csv", X.iloc[:, 6:])
    sheet = saved("sheet.csv", y.mask(y.index.isin(y.index[10:13]))[4:])
    flow = cli("select", *files, "--labels", sheet, "--target", "label", "-k", 2, "--json").json["flow"]
    assert (flow["listed"], flow["analysed"]) == (80, 68)
    assert flow["left_out"] == {
        "of rna.csv, not in sheet.csv": 4,
        "of sheet.csv, not in rna.csv": 5,
        "with no label": 3,
    }


def test_an_export_never_writes_over_an_input(cli, cohort, saved, tmp_path):
    table = saved("table-the-panel.csv", *cohort())
    ran = cli("select", table, "--target", "label", "--export", tmp_path)
    assert (ran.code, "might write over" in ran.err) == (2, True)
    assert cli("select", table, "--target", "label", "-k", 1, "--export", tmp_path / "paper").code == 0
    assert (tmp_path / "paper" / "methods.txt").exists()
