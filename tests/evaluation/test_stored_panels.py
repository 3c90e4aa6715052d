"""Panels of each format version, with the predictions that they gave when they were saved."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from kofn.panel.file import PanelFile

STORED = Path(__file__).parents[1] / "stored"
NAMES = sorted(
    path.name[len("panel-") : -len("-predictions.csv")] for path in STORED.glob("panel-*-predictions.csv")
)


def test_every_version_has_a_sample():
    newest = PanelFile.model_fields["version"].default
    assert {name[:2] for name in NAMES} == {f"v{version}" for version in range(1, newest + 1)}


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_panel_scores_as_it_did(cli, tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "pydeseq2", None)
    stem, output = STORED / f"panel-{name}", tmp_path / "out.csv"
    reference = ["--calibrate", f"{stem}-reference.csv"] if Path(f"{stem}-reference.csv").exists() else []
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
for name in ["matched", "ordinal", "competing"]:
    stem = {str(STORED / "panel-v3-")!r} + name
    kofn.load_panel(stem + ".json").predict(pandas.read_csv(stem + "-samples.csv", index_col=0))
print(sorted({{"sklearn", "scipy.stats", "numba"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr
