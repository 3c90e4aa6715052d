import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def outcome():
    def draw(kind, risk, seed=0):
        """An outcome of this kind that rises with `risk`, as columns of a table."""
        generator = np.random.default_rng([seed, 7])
        if kind == "classes":
            return {"y": np.where(risk + generator.logistic(size=len(risk)) > 0, "case", "control")}
        if kind == "continuous":
            return {"y": risk + generator.normal(size=len(risk))}
        death, contact = generator.exponential(np.exp(-risk)), generator.exponential(3, len(risk))
        return {"y": 1 + 50 * np.minimum(death, contact), "event": (death < contact).astype(int)}

    return draw


@pytest.fixture(scope="session")
def genes():
    def draw(n, seed=0, width=30):
        values = np.random.default_rng(seed).normal(size=(n, width))
        ids = pd.Index([f"S{seed}x{row}" for row in range(n)], name="sample")
        return pd.DataFrame(values, ids, [f"g{place}" for place in range(width)])

    return draw
