"""A small seeded part of benchmarks/error_rates.py."""

import pandas as pd
import pytest
from scipy import stats

from error_rates import CLAIMS, simulate
from simulated import families


def assert_rare(happened, rate):
    """So few studies can only refute a rate: in all the designs together, and in each."""
    happened = happened.dropna().astype(int)
    counts = happened.groupby(level=0).agg(["sum", "size"])
    counts.loc["all"] = counts.sum()
    chances = stats.binom.sf(counts["sum"] - 1, counts["size"], rate)
    assert (chances > 0.005).all(), f"{happened.name}:\n{counts[counts['sum'] > 0]}"


def drawn(family, has_signal):
    designs = [each for each in families()[family] if each.in_ci]
    said = pd.concat({each.name: simulate(each, has_signal, each.in_ci) for each in designs})
    return said.reindex(columns=CLAIMS)


@pytest.mark.parametrize("family", families())
def test_noise_is_seldom_said_to_predict(family):
    said = drawn(family, has_signal=False)
    assert_rare(said["predicts"], 0.05)
    assert_rare(said["select"], 0.05)
    assert_rare(said["false interaction"], 0.05)


@pytest.mark.parametrize("family", families())
def test_a_clear_signal_is_found(family):
    said = drawn(family, has_signal=True)
    assert_rare(said["asked"], 0.01)
    assert_rare(1 - said["predicts"], 0.1)
    assert_rare(said["false interaction"], 0.05)
    assert_rare(1 - said["true interaction"], 0.1)
    assert_rare(1 - said["covered"], 0.08)
    # If the median lies between 0.8 and 1.25, at most half of the slopes lie beyond either.
    slopes = said["slope"].dropna()
    assert_rare(slopes < 0.8, 0.5)
    assert_rare(slopes > 1.25, 0.5)
    assert not said["negative"].any()
