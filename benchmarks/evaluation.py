"""The figures of docs/evaluating.md: second cohorts, shuffled labels, and the cost of a default evaluation.

Run `python benchmarks/evaluation.py [cohorts] [pairs] [shuffled] [cost]`; the default is all.
"""

import itertools
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn
from instances import DATA

PAIRS = [
    ("pair_er_vdx", "pair_er_nki"),
    ("pair_msi_tcga", "pair_msi_cptac"),
    ("tcga_crc_counts", "cptac_colon_rna"),
]
TIMED = ["pair_er_vdx", "golub", "tcga_3tissue_rna", "tcga_brca_multiomics"]


def load(name):
    return kofn.load_dataset(DATA / "tables" / f"{name}.csv.gz", target="label")


def cohorts():
    for first, second in PAIRS:
        result = kofn.evaluate(load(first), external=load(second), folds=2, sweep=[], baselines="none")
        score = result.validation.scores.headline
        print(f"{first} to {second}: {score.value:.3f} ({score.low:.3f} to {score.high:.3f})", flush=True)


def shuffled():
    null = kofn.evaluate(load("golub"), sweep=[], baselines="none", permutations=5).null
    print(f"golub, shuffled: mean {np.mean(null.scores):.3f} of {np.round(null.scores, 2)}", flush=True)


def timed(function, *arguments):
    started = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def cost():
    """Beside the six selections that five folds and the final panel need in any case."""
    kofn.evaluate(load(TIMED[0]), k=3, folds=2)
    for name in TIMED:
        dataset = load(name)
        _, one = timed(kofn.SelectKofN().fit, dataset.X, dataset.y)
        wall, cpu = timed(kofn.evaluate, dataset)
        print(
            f"{name}: {wall:.1f} s, {cpu:.1f} CPU s, {cpu / (6 * one):.1f} times six selections", flush=True
        )


def four_ways(first, second, folder):
    """The external scores, or None if all four ways ask one question. It fails where they disagree."""
    saved = folder / "panel.json"
    model = kofn.PanelModel().fit(first)
    model.panel_.save(saved)
    try:
        evaluated = kofn.evaluate(first, external=second, sweep=[], baselines="none")
    except kofn.InputError as question:
        for ask in kofn.load_panel(saved).predict, model.predict, partial(kofn.validate, model.panel_):
            with pytest.raises(kofn.InputError, match=re.escape(str(question)[:60])):
                ask(second, calibrate=second.X)
        return {"asked": "direction" if "qPCR" in str(question) else "one class"}
    evaluated.panel.save(saved)
    panel, shown = kofn.load_panel(saved), evaluated.external
    assert kofn.validate(panel, second, calibrate=second.X).figures == shown.figures
    calls = shown.predictions[0].predicted
    assert panel.predict(second.X, calibrate=second.X).predicted.dropna().tolist() == calls.tolist()
    assert pd.Series(model.predict(second.X, calibrate=second.X)).dropna().tolist() == calls.tolist()
    return shown.figures | {"warned": any("one class" in note for note in shown.notes)}


def pairs():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for study in sorted((DATA / "cohorts").iterdir()):
            read = (kofn.load_dataset(path, target="label") for path in sorted(study.glob("*.csv.gz")))
            for first, second in itertools.permutations(map(kofn.SelectKofN().audit, read), 2):
                rows.append({"study": study.name, **four_ways(first, second, Path(folder))})
    by_study = pd.DataFrame(rows).groupby("study")
    means = by_study[["balanced_accuracy", "auc"]].mean()
    counts = {
        "pairs": by_study.size(),
        "slope": by_study.calibration_slope.median(),
        "warned": by_study.warned.sum(),
    }
    print(means.assign(**counts).round(3).to_string(), by_study.asked.value_counts().to_string(), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cohorts, pairs, shuffled, cost)}
    for wanted in sys.argv[1:] or parts:
        parts[wanted]()
