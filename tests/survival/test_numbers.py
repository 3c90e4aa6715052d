"""Against lifelines, and against definitions computed the slow way."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index
from scipy import sparse

from kofn.dataset.folds import make_folds
from kofn.matrices.encoding import Encoding
from kofn.targets.baselines import PENALTY_SHARES, lasso_path, univariate_cox
from kofn.targets.kinds import scorer_for
from kofn.targets.likelihood import fit_ridge
from kofn.targets.ratios import effects_of
from kofn.targets.reading import as_target
from kofn.targets.survival.kaplan_meier import at_risk, kaplan_meier
from kofn.targets.survival.predictor import GROUP, RISK, Cox
from kofn.targets.survival.target import Survival


@pytest.fixture
def study(make_study):
    X, y = make_study(width=4)
    return (X - X.mean()) / X.std(), as_target(y, len(y))


def oracle(X, target, penalty=0.0, **options):
    frame = X.assign(time=target.time, event=target.event)
    exact = {"precision": 1e-10, "r_precision": 1e-14}
    return CoxPHFitter(penalizer=penalty / len(X)).fit(frame, "time", "event", fit_options=exact, **options)


def outputs(risk, fits=0):
    return np.column_stack([risk, risk > np.median(risk), np.broadcast_to(fits, len(risk))])


@pytest.mark.parametrize("penalty", [1e-9, 40])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_ridge_coefficients_with_tied_times_are_efrons(study, penalty, form):
    X, target = study
    assert len(target.likelihood.times) < 0.7 * target.event.sum()
    found = fit_ridge(form(X.to_numpy()), target.likelihood, penalty)
    assert found == pytest.approx(oracle(X, target, penalty).params_.to_numpy(), abs=1e-4)


def test_more_features_than_samples_reach_the_optimum(make_study):
    X, y = make_study(n=40, width=400)
    inputs, risk_sets = X.to_numpy() - 8, as_target(y, 40).likelihood
    weights = fit_ridge(inputs, risk_sets, 400)
    assert risk_sets.residuals(inputs @ weights) @ inputs == pytest.approx(400 * weights, abs=1e-3)


def test_the_design_is_the_event_less_nelson_and_aalens_hazard(study):
    target = untied(study[1])
    hazard = [
        sum(1 / (target.time >= t).sum() for t in target.time[target.event] if t <= own)
        for own in target.time
    ]
    assert target.design[:, 0] == pytest.approx(target.event - np.array(hazard))


def untied(target):
    return Survival(target.time + np.linspace(0, 0.9, len(target)), target.event, target.horizons)


def test_chances_of_survival_are_lifelines(study):
    X, target = study[0], untied(study[1])
    model = Cox.fit("cox", X.to_numpy(), target).at_times(target.time[:5])
    expected = oracle(X, target, 40).predict_survival_function(X, target.time[:5]).T.to_numpy()
    assert model.predictions(model.margins(X.to_numpy()), X.index).survival.to_numpy() == pytest.approx(
        expected, abs=1e-5
    )


def effects(X, target, groups=None):
    encoding, values = Encoding.fit(X)
    weights = Cox.fit("cox", encoding.standardised(values), target).weights[0]
    return effects_of(encoding, values, weights, target.likelihood, groups)


def test_hazard_ratios_are_lifelines_for_numbers_marks_and_categories(study):
    X, target = study
    stage = pd.Categorical(np.resize(["II", "I", "II", "III"], len(X)))
    X = pd.DataFrame({"stage": stage, "gene": 3 * X["RISK"] + 7, "mutation": (X["noise0"] > 0.5) * 1.0})
    plain = pd.DataFrame(
        {"I": stage == "I", "III": stage == "III", "gene": X.gene / X.gene.std(ddof=0), "m": X.mutation}
    )
    found, columns = effects(X, target), ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]
    assert [each.step for each in found] == ["I against II", "III against II", "1 SD (2.99)", "1 against 0"]
    together = [list(each.together.model_dump().values()) for each in found]
    assert together == pytest.approx(oracle(plain, target).summary[columns].to_numpy(), rel=1e-4)
    alone = oracle(plain[["gene"]], target).summary[columns].to_numpy()[0]
    assert list(found[2].alone.model_dump().values()) == pytest.approx(alone, rel=1e-4)
    assert 1 < found[2].shrunk < found[2].together.value


def test_samples_of_one_patient_count_once_in_a_hazard_ratio(study):
    X, target = study[0][["RISK"]], untied(study[1])
    patients = np.arange(len(X)).repeat(4)
    ratio = effects(X.iloc[patients], target.take(patients), patients)[0].alone
    expected = oracle(X, target, robust=True).standard_errors_.iloc[0]
    assert np.log(ratio.high / ratio.value) / 1.96 == pytest.approx(expected, rel=0.05)


def test_a_mutation_without_events_and_a_copy_have_no_estimate(study):
    X, target = study
    X = X.assign(copy=X["noise0"], mutation=(~target.event & (X["noise1"] > 1)) * 1.0)
    found = {each.feature: each for each in effects(X, target)}
    assert found["mutation"].alone is found["mutation"].together is found["copy"].together is None
    assert found["copy"].alone == found["noise0"].alone is not None
    assert found["RISK"].together.low > 1


@pytest.mark.parametrize("decimals", [0, 6])
def test_harrells_c_is_lifelines_with_tied_times_and_scores(study, decimals):
    X, target = study
    risk = X["RISK"].round(decimals).to_numpy()
    found = scorer_for(target, None, None, 0).headline([outputs(risk)])
    assert found.value == pytest.approx(concordance_index(target.time, -risk, target.event))
    assert found.low < found.value < found.high


def test_the_standard_error_of_c_is_that_of_fresh_cohorts(make_study):
    found = []
    for seed in range(60):
        X, y = make_study(n=80, seed=seed, width=2)
        found.append(scorer_for(as_target(y, 80), None, None, 0).headline([outputs(X["RISK"].to_numpy())]))
    values = [each.value for each in found]
    assert np.mean([each.standard_error for each in found]) == pytest.approx(np.std(values), rel=0.2)
    assert np.mean([each.low <= np.mean(values) <= each.high for each in found]) >= 0.9


def test_c_does_not_depend_on_where_each_fold_puts_its_scores(study):
    X, target = study
    folds, risk = np.arange(len(X)) % 3, X["RISK"].to_numpy()
    scorer = scorer_for(target, None, 3, 0)
    moved = scorer.headline([outputs(risk * (1 + folds) + 10 * folds, folds)])
    assert moved == scorer.headline([outputs(risk, folds)])
    assert moved.value == pytest.approx(concordance_index(target.time, -risk, target.event), abs=0.02)


def test_folds_that_leave_few_pairs_give_a_wide_interval():
    target, fits = Survival(np.arange(1.0, 41), np.ones(40, bool)), np.maximum(np.arange(40) - 2, 0)
    found = scorer_for(target, None, 38, 0).headline([outputs(-target.time, fits)])
    assert found.value == 1
    assert found.low < 0.5


def fitted_outputs(inputs, target):
    model = Cox.fit("cox", inputs, target)
    return model.outputs(model.margins(inputs))


def test_risk_groups_are_thirds_and_keep_tied_scores_together(study):
    X, target = study
    predicted = fitted_outputs(X.to_numpy(), target)
    assert predicted[np.argsort(predicted[:, RISK]), GROUP].tolist() == [0] * 50 + [1] * 50 + [2] * 50
    for share in 0.1, 0.9:
        marks = (X[["RISK"]] > X["RISK"].quantile(share)).to_numpy(float)
        groups = fitted_outputs(marks, target)[:, GROUP]
        assert groups[marks[:, 0] == 0].max() < groups[marks[:, 0] == 1].min()


def test_the_hazard_ratio_of_risk_groups_is_lifelines(study):
    X, target = study
    run = outputs(X["RISK"].to_numpy())
    group = scorer_for(target, None, None, 0).scores([run]).risk_groups["middle"]
    expected = oracle(pd.DataFrame({"group": run[:, GROUP]}), target).summary.iloc[0]
    assert (group.n_samples, group.n_events) == (75, target.event[run[:, GROUP] == 1].sum())
    assert group.hazard_ratio.value == pytest.approx(expected["exp(coef)"], rel=1e-4)
    assert group.hazard_ratio.low == pytest.approx(expected["exp(coef) lower 95%"], rel=0.05)


def test_kaplan_meier_curves_are_lifelines(study):
    target = study[1]
    curve, expected = kaplan_meier(target), KaplanMeierFitter().fit(target.time, target.event)
    steps = curve.step_at(expected.timeline)
    assert curve.survival[steps] == pytest.approx(expected.survival_function_.to_numpy()[:, 0])
    band = np.column_stack([curve.low, curve.high])[steps]
    assert band == pytest.approx(expected.confidence_interval_.to_numpy())
    assert curve.median == expected.median_survival_time_
    assert at_risk(target, expected.timeline).tolist() == expected.event_table["at_risk"].tolist()


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_univariate_cox_of_a_mark_is_the_log_rank_test(study, form):
    marks, target = (study[0] > 0.3).to_numpy(), untied(study[1])
    expected = [
        logrank_test(target.time[m], target.time[~m], target.event[m], target.event[~m]).test_statistic
        for m in marks.T
    ]
    (found,) = univariate_cox(form(np.column_stack([marks, np.ones(len(marks))])), target)
    assert found**2 == pytest.approx([*expected, 0])


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_the_cox_lasso_meets_its_optimality_conditions(make_study, form):
    X, y = make_study(n=60, width=150)
    inputs, risk_sets = np.column_stack([X - 8, X["RISK"] - 8]), as_target(y, 60).likelihood
    strongest = abs(risk_sets.residuals(np.zeros(60)) @ inputs).max()
    for share, point in zip(PENALTY_SHARES[:40], lasso_path(form(inputs), as_target(y, 60)), strict=False):
        pull = risk_sets.residuals(inputs @ point) @ inputs / (share * strongest)
        assert abs(pull).max() < 1.002
        assert pull[point != 0] == pytest.approx(np.sign(point[point != 0]), abs=0.002)
    assert 10 < np.count_nonzero(point) < 60


def test_folds_share_out_even_a_few_events():
    target = Survival(np.arange(1.0, 101), np.arange(100) % 10 == 0)
    for fold in make_folds(target, None, 5, 3, 0).each():
        assert target.event[fold.tested].sum() == 2
