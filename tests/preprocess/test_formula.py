"""A spreadsheet engine that is no part of kofn works through each formula."""

import re
from pathlib import Path

import ironcalc
import numpy as np
import openpyxl
import pandas as pd
import pytest

import kofn
from kofn.report.formula import formula_lines, write_formula

MEASURES = {
    "as-is": lambda X: X,
    "counts": lambda X: (2**X).round(),
    "abundances": lambda X: (2**X).where(X > 6.5, 0),
    "intensities": lambda X: (2**X).where(X > 6.5).mul(np.linspace(1, 9, len(X)), axis=0),
    "log-intensities": lambda X: X.where(X > 6.5),
    "ct": lambda X: (34 - X).where(X > 6.5, 40),
}


def in_workbook(panel, samples):
    """{result: its value} for each sample."""
    write_formula(panel, "formula.xlsx")
    sheet = openpyxl.load_workbook("formula.xlsx")["sample"]
    names, titles = ([cell.value for cell in sheet[column][1:] if cell.value] for column in "AD")
    results = []
    for _, sample in samples.iterrows():
        engine = ironcalc.load_from_xlsx("formula.xlsx", "en", "UTC")
        for row, value in enumerate(sample[names], 2):
            if isinstance(value, str):
                engine.update_cell_with_text(0, row, 2, value)
            elif pd.notna(value):
                engine.update_cell_with_number(0, row, 2, value)
        engine.evaluate()
        results.append({title: engine.get_cell_value(0, row, 5) for row, title in enumerate(titles, 2)})
    return pd.DataFrame(results, samples.index)


def check(panel, samples, batches=None):
    expected, found = panel.predict(samples, batches=batches), in_workbook(panel, samples)
    if panel.classes:
        np.testing.assert_allclose(found.filter(regex=r"^p\([^>]"), expected.probabilities, atol=1e-5)
        assert found.predicted.tolist() == expected.predicted.tolist()
    else:
        np.testing.assert_allclose(found.predicted, expected.predicted, atol=1e-5)


@pytest.mark.parametrize("references", [0, 2])
@pytest.mark.parametrize("kind", MEASURES)
def test_a_spreadsheet_reproduces_predict_for_each_kind(logs, load, kind, references):
    X, y = logs()
    dataset = load(MEASURES[kind](X), y, measurement=kind)
    panel = kofn.fit_panel(dataset, k=3, include=["g0", "g1", "g2"], references=references)
    new = logs(6, seed=1)[0]
    new.iloc[0, 0] = 6
    new = MEASURES[kind](new)
    new.iloc[1, 1] = np.nan
    check(panel, new)


@pytest.mark.parametrize("classifier", ["logistic", "svc"])
@pytest.mark.parametrize("target", ["three classes", "a number"])
def test_a_spreadsheet_reproduces_each_model_with_batches_and_categories(logs, load, rng, target, classifier):
    X, y = logs(60, 30)
    y = (
        (X.g0 + X.g1).rename("label")
        if target == "a number"
        else y.where(X.g3 < X.g3.quantile(0.7), '=a"{b}')
    )
    X = (2**X).round().rename(columns={"g0": "=1+1"})
    X = X.assign(run=rng.choice(["r1", "r2", "r{3}"], 60), smoker=rng.choice(["no", 'a "bit"'], 60))
    dataset = load(X, y, batch="run", categorical=["smoker"], counts="total")
    panel = kofn.fit_panel(dataset, k=3, include=["=1+1", "g3", "smoker"], classifier=classifier)
    new = X[:5].copy()
    new.iloc[0, -2:] = ["unseen", None]
    check(panel, new, new.run)
    assert {cell.data_type for cell in openpyxl.load_workbook("formula.xlsx")["sample"]["A"]} == {"s"}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_spreadsheet_keeps_the_cut_off_and_the_prevalence(logs, n_classes):
    X, y = logs(width=8)
    y = y if n_classes == 2 else y.where(X.g3 < X.g3.quantile(0.7), "other")
    options = {"folds": 2, "sweep": [], "baselines": "none", "positive": "ill", "prevalence": 0.05}
    panel = kofn.evaluate(X, y, k=3, sensitivity=0.93, **options).panel
    check(panel, X[:25])


