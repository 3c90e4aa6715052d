"""Pairs and matched sets, against statsmodels and against definitions computed the slow way."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.discrete.conditional_models import ConditionalLogit

import kofn
from kofn.report.effects import marker_effects
from kofn.targets.baselines import PENALTY_SHARES, lasso_path
from kofn.targets.likelihood import fit_ridge
from kofn.targets.matched.conditional import ConditionalLikelihood
from kofn.targets.ratios import Coefficients

QUICK = {"sweep": [], "baselines": "none"}


def study(n_sets=40, size=2, seed=0, shift=1.5):
    """PAIRED differs within sets, under a large patient effect. PLAIN is weaker, and has no such effect."""
    generator = np.random.default_rng(seed)
    sets, places = np.divmod(np.arange(n_sets * size), size)
    table = pd.DataFrame(generator.normal(size=(len(sets), 6)), columns=["PAIRED", "PLAIN", *"abcd"])
    table["PAIRED"] += shift * (places == 0) + 8 * generator.normal(size=n_sets)[sets]
    table["PLAIN"] += 0.6 * (places == 0)
    table = table.assign(tissue=np.where(places == 0, "tumour", "normal"), pair=[f"p{each}" for each in sets])
    return table.add_prefix(f"s{seed}x", axis=0).rename_axis("sample")


def load(table, **options):
    return kofn.load_dataset(table, target="tissue", **options or {"match": "pair"})


@pytest.mark.filterwarnings("ignore:Dropped")  # The sets with one class.
@pytest.mark.parametrize("sizes", [[2] * 60, [1, 2, 3, 5, 8] * 12, [90, 60, 2, 2]])
def test_coefficients_and_errors_are_statsmodels_for_any_number_of_cases(rng, sizes):
    sets = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    inputs = rng.normal(size=(len(sets), 2)) + rng.normal(size=len(sizes))[sets, None]
    is_case = rng.random(len(sets)) < special.expit(inputs @ [1, -0.5] - 0.5)
    expected = ConditionalLogit(is_case * 1, inputs, groups=sets).fit(method="newton", disp=0)
    likelihood = ConditionalLikelihood(is_case, sets)
    found = Coefficients(inputs, likelihood)
    assert found.coefficients == pytest.approx(expected.params, abs=1e-4)
    assert found.errors == pytest.approx(expected.bse, rel=1e-3)
    assert -likelihood.loss(inputs @ expected.params) == pytest.approx(expected.llf)


def test_extreme_scores_keep_the_likelihood_exact():
    scores, is_case = np.array([300.0, 290, -400, 5, -20]), np.array([False, True, True, False, False])
    subsets = [scores[list(pair)].sum() for pair in itertools.combinations(range(5), 2)]
    loss = ConditionalLikelihood(is_case, np.zeros(5, int)).loss(scores)
    assert loss == pytest.approx(special.logsumexp(subsets) - scores[is_case].sum())


def test_the_conditional_lasso_is_at_its_optimum():
    data = load(study(size=3))
    inputs, target = (data.X / data.X.std()).to_numpy(), data.target()
    oracle = ConditionalLogit(target.values, inputs, groups=target.sets)
    penalty = abs(oracle.score(np.zeros(6))).max() * PENALTY_SHARES[40]
    point = list(lasso_path(inputs, target))[40]
    pull = oracle.score(point)
    assert pull[point != 0] == pytest.approx(penalty * np.sign(point[point != 0]), rel=0.01)
    assert (abs(pull) <= 1.01 * penalty).all()


@pytest.mark.parametrize("options", [{"match": "pair"}, {"group": "pair"}, {"adjust": ["pair"]}])
@pytest.mark.parametrize("size", [2, 3])
def test_a_marker_under_a_patient_effect_is_found_however_the_sets_are_named(options, size):
    table = study(size=size)
    data = load(table, **options)
    assert data.y.tolist() == table.tissue.tolist()
    result = kofn.evaluate(data, k=1, **QUICK)
    assert result.panel.features == ["PAIRED"]
    assert not result.panel.covariates
    assert (pd.Series(result.folds[0]).groupby(table.pair.to_numpy()).nunique() == 1).all()
    stated = result.validation.predictions[0].probabilities["tumour"]
    is_case = table.tissue == "tumour"
    of_cases = stated[is_case].set_axis(table.pair[is_case])[table.pair[~is_case]].to_numpy()
    assert result.auc == pytest.approx(np.mean(of_cases > stated[~is_case]))
    assert result.auc > 0.75


def test_noise_beside_such_a_marker_does_not_outweigh_it():
    assert kofn.evaluate(load(study(60)), k=5, **QUICK).auc > 0.8


def test_arrays_with_groups_are_pairs_too_unless_they_are_called_classes():
    table = study()
    given = {"X": table.iloc[:, :6], "y": table.tissue, "groups": table.pair, "k": 1}
    assert kofn.fit_panel(**given).features == ["PAIRED"]
    assert kofn.fit_panel(**given, target_type="classes").features != ["PAIRED"]


def test_repeated_samples_and_sites_stay_groups(rng):
    table = study()
    for labels in np.resize(["ill", "ill", "well", "well"], 80), rng.choice(["ill", "well"], 80):
        assert load(table.assign(tissue=labels), group="pair").target().kind == "classes"
    assert load(table.assign(pair=np.arange(80) // 10), group="pair").target().kind == "classes"


def test_a_program_for_grouped_classes_still_runs_on_pairs():
    options = {"classifier": "svc", "baselines": "mrmr", "specificity": 0.8, "sweep": [], "permutations": 1}
    result = kofn.evaluate(load(study(), group="pair"), k=2, **options)
    assert 0.4 < result.balanced_accuracy <= 1
    assert result.validation.specificity >= 0.8


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (list("aabb"), {"match": "pair"}, "nothing to compare.*group='pair'"),
        (list("aabb"), {"adjust": ["pair"]}, "too many to adjust for.*match='pair'"),
        (list("abc"), {"adjust": ["pair"]}, "too many to adjust for"),
        (list("abc"), {"match": "pair"}, "compares two classes"),
        (list("ab"), {"match": "pair", "order": "a,b"}, "takes no order"),
    ],
)
def test_what_cannot_be_matched_gets_a_question(labels, options, message):
    with pytest.raises(kofn.InputError, match=message):
        load(study().assign(tissue=np.resize(labels, 80)), **options)


def test_samples_without_a_set_are_named_and_form_none():
    table = study()
    table.iloc[:4, -1] = ["", "NA", "", "NA"]
    data = load(table)
    assert data.target().n_mixed_sets == 38
    assert any("4 samples had no match" in note and "s0x0" in note for note in data.notes)


def test_sets_that_span_groups_join_them_and_each_cohort_numbers_its_own():
    table = study().assign(donor=[f"d{(row + 1) // 2 if row < 5 else row}" for row in range(80)])
    groups = load(table, match="pair", group="donor").groups
    assert groups.iloc[:6].nunique() == 1
    assert groups.nunique() == 38
    both = pd.concat([study().assign(site="x"), study(seed=1).assign(site="y")])
    assert load(both, match="pair", cohort="site").target().n_mixed_sets == 80


def test_odds_ratios_are_within_sets_and_stay_finite_where_a_marker_orders_every_pair():
    table = study()
    panel = kofn.fit_panel(load(table), k=2)
    inputs = table[panel.features] / table[panel.features].std(ddof=0)
    expected = ConditionalLogit((table.tissue == "tumour") * 1, inputs, groups=table.pair).fit(
        method="newton", disp=0
    )
    found = [each.together.value for each in panel.predictor.odds_ratios]
    assert found == pytest.approx(np.exp(expected.params).tolist(), rel=0.01)
    training = kofn.fit_panel(load(study(shift=9)), k=1).training
    (effect,) = marker_effects(training)
    assert effect.direction == "higher in tumour"
    assert effect.difference == pytest.approx(9, abs=0.7)
    assert 1 < effect.low < effect.value < effect.high


def test_the_ridge_fit_ignores_what_the_sets_were_matched_on():
    data = load(study())
    age = data.sets.to_numpy(float)
    weights = fit_ridge(np.column_stack([data.X.PLAIN, age]), data.target().likelihood, 1)
    assert weights[0] > 0
    assert weights[1] == pytest.approx(0, abs=1e-9)


def test_a_saved_panel_predicts_validates_and_refits(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study().to_csv("first.csv")
    study(seed=1).to_csv("second.csv")
    study(seed=1).drop(columns="pair").to_csv("single.csv")
    options = "--target tissue --match pair -k 1 --sweep none --baselines lasso-conditional --no-align"
    outputs = "--external second.csv --save panel.json --report page.html --json"
    external = cli("evaluate", "first.csv", *options.split(), *outputs.split()).json
    assert "conditional logistic regression" in (tmp_path / "page.html").read_text()
    assert cli("validate", "panel.json", "second.csv", "--json").json["auc"] == external["auc"] > 0.75
    assert cli("validate", "panel.json", "single.csv", "--json").json["auc"] < 0.65
    assert len(cli("predict", "panel.json", "single.csv", "--json").json["predictions"]) == 80
    assert cli("refit", "panel.json", "second.csv", "--save", "new.json").code == 0
    assert kofn.load_panel("new.json").predictor.match == "pair"
