import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def panel(cohort):
    return kofn.fit_panel(*cohort(), k=6)


def by_sample(ran):
    return {row["sample"]: row for row in ran.json["predictions"]}


@pytest.mark.parametrize("classifier", ["logistic", "svc"])
def test_a_saved_panel_scores_each_sample_alone_and_to_the_bit(cohort, tmp_path, classifier):
    fitted = kofn.fit_panel(*cohort(classes=[3, 1, 2]), k=5, classifier=classifier)
    fitted.save(tmp_path / "panel.json")
    loaded = kofn.load_panel(tmp_path / "panel.json")
    X, y = cohort(40, classes=[3, 1, 2], seed=1)
    together = fitted.predict(X)
    assert (together.predicted == y).mean() > 0.85
    alone = pd.concat([loaded.predict(X.iloc[[row], ::-1]).probabilities for row in range(40)])
    assert alone.equals(together.probabilities)


def test_select_saves_what_predict_needs(cli, cohort, saved, tmp_path):
    table = saved("train.csv", *cohort())
    chosen = cli("select", table, "--target", "label", "-k", 4, "--save", tmp_path / "p.json", "--json").json
    stored = json.loads((tmp_path / "p.json").read_text())
    assert (stored["format"], stored["version"], stored["settings"]["k"]) == ("kofn-panel", 3, 4)
    assert (stored["features"], stored["selection"]["notes"]) == (chosen["features"], chosen["notes"])
    assert stored["input"]["files"] == {"train.csv": hashlib.sha256(table.read_bytes()).hexdigest()}

    X, y = cohort(30, seed=1)
    rows = by_sample(cli("predict", tmp_path / "p.json", saved("new.csv", X), "--json"))
    assert np.mean([rows[sample]["predicted"] == label for sample, label in y.items()]) > 0.9
    for form in (X.T, X.iloc[:1], X.iloc[:1].T, X[chosen["features"]].rename(columns=str.upper), X.join(y)):
        again = by_sample(cli("predict", tmp_path / "p.json", saved("form.csv", form), "--json"))
        assert again.items() <= rows.items()
        assert again
    ran = cli("predict", tmp_path / "p.json", table, "--output", tmp_path / "p.json")
    assert (ran.code, json.loads((tmp_path / "p.json").read_text())) == (2, stored)


def test_counts_are_normalised_by_the_panel_one_sample_at_a_time(cli, counts, saved, tmp_path):
    path = tmp_path / "p.json"
    result = cli(
        "select", saved("t.csv", *counts()), "--target", "label", "-k", 3, "--save", path, "--json"
    ).json
    assert result["n_features"] == 150
    assert all(f"g{feature['index']}" == feature["name"] for feature in result["panel"])
    X, y = counts(30, seed=1)
    rows = by_sample(cli("predict", path, saved("new.csv", X), "--json"))
    assert [row["predicted"] for row in rows.values()] == y.tolist()
    (deep,) = by_sample(cli("predict", path, saved("one.csv", 20 * X.iloc[:1]), "--json")).values()
    assert deep["probabilities"] == pytest.approx(rows[deep["sample"]]["probabilities"])
    assert "whole table" in cli("predict", path, saved("few.csv", X[result["features"]])).err
    logs = saved("logs.csv", np.log(X.div(X.iloc[:, 3:].sum(axis=1), axis=0) + 1e-6))
    assert "--calibrate" in cli("predict", path, logs).err
    calibrated = by_sample(cli("predict", path, logs, "--calibrate", logs, "--json"))
    assert [row["predicted"] for row in calibrated.values()] == y.tolist()


def test_categories_batches_and_modalities_reach_predict(cli, cohort, saved, tmp_path):
    def files(seed):
        X, y = cohort(seed=seed)
        run = pd.Series(np.arange(len(X)) % 2, X.index, name="run")
        clinic = pd.DataFrame({"smoker": np.where(y == "ill", "yes", "no"), "age": X.g11.to_numpy()}, X.index)
        return saved("rna.csv", X.add(6 * run, axis=0)), saved("clinic.csv", clinic, y, run), y

    *paths, _ = files(0)
    options = ["--target", "label", "-k", 3, "--batch", "run", "--categorical", "smoker"]
    chosen = cli(
        "select", *paths, *options, "--include", "rna:g0", "--save", tmp_path / "p.json", "--json"
    ).json
    assert {"smoker", "rna:g0"} <= set(chosen["features"])
    *paths, y = files(1)
    rows = by_sample(cli("predict", tmp_path / "p.json", *paths, "--json"))
    assert [rows[sample]["predicted"] for sample in y.index] == y.tolist()
    paths[1].write_text(paths[1].read_text().replace("yes", "former", 1))
    assert "'former'" in cli("predict", tmp_path / "p.json", *paths).err


