import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def X(rng):
    """24 samples x 5 genes, with one gap."""
    ids = pd.Index([f"s{number:02}" for number in range(24)], name="sample")
    values = rng.normal(5, 2, (24, 5)).round(4)
    values[3, 2] = np.nan
    return pd.DataFrame(values, ids, ["TP53", "EGFR", "KRAS", "MYC", "ABL1"])


@pytest.fixture
def y(X, rng):
    """The labels, which are also saved in another order as labels.csv."""
    labels = pd.Series(rng.permutation(["ill", "well"] * 12), X.index, name="label")
    labels.sample(frac=1, random_state=1).to_csv("labels.csv")
    return labels


@pytest.fixture
def table(X, y):
    return pd.concat([y, X], axis=1)


@pytest.fixture
def is_clean(X, y):
    """Asserts that a dataset holds X and y, cell for cell."""

    def check(dataset, ids=True):
        assert dataset.X.columns.tolist() == X.columns.tolist()
        np.testing.assert_allclose(dataset.X.to_numpy(float), X.to_numpy(), rtol=1e-6)
        assert dataset.y.tolist() == y.tolist()
        assert not ids or dataset.X.index.tolist() == X.index.tolist()

    return check


@pytest.fixture
def counts(rng):
    """60 x 300 raw counts. The ill are sequenced four times as deeply, and only g0 and g1 truly differ."""
    is_ill = np.arange(60) % 2 == 1
    means = np.tile(rng.lognormal(5, 1.5, 300), (60, 1))
    means[:, :2] = np.where(is_ill[:, None], 100, 400)
    means[:, -10:] = 0.05
    depth = np.where(is_ill, 4, 1) * rng.lognormal(0, 0.1, 60)
    values = rng.poisson(means * depth[:, None] * rng.gamma(30, 1 / 30, means.shape))
    frame = pd.DataFrame(values, pd.Index([f"s{n}" for n in range(60)], name="sample")).add_prefix("g")
    return frame, pd.Series(np.where(is_ill, "ill", "well"), frame.index, name="label")
