"""`Normaliser` as a step of scikit-learn's, from which it does not inherit."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from kofn.data import Normaliser

ILL = np.arange(40) % 2
PLATES = np.repeat(["first", "second"], 20)


@pytest.fixture
def counts(rng):
    means = np.full((40, 12), 200.0)
    means[ILL == 1, :2] *= 3
    means[PLATES == "second", 5] *= 4
    return pd.DataFrame(rng.poisson(means)).add_prefix("G")


def test_a_search_clones_it_and_sets_its_options(counts):
    pipeline = make_pipeline(Normaliser(), LogisticRegression())
    search = GridSearchCV(pipeline, {"normaliser__size_factors": ["total"]}, cv=2).fit(counts, ILL)
    assert search.best_score_ == 1
    assert repr(search.best_estimator_[0]) == "Normaliser(size_factors='total')"
    assert pipeline[0].size_factors == "auto"
    with pytest.raises(NotFittedError):
        pipeline[0].transform(counts)


def test_batches_are_routed_to_it(counts):
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(Normaliser()).fit(counts, ILL, batches=PLATES)
        routed = pipeline.transform(counts, batches=PLATES)
    assert routed.equals(Normaliser().fit_transform(counts, ILL, PLATES))
    assert np.ptp(routed.G5.groupby(PLATES).mean()) < 0.01