@pytest.mark.parametrize(
    "change",
    [np.exp2, np.log2, lambda X: (X - X.mean()) / X.std(), lambda X: X + 6, lambda X: X * 1000],
    ids=["unlogged", "logged twice", "z-scores", "shifted", "other unit"],
)
def test_another_scale_is_refused_until_it_is_calibrated(panel, cohort, change):
    X, y = cohort(150, seed=1)
    X = change(X)
    reference, batch = X[:100], X[100:][y[100:] == "ill"]
    for samples in (X, batch, batch[:1]):
        with pytest.raises(kofn.InputError, match="not on the panel's scale.*calibrate="):
            panel.predict(samples)
    options = {"calibrate": reference, "measurement": "as-is" if X.min().min() < 0 else None}
    together = panel.predict(batch, **options)
    assert (together.predicted == "ill").mean() > 0.9
    assert panel.predict(batch[:1], **options).probabilities.equals(together.probabilities[:1])


def test_z_scores_are_told_from_values_with_a_floor_at_zero(cohort):
    X, y = cohort()
    X = (X - 9).clip(lower=0)
    panel, scaled = kofn.fit_panel(X, y, k=3), (X - X.mean()) / X.std()
    for samples in (scaled, scaled[(X[panel.features] == 0).all(axis=1)][:1]):
        with pytest.raises(kofn.InputError, match="scale"):
            panel.predict(samples)


def test_unnamed_columns_must_be_the_training_tables(cohort):
    X, y = cohort()
    panel = kofn.fit_panel(X.to_numpy(), y, k=2)
    assert (panel.predict(X.to_numpy()).predicted == y.to_numpy()).mean() > 0.85
    with pytest.raises(kofn.InputError, match="6 unnamed columns"):
        panel.predict(X.to_numpy()[:, :6])


def test_a_small_shift_shows_in_a_batch(panel, cohort):
    with pytest.raises(kofn.InputError, match="scale"):
        panel.predict(cohort(seed=1)[0] + 2)


def test_a_reference_must_be_large_mixed_and_on_the_samples_scale(panel, cohort):
    X, y = cohort(seed=1)
    X = X - 5
    ill = X[y == "ill"]
    for samples, reference, message in [
        (X, X[:10], "needs 20 samples"),
        (ill, ill, "looks like one class.*mixed=True"),
        (X[:1], ill, "looks like one class"),
        (X, X * 100, "reference cohort's scale"),
    ]:
        with pytest.raises(kofn.InputError, match=message):
            panel.predict(samples, calibrate=reference)
    assert len(panel.predict(ill, calibrate=ill, mixed=True).notes) == 1


def test_gaps_and_odd_samples_are_remarked_on(panel, cohort):
    X = cohort(20, seed=1)[0][panel.features]
    X.iloc[0, 0] = X.iloc[1, :4] = np.nan
    X.iloc[2] *= 100
    found = panel.predict(X)
    assert found.predicted.isna().tolist() == [False, True, True] + [False] * 17
    assert found.remarks[:4].tolist() == [
        "1 of 6 features missing",
        "not scored: 4 of 6 features missing",
        "not scored: unlike any known sample",
        "",
    ]
    with pytest.raises(kofn.InputError, match=f"lack 1 of the panel's 6 features: '{X.columns[0]}'"):
        panel.predict(X.iloc[:, 1:])


def test_no_credential_is_saved(cohort, register, tmp_path):
    class Remote(kofn.Solver):
        name = "remote"

        def __init__(self, api_token: str = ""):
            pass

        def solve(self, problem, *, time_limit, seed):
            return kofn.Answer(range(problem.k))

    register(solvers=[Remote])
    kofn.fit_panel(*cohort(), k=2, solver="remote", solver_options={"api_token": "hunter2"}).save(
        tmp_path / "p"
    )
    assert "hunter2" not in (tmp_path / "p").read_text()


def test_version_1_opens_and_scores_by_its_documented_formula():
    stored = json.loads((STORED / "panel-v1.json").read_text())
    encoding, classifier = stored["preprocessing"]["encoding"], stored["classifier"]
    sample = np.array([9.0, 8.5])
    margin = np.dot(classifier["weights"][0], (sample - encoding["centre"]) / encoding["scale"])
    found = kofn.load_panel(STORED / "panel-v1.json").predict(pd.Series(sample, stored["features"]))
    assert found.probabilities.iloc[0, 1] == pytest.approx(
        1 / (1 + np.exp(-margin - classifier["intercepts"][0]))
    )


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 99, "Upgrade"),
        (["features"], ["a"], "features must"),
        (["classifier", "weights"], [[1.0]], "weights has the shape"),
        (["classifier", "weights"], {"a": 1}, "numbers"),
        (["classifier", "kind"], "svc", "support"),
        (["preprocessing", "encoding", "scale"], [0, 1], "positive"),
    ],
)
def test_a_damaged_panel_is_refused(tmp_path, path, value, message):
    part = stored = json.loads((STORED / "panel-v1.json").read_text())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    (tmp_path / "p.json").write_text(json.dumps(stored))
    with pytest.raises(kofn.InputError, match=message):
        kofn.load_panel(tmp_path / "p.json")