def test_a_spreadsheet_reproduces_a_risk_and_its_survival(logs, rng):
    X = logs(width=8)[0]
    follow_up = np.rec.fromarrays(
        [rng.random(80) < 0.8, rng.exponential(np.exp(12 - X.g0))], names="event,time"
    )
    panel = kofn.fit_panel(X, follow_up, k=2, include=["g0", "g1"], objective="reconstruction")
    expected, found = panel.predict(X[:8]), in_workbook(panel, X[:8])
    np.testing.assert_allclose(found.predicted, expected.predicted, atol=1e-5)
    np.testing.assert_allclose(found.filter(like="survival("), expected.survival, atol=1e-5)
    assert found.risk_group.tolist() == expected.risk_group.tolist()


@pytest.mark.parametrize(
    "design", [{"order": "a,b,c"}, {"match": "pair"}, {"event": "state", "competing": [2]}]
)
def test_a_spreadsheet_reproduces_each_design(logs, rng, design):
    X = logs(width=8)[0]
    states, y = np.arange(80) % 3, np.ceil(5 * rng.exponential(np.exp(X.g0.mean() - X.g0)))
    if "event" not in design:
        y = np.array(list("abc"))[y.argsort().argsort() // 27 if "order" in design else np.arange(80) % 2]
    table = X.assign(y=y, state=states, pair=np.arange(80) // 2)
    panel = kofn.fit_panel(kofn.load_dataset(table, target="y", **design), k=2, include=["g0", "g1"])
    check(panel, X[:4])
    expected = panel.predict(X[:4]).details.select_dtypes("number")
    np.testing.assert_allclose(in_workbook(panel, X[:4])[expected.columns], expected, atol=1e-5)


def test_the_printed_lines_are_enough_to_type_in(logs, load):
    X, y = logs()
    X = MEASURES["counts"](X)
    panel = kofn.fit_panel(load(X, y), k=3, references=3)
    lines, engine = formula_lines(panel), ironcalc.create("typed", "en", "UTC")
    rows = {name: f"A{row}" for row, (name, _, _) in enumerate(lines, 1)}
    for row, (_, expression, _) in enumerate(lines, 1):
        typed = re.sub(r"\[(\w+)\]", lambda name: str(X[name[1]].iloc[0]), expression)
        engine.set_user_input(0, row, 1, "=" + re.sub(r"\w+", lambda word: rows.get(word[0], word[0]), typed))
    engine.evaluate()
    expected = panel.predict(X[:1]).probabilities.iloc[0, 0]
    assert engine.get_cell_value(0, list(rows).index("p_1") + 1, 1) == pytest.approx(expected, abs=1e-6)


def test_select_writes_the_workbook(cli, logs):
    X, y = logs(width=8)
    X.join(y).to_csv("t.csv")
    arguments = ["select", "t.csv", "--target", "label", "-k", 2, "--formula"]
    assert "ends in .xlsx" in cli(*arguments, "f.csv").err
    assert "p_2 " in cli(*arguments, "f.xlsx", "--report", "r.html", "--verbose").out
    assert "EXP(score" in Path("r.html").read_text()
    result = cli(*arguments, "f.xlsx", "--references", 1, "--json").json
    features = result["features"] + result["references"]
    assert [cell.value for cell in openpyxl.load_workbook("f.xlsx")["sample"]["A"][1:4]] == features


def test_a_spreadsheet_reproduces_predict_for_thinned_counts(logs, load):
    X, y = logs(width=30, level=5)
    counts = (2**X).mul(np.where(y == "ill", 3, 1), axis=0).round()
    panel = kofn.fit_panel(load(counts, y, measurement="counts"), k=3)
    assert panel.stored.preprocessing.normaliser.libraries[0].per < 1e6
    check(panel, counts[:4])
