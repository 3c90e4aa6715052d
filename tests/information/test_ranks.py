import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr

from kofn.matrices.correlation import centred_ranks, rank_correlations, standardised


def test_ranks_match_scipy_through_ties_and_gaps(rng):
    rows = rng.integers(6, size=(5, 40)).astype(float)
    assert rank_correlations(centred_ranks(rows), centred_ranks(rows[:1])) == pytest.approx(
        np.abs(spearmanr(rows.T).statistic[0]), abs=1e-6
    )
    rows[rng.random(rows.shape) < 0.2] = np.nan
    expected = rankdata(rows, axis=1, nan_policy="omit")
    assert centred_ranks(rows)[0] == pytest.approx(np.nan_to_num(expected - np.nanmean(expected, 1)[:, None]))


@pytest.mark.parametrize("unit", [1e-300, 0.1, 1e300])
def test_any_unit_is_standardised_and_a_constant_becomes_zeros(rng, unit):
    rows = np.stack([rng.normal(size=1001), np.full(1001, 0.7)])
    expected = (rows[0] - rows[0].mean()) / (rows[0].std() * 1001**0.5)
    assert standardised(rows * unit) == pytest.approx(np.stack([expected, np.zeros(1001)]))


@pytest.mark.parametrize("n_samples", [7, 200, 8000, 20_000])
def test_constant_rows_are_standardised_to_zeros_and_faint_ones_are_not(rng, n_samples):
    levels = rng.random((20, 1)) * 10.0 ** np.arange(-10, 10)[:, None]
    assert not standardised(levels.repeat(n_samples, axis=1)).any()
    noise = rng.normal(size=(20, n_samples))
    assert standardised(levels * (1 + 1e-8 * noise)) == pytest.approx(standardised(noise), abs=1e-6)
