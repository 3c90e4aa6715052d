"""Frames and series that a caller passes."""

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.dataset.sample_ids import aligned


@pytest.mark.parametrize("respell", [str, str.upper])
def test_labels_follow_their_ids(X, y, respell):
    shuffled = y.sample(frac=1, random_state=0).rename(respell)
    pd.testing.assert_series_equal(aligned(X, shuffled, "y"), y)
    pd.testing.assert_series_equal(aligned(X[5:], shuffled, "y"), y[5:])


def test_a_panel_is_fitted_to_the_labels_of_its_own_samples(X, y):
    X = X.assign(MYC=X.MYC + 20 * (y == "ill"))
    panel = kofn.fit_panel(X, y.sort_values(), k=1)
    assert panel.predict(X).predicted.tolist() == y.tolist()


def test_what_has_no_ids_is_paired_by_position(X, y):
    rest = y.set_axis(np.arange(24) * 2)
    for samples, values in [(X.to_numpy(), y[::-1]), (X, y.reset_index(drop=True)), (X.reset_index(), rest)]:
        assert aligned(samples, values, "y") is values


def test_ids_that_do_not_settle_the_pairs_are_refused(X, y):
    with pytest.raises(kofn.InputError, match="samples that y lacks: 's00'"):
        aligned(X, y.rename({"s00": "other"}), "y")
    with pytest.raises(kofn.InputError, match="repeats 's01'"):
        aligned(X, y.rename({"s00": "s01"}), "y")
    with pytest.raises(kofn.InputError, match=r"same row numbers.*y.loc\[X.index\]"):
        aligned(X.reset_index(), y.reset_index(drop=True)[::-1], "y")
