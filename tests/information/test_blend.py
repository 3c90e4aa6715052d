import itertools

import numpy as np
import pytest
from scipy.stats import norm, rankdata
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

import kofn
from kofn.information.binned import BinnedInformation
from kofn.information.binning import bin_columns
from kofn.information.blend import balancing_weights
from kofn.information.copula import DISCRIMINANT_RIDGE, RIDGE, CopulaInformation
from kofn.matrices.columns import Columns
from kofn.targets.reading import as_target


@pytest.fixture
def table(rng):
    y = np.repeat([0, 1, 2], [40, 20, 10])
    return rng.normal(size=(70, 6)) + rng.normal(size=(3, 6))[y], y


@pytest.mark.parametrize("order", [1, 2, 3])
def test_copula_is_half_the_log_ratio_of_determinants(table, order):
    X, y = table
    weights = np.array([1, 2, 4])
    scores = norm.ppf((rankdata(X, axis=0) - 0.5) / len(y)).repeat(weights[y], axis=0)
    scores, repeated = scores / scores.std(axis=0), y.repeat(weights[y])
    total = np.cov(scores.T, bias=True) + RIDGE * np.eye(6)
    within = np.mean([np.cov(scores[repeated == c].T, bias=True) for c in range(3)], axis=0) + RIDGE * np.eye(
        6
    )
    blocks = [np.ix_(subset, subset) for subset in itertools.combinations(range(6), order)]
    expected = [0.5 * np.log2(np.linalg.det(total[b]) / np.linalg.det(within[b])) for b in blocks]
    assert CopulaInformation(X.T, y, weights).about_label(order) == pytest.approx(expected)


def test_the_discriminant_part_is_the_information_about_ridge_scores(table):
    X, y = table[0][:60], table[1][:60]
    scores = norm.ppf((rankdata(X, axis=0) - 0.5) / 60)
    scores /= scores.std(axis=0)
    within = (40 * np.cov(scores[:40].T, bias=True) + 20 * np.cov(scores[40:].T, bias=True)) / 60
    gap = scores[:40].mean(axis=0) - scores[40:].mean(axis=0)
    teacher = scores @ np.linalg.solve(within + DISCRIMINANT_RIDGE * 6 / 60 * np.eye(6), gap)
    residuals = scores - LinearRegression().fit(teacher[:, None], scores).predict(teacher[:, None])
    total, rest = (np.cov(part.T, bias=True) + RIDGE * np.eye(6) for part in (scores, residuals))
    blocks = [np.ix_(subset, subset) for subset in itertools.combinations(range(6), 3)]
    expected = [0.5 * np.log2(np.linalg.det(total[b]) / np.linalg.det(rest[b])) for b in blocks]
    assert CopulaInformation(X.T, y, np.ones(2)).about_discriminant(3) == pytest.approx(expected)


def test_more_classes_than_features(rng):
    y = np.arange(600) % 12
    X = rng.normal(size=(600, 8))
    X[:, :3] += 0.5 * y[:, None]
    assert kofn.SelectKofN(3).fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]


def test_class_weights_repeat_samples(table):
    X, y = table
    weights = balancing_weights(np.bincount(y))
    assert len(set(weights * np.bincount(y))) == 1
    codes = bin_columns(Columns(X), np.full(6, 3))
    rows = codes.to_array().repeat(weights[y], axis=0)
    expected = [
        mutual_info_score(rows[:, subset] @ [1, 3, 9], y.repeat(weights[y])) / np.log(2)
        for subset in itertools.combinations(range(6), 3)
    ]
    weighted = BinnedInformation(codes, as_target(y, 70).codes, weights)
    assert weighted.about_label(3) == pytest.approx(expected)


def test_the_order_of_rows_and_a_monotone_scale_change_nothing(table, rng):
    X, y = table
    rows = rng.permutation(70)
    first, second = (
        kofn.build_problem(*data, 3, estimator="blend").hamiltonian.binary_terms()
        for data in ((X, y), (np.exp(X[rows]), y[rows]))
    )
    assert second == pytest.approx(first)


def test_mutations_beat_continuous_noise_with_more_cells(rng):
    y = np.arange(150) % 2
    mutations = rng.random((150, 3)) < np.where(y, 0.55, 0.1)[:, None]
    X = np.column_stack([mutations, rng.normal(size=(150, 30))])
    assert kofn.SelectKofN(3).fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]
    assert kofn.SelectKofN(3, estimator="binned").fit(X, y).get_support(indices=True).min() > 2


def test_a_small_class_gets_its_marker(rng):
    y = np.repeat([0, 1, 2], [300, 300, 12])
    X = rng.normal(size=(612, 20))
    X[:, :10] += 1.2 * (y == 1)[:, None]
    X[:, 10] += 3 * (y == 2)
    assert kofn.SelectKofN(4).fit(X, y).get_support()[10]
    assert not kofn.SelectKofN(4, estimator="binned").fit(X, y).get_support()[10]
