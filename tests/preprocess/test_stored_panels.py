"""Panels of each format version, with the predictions that they gave when they were saved."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", ["v1-counts", "v1-svc", "v1-continuous", "v1-calibrated", "v2-cut-off"])
def test_a_stored_panel_scores_as_it_did(cli, tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "pydeseq2", None)
    stem, output = STORED / f"panel-{name}", tmp_path / "out.csv"
    reference = ["--calibrate", f"{stem}-reference.csv"] if name == "v1-calibrated" else []
    ran = cli("predict", f"{stem}.json", f"{stem}-samples.csv", *reference, "--output", output)
    assert ran.code == 0, ran.err
    expected = pd.read_csv(f"{stem}-predictions.csv", index_col=0)
    found = pd.read_csv(output, index_col=0).iloc[:, : expected.shape[1]].set_axis(expected.columns, axis=1)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


def test_scoring_imports_no_library_that_only_fitting_needs():
    script = f"""
import sys, pandas, kofn
for name, reference in [("counts", None), ("svc", None), ("calibrated", "reference")]:
    stem = {str(STORED / "panel-v1-")!r} + name
    read = lambda part: part and pandas.read_csv(f"{{stem}}-{{part}}.csv", index_col=0)
    kofn.load_panel(stem + ".json").predict(read("samples"), calibrate=read(reference))
print(sorted({{"sklearn", "scipy.stats", "numba"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr
