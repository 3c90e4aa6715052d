"""A small seeded part of benchmarks/error_rates.py."""

import pandas as pd
import pytest
from scipy import stats

from error_rates import simulate
from simulated import families


def assert_rare(happened, rate):
    """So few studies can only refute a rate: in all the designs together, and in each."""
    happened = happened.dropna()
    counts = happened.groupby(level=0).agg(["sum", "size"])
    counts.loc["all"] = counts.sum()
    chances = stats.binom.sf(counts["sum"] - 1, counts["size"], rate)
    assert (chances > 0.005).all(), f"{happened.name}:\n{counts[counts['sum'] > 0]}"


def drawn(family, has_signal):
    return pd.concat({each.name: simulate(each, has_signal, each.in_ci) for each in families()[family]})


@pytest.mark.parametrize("family", families())
def test_noise_is_seldom_said_to_predict(family):
    said = drawn(family, has_signal=False)
    assert_rare(said["predicts"], 0.05)
    assert_rare(said["select"], 0.05)


@pytest.mark.parametrize("family", families())
def test_a_clear_signal_is_found(family):
    said = drawn(family, has_signal=True)
    assert_rare(said["asked"], 0.01)
