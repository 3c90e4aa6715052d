"""Each leak over seeded studies, beside its twin with real markers. test_error_rates.py has the verdicts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import kofn
from kofn.audit import relatives
from kofn.data import BatchCorrection
from kofn.dataset.memory import as_dataset
from simulated import leaks
from simulated.study import frame, status

QUICK = {"baselines": "none", "sweep": []}


def audit(table, **reading):
    return kofn.SelectKofN(2).audit(kofn.load_dataset(table, **{"target": "status"} | reading))


def generators(count):
    return map(np.random.default_rng, range(count))


def inner_auc(study):
    dataset = kofn.load_dataset(study.table, target="status", **study.reading)
    return kofn.evaluate(dataset, **QUICK | study.options).cross_validation.scores.metrics["auc"].value


@pytest.mark.parametrize("draw", [leaks.included, leaks.narrow_external])
def test_features_chosen_on_all_the_labels_do_not_flatter(draw):
    assert np.mean([inner_auc(draw(generator, False)) for generator in generators(3)]) < 0.62
    assert inner_auc(draw(np.random.default_rng(0), True)) > 0.8


def test_included_features_stay_in_the_folds_where_that_flatters_nothing(rng):
    is_case, values = np.arange(100) % 2, rng.normal(size=(100, 200))
    values[:, :3] += np.outer(is_case, [2, 2, 0.6])
    X = frame(values)
    for include in ["g0"], ["g2", "g9"]:  # A sure marker; and a panel that is worse than a free one.
        result = kofn.evaluate(X, is_case, k=2, include=include, **QUICK)
        assert all(result.stability.frequency[name] == 1 for name in include)


def test_a_batch_that_shows_in_uncorrected_codes_is_no_help():
    aucs = []
    for generator in generators(4):
        table = leaks.batches(generator, False, shares=[0.8, 0.2], size=60).table
        calls = generator.random((120, 30)) < np.where(table.run == "r0", 0.8, 0.2)[:, None]
        table = pd.concat([table.iloc[:, -3:], frame(calls * 1).add_prefix("m")], axis=1)
        aucs.append(inner_auc(leaks.Study(table, {"batch": "run"}, {"k": 10, "objective": "mrmr"})))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.09)


def test_offsets_keep_a_real_effect_and_no_chance_one(rng):
    batches = np.arange(200) // 100
    is_case = np.arange(200) % 100 < np.where(batches, 20, 80)
    values = rng.normal(size=(200, 300)) + np.outer(is_case, np.arange(300) < 3) * 2
    corrected = BatchCorrection().fit_transform(values, is_case, batches)
    gaps = corrected[:100].mean(axis=0) - corrected[100:].mean(axis=0)
    np.testing.assert_allclose(gaps[:3], 2 * 0.6, atol=0.4)
    assert np.mean(abs(gaps[3:]) < 1e-9) > 0.98


def test_labels_are_permuted_within_batches(rng):
    from kofn.evaluation.permutations import _shuffle

    table = leaks.batches(rng, False, shares=[0.8, 0.2], size=20).table
    dataset = kofn.load_dataset(table, target="status", batch="run")
    rows = _shuffle(dataset, dataset.target(), rng)
    assert (table.run.to_numpy()[rows] == table.run).all()
    assert (table.status.to_numpy()[rows] != table.status).any()


def test_counts_of_unequal_depth_are_thinned_and_new_samples_are_not(rng):
    study = leaks.unequal_depth(rng, True)
    dataset = kofn.load_dataset(study.table, target="status")
    panel = kofn.fit_panel(dataset, k=6)
    thinned, is_case = panel.training.dataset.X, dataset.y == "case"
    for values in thinned.sum(axis=1), (thinned == 0).sum(axis=1):
        assert roc_auc_score(is_case, values) == pytest.approx(0.5, abs=0.15)
    assert (study.table[dataset.X.columns] == dataset.X).all(axis=None)
    assert "own training samples" in kofn.validate(panel, dataset).where
    new = study.new[:300].drop(columns="status")
    together = panel.predict(new).probabilities
    assert together.iloc[[7]].equals(panel.predict(new.iloc[[7]]).probabilities)
    deep = new[study.new.status[:300] == "case"]
    shallow = pd.DataFrame(rng.binomial(deep, 1 / 3), deep.index, deep.columns)
    assert abs((panel.predict(shallow).probabilities - together.loc[deep.index]).mean().iloc[0]) < 0.04


@pytest.mark.parametrize(("patients", "draws", "count"), [(12, 21, 10), (12, 900, 1), (500, 21, 1)])
def test_patients_with_many_samples_stay_whole(patients, draws, count):
    for generator in generators(count):
        patient = generator.permutation(np.arange(patients).repeat(draws))
        values = generator.normal(size=(patients, 100))[patient] + generator.normal(size=(len(patient), 100))
        groups = kofn.SelectKofN(2).audit(as_dataset(values, patient % 2)).groups
        assert (groups.groupby(patient).nunique() == 1).mean() > 0.95
        assert groups.nunique() > 0.9 * patients


def test_too_few_or_too_many_patients_are_a_question(rng, monkeypatch):
    for generator in generators(10):
        with pytest.raises(kofn.InputError, match="too few to test"):
            audit(leaks.repeats(generator, False, patients=5, draws=12).table)
    monkeypatch.setattr(relatives, "MOST_SAMPLES", 200)
    with pytest.raises(kofn.InputError, match="too many to match"):
        audit(leaks.repeats(rng, False, patients=12, draws=21).table)


def test_strong_markers_and_modules_are_not_taken_for_patients():
    for generator in generators(20):
        is_case = np.arange(120) % 2
        factors = generator.normal(size=(120, 2)) @ generator.normal(size=(2, 80))
        values = generator.normal(size=(120, 80)) + factors + 3 * np.outer(is_case, np.arange(80) < 30)
        assert audit(frame(values, status=status(is_case))).findings == ()


def test_equal_rows_of_a_narrow_table_are_chance(rng):
    values = rng.integers(0, 6, (3000, 6)) + np.arange(6) * 10.5
    assert audit(frame(values, status=status(np.arange(3000) % 2))).findings == ()


@pytest.mark.parametrize("name", ["HbA1c", "glucose", "KRAS", "mutation"])
def test_a_strong_marker_is_kept_or_asked_about(name):
    for generator in generators(12):
        is_case = generator.permutation(150) < 70
        level = np.where(is_case, generator.normal(62, 7, 150), generator.normal(37, 4, 150))
        marker = {"HbA1c": level.round(), "glucose": (3 * level).round()}.get(
            name, (is_case ^ (generator.random(150) < 0.01)) * 1
        )
        values = generator.normal(size=(150, 20)) + np.outer(level / 10, np.arange(20) < 4)
        try:
            said = audit(frame(values, **{name: marker}, status=status(is_case))).findings
        except kofn.InputError as question:
            said = str(question)
        assert said == () or f"include=['{name}']" in said


def test_a_recoded_label_is_never_chosen(rng):
    is_case, values = np.arange(150) % 2, rng.normal(size=(150, 20))
    mistyped = is_case ^ (np.arange(150) == 4)
    for columns in {"flag": is_case}, {"status_code": mistyped}, {"cluster": np.arange(150) % 6}:
        assert audit(frame(values, **columns, status=status(is_case))).set_aside == list(columns)
    with pytest.raises(kofn.InputError, match=r"exclude=\['flag'\]"):
        audit(frame(values, flag=mistyped, status=status(is_case)))


@pytest.mark.parametrize(("time", "event", "unit"), [("dtime", "death", 1), ("t2", "d2", 30.4)])
@pytest.mark.parametrize("is_later", [True, False])
def test_a_second_outcome_is_no_feature(rng, time, event, unit, is_later):
    relapse, end = rng.exponential(2500, 400), rng.uniform(1500, 5000, 400)
    death = relapse + rng.exponential(900, 400)
    first, second = (relapse, death) if is_later else (death, relapse)
    columns = {"t1": np.minimum(first, end).round(), "d1": (first < end) * 1, "age": rng.normal(55, 9, 400)}
    columns |= {time: (np.minimum(second, end) / unit).round(1), event: (second < end) * 1}
    table = frame(rng.normal(size=(400, 5)), **columns)
    if event == "death":
        assert audit(table, target="t1", event="d1").set_aside == [time, event]
        return
    with pytest.raises(kofn.InputError, match=r"'t2' is a second follow-up.*exclude=\['d2'\]"):
        audit(table, target="t1", event="d1")
    assert audit(table.drop(columns="d2"), target="t1", event="d1").set_aside == ["t2"]
