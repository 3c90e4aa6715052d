"""Ordered levels, against statsmodels and lifelines."""

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from statsmodels.miscmodels.ordinal_model import OrderedModel

import kofn
from kofn.targets.ordinal.cumulative_logit import CumulativeLogit
from kofn.targets.ordinal.predictor import ProportionalOdds
from kofn.targets.ratios import Coefficients

LEVELS = ["none", "mild", "moderate", "severe"]
QUICK = {"sweep": [], "baselines": "none"}


def study(n=120, seed=0):
    """TREND rises with the level. BUMP marks one middle level, which serves unordered classes better."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(n, 6)), columns=["TREND", "BUMP", *"abcd"])
    levels = np.digitize(1.5 * table.TREND + generator.logistic(size=n), [-1.5, 0, 1.5])
    table["BUMP"] += 2.5 * np.isin(levels, [1, 2])
    return table.assign(grade=np.array(LEVELS)[levels]).add_prefix(f"s{seed}x", axis=0).rename_axis("sample")


def load(table, order=LEVELS):
    return kofn.load_dataset(table, target="grade", order=order)


def test_coefficients_errors_and_probabilities_are_statsmodels():
    data = load(study())
    inputs, target = data.X.to_numpy()[:, :3], data.target()
    expected = OrderedModel(target.values, inputs, distr="logit").fit(method="newton", disp=0)
    found = Coefficients(inputs, target.likelihood)
    assert found.coefficients == pytest.approx(expected.params[:3], abs=1e-5)
    assert found.errors == pytest.approx(expected.bse[:3], rel=1e-3)
    assert -target.likelihood.loss(inputs @ found.coefficients) == pytest.approx(expected.llf)
    model = ProportionalOdds.fit("logistic", 1e4 * inputs, target)  # Inputs this large feel no penalty.
    stated = model.predictions(model.margins(1e4 * inputs), data.X.index)
    assert stated.probabilities.to_numpy() == pytest.approx(expected.predict(inputs), abs=1e-3)
    assert stated.at_least["moderate"].to_numpy() == pytest.approx(
        expected.predict(inputs)[:, 2:].sum(1), abs=1e-3
    )
    medians = (expected.predict(inputs).cumsum(axis=1) < 0.5).sum(axis=1)
    assert stated.predicted.tolist() == [LEVELS[place] for place in medians]


def test_scores_that_separate_the_levels_give_thresholds_between_them():
    levels = np.arange(30) // 10
    likelihood = CumulativeLogit(levels)
    thresholds = likelihood.thresholds(500.0 * levels)
    assert 0 < thresholds[0] < 500 < thresholds[1] < 1000
    assert np.isinf(Coefficients(levels[:, None] - 1.0, likelihood).errors[0])


def test_the_trend_is_chosen_and_c_is_lifelines():
    data = load(study())
    result = kofn.evaluate(data, k=1, **QUICK)
    assert result.panel.features == ["TREND"]
    assert result.panel.classes == LEVELS
    scores = result.validation.predictions[0].score
    assert result.c_index == pytest.approx(concordance_index(data.y.map(LEVELS.index), scores))


def test_the_reverse_order_mirrors_the_scores_and_numbers_bring_their_own():
    table = study()
    X = table.drop(columns="grade")
    scores = kofn.fit_panel(load(table), k=1).predict(X).score
    assert kofn.fit_panel(load(table, LEVELS[::-1]), k=1).predict(X).score.tolist() == pytest.approx(
        list(-scores)
    )
    categories = table.grade.astype(pd.CategoricalDtype(LEVELS, ordered=True))
    for y in table.grade.map(LEVELS.index), categories:
        own = kofn.fit_panel(X, y, k=1, target_type="ordinal")
        assert own.predict(X).score.tolist() == pytest.approx(list(scores))
    assert kofn.evaluate(X, categories, k=1, **QUICK).balanced_accuracy > 0.25


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (LEVELS, "None, MILD, moderate,severe,fatal"),
        (["1.0", "2.0", "3.0", "10.0"], "1,2,3,10"),
        (["-", "+", "++", "+++"], "-,+,++,+++"),
        (["a, b", "c", "d", "e"], '"a, b",c,d,e'),
        ([4, 3, 2, 1], [4, 3, 2, 1]),
    ],
)
def test_an_order_is_read_as_users_type_it(tmp_path, cells, order):
    table = study()
    table.replace(dict(zip(LEVELS, map(str, cells), strict=True))).to_csv(tmp_path / "study.csv")
    target = load(tmp_path / "study.csv", order).target()
    assert target.values.tolist() == table.grade.map(LEVELS.index).tolist()


def test_a_level_that_is_left_out_or_listed_twice_is_refused():
    with pytest.raises(kofn.InputError, match="holds 'severe', and order= lists only"):
        load(study(), "none,mild,moderate,sever")
    with pytest.raises(kofn.InputError, match="each level once"):
        load(study(), [*LEVELS, "mild"])
    with pytest.raises(kofn.InputError, match="from low to high with order="):
        kofn.fit_panel(study().iloc[:, :6], study().grade, k=1, target_type="ordinal")


@pytest.mark.parametrize("changes", [{"mild": "none", "moderate": "severe"}, {}])
def test_two_levels_and_a_level_of_one_sample_are_evaluated(changes):
    table = study().replace(changes)
    if not changes:
        table = table.drop(table.index[table.grade == "mild"][1:])
    result = kofn.evaluate(load(table), k=2, **QUICK)
    assert result.c_index > 0.7
    assert kofn.validate(result.panel, table.iloc[:, :6], table.grade).c_index > 0.7


def test_a_saved_panel_predicts_validates_and_refits(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study().to_csv("first.csv")
    study(300, seed=1).to_csv("second.csv")
    options = (
        f"--target grade --order {','.join(LEVELS)} -k 1 --adjust a --sweep none --baselines lasso-ordinal"
    )
    assert (
        cli("evaluate", "first.csv", *options.split(), "--save", "panel.json", "--report", "page.html").code
        == 0
    )
    assert "proportional odds regression" in (tmp_path / "page.html").read_text()
    assert cli("predict", "panel.json", "second.csv", "--output", "out.csv").code == 0
    stated = pd.read_csv("out.csv")
    assert stated["p(>=moderate)"].tolist() == pytest.approx(
        list(stated["p(moderate)"] + stated["p(severe)"])
    )
    validation = cli("validate", "panel.json", "second.csv", "--json").json
    truth = study(300, seed=1).grade.map(LEVELS.index)
    assert validation["c_index"] == pytest.approx(concordance_index(truth, stated.score))
    assert cli("refit", "panel.json", "second.csv", "--save", "new.json").code == 0
    assert kofn.load_panel("new.json").classes == LEVELS
