"""Panels that release 0.1.0 saved, with the predictions that it gave."""

import sys
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", ["counts", "svc", "continuous", "calibrated"])
def test_a_version_1_panel_scores_as_it_did(cli, tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "pydeseq2", None)
    stem, output = STORED / f"panel-v1-{name}", tmp_path / "out.csv"
    reference = ["--calibrate", f"{stem}-reference.csv"] if name == "calibrated" else []
    ran = cli("predict", f"{stem}.json", f"{stem}-samples.csv", *reference, "--output", output)
    assert ran.code == 0, ran.err
    expected = pd.read_csv(f"{stem}-predictions.csv", index_col=0)
    found = pd.read_csv(output, index_col=0).iloc[:, : expected.shape[1]].set_axis(expected.columns, axis=1)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
