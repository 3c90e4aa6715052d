"""Importance, the verdict, probabilities and the cut-off."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import kofn

QUICK = {"k": 3, "baselines": "none", "sweep": []}


@pytest.mark.parametrize("shape", ["shift", "both ends", "xor"])
def test_importance_tells_markers_from_noise(rng, shape):
    X = rng.normal(size=(300, 12))
    y = {"shift": X[:, 0] > 0, "both ends": abs(X[:, 0]) > 0.7, "xor": (X[:, 0] > 0) ^ (X[:, 1] > 0)}[shape]
    markers = {0, 1} if shape == "xor" else {0}
    for feature in kofn.SelectKofN(4).fit(X, y).selection_.features:
        assert feature.importance > 0.4 if feature.index in markers else abs(feature.importance) < 0.05


@pytest.mark.parametrize("command", [["select"], ["evaluate", "--baselines", "random", "--sweep", "none"]])
@pytest.mark.parametrize(("markers", "words"), [(0, "no better than chance"), (60, "no better than random")])
def test_a_bad_verdict_comes_first(cli, rng, saved, tmp_path, command, markers, words):
    y = pd.Series(np.arange(80) % 2, name="label")
    X = pd.DataFrame(rng.normal(size=(80, 60)) + 2.5 * np.outer(y, np.arange(60) < markers)).add_prefix("g")
    ran = cli(*command, saved("t.csv", X, y), "--target", "label", "-k", 4, "--report", tmp_path / "r.html")
    assert words in ran.out.splitlines()[0]
    page = (tmp_path / "r.html").read_text()
    assert page.index(words) < page.index("<h2>")


def test_select_casts_no_doubt_on_a_good_panel(cli, cohort, saved):
    assert (
        cli("select", saved("t.csv", *cohort(width=60)), "--target", "label", "-k", 3, "--json").json[
            "verdict"
        ]
        is None
    )


def test_probabilities_hold_for_the_training_mix_or_the_stated_one(cohort):
    def draw(n, share, seed):
        return cohort(n, ("case", "control"), effect=0.9, seed=seed, shares=[share, 1 - share])

    for prevalence in (None, 0.3):
        panel = kofn.fit_panel(*draw(2000, 0.05, 0), k=6, prevalence=prevalence)
        X, y = draw(20_000, prevalence or 0.05, 1)
        stated = panel.predict(X).probabilities["case"]
        bins = pd.cut(stated, [0, 0.1, 0.3, 0.6, 1])
        found = (y == "case").groupby(bins, observed=True).mean()
        assert found.to_numpy() == pytest.approx(
            stated.groupby(bins, observed=True).mean().to_numpy(), abs=0.1
        )


@pytest.mark.parametrize("classes", [("ill", "well"), ("ill", "well", "other")])
@pytest.mark.parametrize("aim", ["specificity", "sensitivity"])
def test_the_cut_off_is_stored_and_holds_on_new_samples(cohort, tmp_path, aim, classes):
    X, y = cohort(900, classes, effect=0.8)
    result = kofn.evaluate(X, y, positive="ILL", prevalence=0.02, **{aim: 0.9}, **QUICK | {"k": 6})
    found, held_out = result.validation.diagnostics, result.validation.predictions[0]
    true, called = y == "ill", held_out.predicted == "ill"
    sensitivity, specificity = metrics.recall_score(true, called), metrics.recall_score(~true, ~called)
    assert (found.sensitivity.value, found.specificity.value) == pytest.approx((sensitivity, specificity))
    ppv = 0.02 * sensitivity / (0.02 * sensitivity + 0.98 * (1 - specificity))
    npv = 0.98 * specificity / (0.98 * specificity + 0.02 * (1 - sensitivity))
    assert (found.ppv.value, found.npv.value) == pytest.approx((ppv, npv))
    assert found.ppv.low < ppv < found.ppv.high
    assert metrics.auc(*found.roc) == pytest.approx(
        metrics.roc_auc_score(true, held_out.probabilities["ill"])
    )

    result.panel.save(tmp_path / "p.json")
    new, truth = cohort(6000, classes, effect=0.8, seed=1)
    scored = kofn.load_panel(tmp_path / "p.json").predict(new)
    is_called = scored.predicted == "ill"
    assert is_called.equals(scored.probabilities["ill"] >= found.cut_off)
    reached = (
        is_called[truth == "ill"].mean() if aim == "sensitivity" else 1 - is_called[truth != "ill"].mean()
    )
    assert reached == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"specificity": 0.9}, "positive='ill'"),
        ({"prevalence": 0.1}, "positive='ill'"),
        ({"positive": "sick"}, "none of the classes"),
        ({"positive": "ill", "prevalence": 5}, "between 0 and 1"),
        ({"positive": "ill", "specificity": 0.999}, "999 samples"),
        ({"positive": "ill", "specificity": 0.9, "sensitivity": 0.9}, "not both"),
    ],
)
def test_a_test_that_cannot_be_set_up_is_refused(cohort, options, message):
    with pytest.raises(kofn.InputError, match=message):
        kofn.evaluate(*cohort(), **QUICK | options)


def test_ages_in_whole_years_are_a_number(rng):
    X = rng.normal(size=(300, 4))
    assert kofn.evaluate(X, (55 + 8 * X[:, 0]).round().astype(int), **QUICK).r2 > 0.9


def test_notebooks_get_summaries_in_which_names_stay_text(cohort, saved):
    X, y = cohort()
    dataset = kofn.load_dataset(saved("t.csv", X.add_prefix("<i>"), y.rename("<i>")), target="<i>")
    result = kofn.evaluate(dataset, **QUICK)
    for shown in (dataset, result, result.selection):
        assert "&lt;i&gt;" in shown._repr_html_()
        assert "<i>" not in shown._repr_html_()


def test_a_file_keeps_its_permissions_and_a_protected_one_its_content(cohort, tmp_path):
    panel, path = kofn.fit_panel(*cohort(), k=2), tmp_path / "p.json"
    path.touch()
    path.chmod(0o640)
    panel.save(path)
    assert (path.stat().st_mode & 0o777, kofn.load_panel(path).features) == (0o640, panel.features)
    path.write_text("kept")
    path.chmod(0o444)
    with pytest.raises(kofn.InputError, match="write-protected"):
        panel.save(path)
    assert path.read_text() == "kept"


def test_files_are_written_though_nobody_reads_the_output_or_the_console_lacks_a_letter(
    cohort, saved, tmp_path
):
    X, y = cohort(3000)
    table = saved("t.csv", X.add_prefix("TGF-β"), y)
    script = f"""
        {sys.executable} -m kofn select {table} --target label -k 2 --save p.json
        {sys.executable} -m kofn predict p.json {table} --output o.csv | head -1
    """
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)
    assert rb"TGF-\u03b2" in done.stdout
    assert len(pd.read_csv(tmp_path / "o.csv")) == 3000
