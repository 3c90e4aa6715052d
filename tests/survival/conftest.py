import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_study():
    def make(n=150, seed=0, effect=1.0, width=12):
        """RISK raises the hazard, and STORAGE follows the length of follow-up alone. Months are whole."""
        generator = np.random.default_rng(seed)
        names = ["RISK", "STORAGE", *(f"noise{place}" for place in range(width - 2))]
        X = pd.DataFrame(generator.normal(size=(n, width)), [f"S{seed}-{row}" for row in range(n)], names)
        death = generator.exponential(60 * np.exp(-effect * X["RISK"]))
        contact = 60 * np.exp(0.8 * X["STORAGE"].to_numpy())
        y = np.rec.fromarrays([death <= contact, np.ceil(np.minimum(death, contact))], names="event,time")
        return (X + 8).round(3).rename_axis("sample"), y

    return make
