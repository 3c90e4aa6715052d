import numpy as np
import pandas as pd
import pytest

import kofn


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def logs():
    """Makes (X, y) of log2 amounts. g0 to g2 are higher in the ill, and the last three hardly vary."""

    def make(n=80, width=120, seed=0, level=8.0, effect=1.5, share=0.5):
        rng = np.random.default_rng(seed)
        is_ill = rng.permutation(n) < share * n
        levels = np.r_[[0, 0, 0], np.random.default_rng(99).normal(0, 2, width - 6), [1, 2, 3]]
        values = level + levels + rng.normal(size=(n, width)) * np.r_[np.ones(width - 3), [0.1] * 3]
        values[:, :3] += effect * is_ill[:, None]
        ids = pd.Index([f"s{seed}-{number}" for number in range(n)], name="sample")
        y = pd.Series(np.where(is_ill, "ill", "well"), ids, name="label")
        return pd.DataFrame(values, ids).add_prefix("g"), y

    return make


@pytest.fixture
def load():
    def read(X, y, **options):
        pd.concat([y, X], axis=1).to_csv("table.csv")
        return kofn.load_dataset("table.csv", target="label", **options)

    return read
