"""What a command imports, which is most of the time that it takes on a small table."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "kofn", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()


@pytest.mark.parametrize("effect", [1, 3])
def test_selecting_from_counts_and_saving_needs_no_scikit_learn(tmp_path, rng, effect):
    """Without an effect, the verdict needs a cross-validation."""
    ill = np.arange(60) % 2
    means = rng.lognormal(4, 2, 400) * np.where(np.outer(ill, np.arange(400) < 5), effect, 1)
    depths = rng.uniform(0.5, 2, (60, 1))
    table = pd.DataFrame(rng.poisson(depths * means * rng.gamma(8, 1 / 8, means.shape))).add_prefix("G")
    table.assign(ill=ill).to_csv(tmp_path / "counts.csv", index=False)
    saved = tmp_path / "panel.json"
    imports = imported_by("select", tmp_path / "counts.csv", "--target", "ill", "-k", 3, "--save", saved)
    assert '"libraries"' in saved.read_text()
    assert "pandas" in imports
    assert not {"sklearn", "scipy.stats", "kofn.qaoa"}.intersection(imports)


def test_import_and_help_load_nothing_heavy():
    imports = imported_by("--help")
    assert "typer" in imports
    assert not {"numpy", "numba", "pandas"}.intersection(imports)