@pytest.mark.parametrize("classifier", ["logistic", "svc"])
def test_a_very_ill_patient_is_scored_and_a_slip_is_not(cohort, classifier):
    X, y = cohort(width=20)
    fitted = kofn.fit_panel(X, y, k=3, include=["g0", "g1", "g2"], classifier=classifier)
    new = cohort(12, width=20, seed=1)[0]
    new.iloc[0, :3] = 30
    new.iloc[1, :3] = [500, 8, 8]
    new.iloc[2] += 20
    new.iloc[3, :3] = [30, -12, 30]
    found = fitted.predict(new)
    assert (found.predicted.iloc[0], found.remarks.iloc[0]) == (
        "ill",
        "3 of 3 features beyond the known range",
    )
    assert found.remarks[1:4].tolist() == ["not scored: unlike any known sample"] * 3
    ward = cohort(15, width=20, seed=2)[0]
    ward.iloc[:, :3] += 9
    assert set(fitted.predict(ward).predicted) == {"ill"}
    with pytest.raises(kofn.InputError, match="scale"):  # Nothing else shows that the unit is right.
        fitted.predict(new.iloc[:1, :3])


def test_the_other_columns_show_a_scale_that_the_panels_do_not(cohort):
    X, y = cohort(width=20)
    X.iloc[:, :3] *= 4
    fitted, patient = kofn.fit_panel(X, y, k=1, include=["g0"]), X[y == "well"][:1] + 8
    assert fitted.predict(patient[["g0"]]).remarks.tolist() == [""]
    with pytest.raises(kofn.InputError, match="not on the panel's scale"):
        fitted.predict(patient)


def test_a_reference_on_the_panels_own_scale_changes_nothing(panel, cohort):
    screening = cohort(400, seed=1, shares=[0.04, 0.96])[0]
    assert panel.predict(screening, calibrate=screening).probabilities.equals(
        panel.predict(screening).probabilities
    )


def test_ct_values_are_asked_about_and_then_turned_round(panel, cohort):
    X, y = cohort(seed=1)
    cycles = (36 - X)[panel.features]
    with pytest.raises(kofn.InputError, match="measurement='ct'.*measurement='as-is'"):
        panel.predict(cycles, calibrate=cycles)
    with pytest.raises(kofn.InputError, match="another kind.*calibrate="):
        panel.predict(cycles, measurement="ct")
    assert (panel.predict(cycles, calibrate=cycles, measurement="ct").predicted == y).mean() > 0.95
    assert (panel.predict(X + 18, calibrate=X + 18, measurement="as-is").predicted == y).mean() > 0.95
    with pytest.raises(kofn.InputError, match="training values.*Fit the panel again"):
        kofn.fit_panel(cycles, y, k=3).predict(X, calibrate=X)


def test_a_library_that_training_would_drop_is_not_scored(rng, saved):
    means = rng.lognormal(4, 1.5, 9000) * np.ones((12, 1))
    means[::2, :50] *= 4
    X = pd.DataFrame(rng.poisson(means), pd.Index(list("abcdefghijkl"), name="sample")).add_prefix("g")
    y = pd.Series(["ill", "well"] * 6, X.index, name="label")
    data = kofn.load_dataset(saved("t.csv", X.T), target="label", labels=saved("y.csv", y))
    fitted = kofn.fit_panel(data, k=2, scan_work=0)
    thinned = pd.DataFrame(rng.binomial(X[:4], [[0.02], [0.15], [0.4], [0]]), columns=X.columns)
    assert ((thinned > 10).sum(axis=1) >= 5000).tolist() == [False, False, True, False]
    found = fitted.predict(thinned)
    assert found.predicted.tolist() == [None, None, "ill", None]
    assert found.remarks[0] == "not scored: too few reads"
    assert fitted.predict(thinned[:1]).predicted.isna().all()


def test_predict_gives_probabilities_for_a_stated_prevalence(cli, cohort, saved, tmp_path):
    X, y = cohort()
    fitted = kofn.fit_panel(X, y, k=1, positive="ill", prevalence=0.5)
    fitted.save(tmp_path / "p.json")
    even, rare = (fitted.predict(X[:3], prevalence=share).probabilities for share in (None, 0.1))
    np.testing.assert_allclose(rare.ill / rare.well, even.ill / even.well / 9)
    found = cli("predict", tmp_path / "p.json", saved("new.csv", X[:3]), "--prevalence", 0.1, "--json").json
    assert [row["probabilities"]["ill"] for row in found["predictions"]] == pytest.approx(rare.ill.tolist())
    assert "ill 10.0%" in found["meaning"][0]
