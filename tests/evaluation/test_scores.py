import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kofn.matrices.encoding import Encoding
from kofn.panel.regression import Regression
from kofn.targets.classes.logistic import C, fit_logistic
from kofn.targets.classes.scorer import reliability
from kofn.targets.classes.target import Classes
from kofn.targets.continuous import Continuous
from kofn.targets.kinds import scorer_for


def run_of(chances):
    return np.column_stack([chances, chances.argmax(axis=1)])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_are_scikit_learns(rng, n_classes):
    truth = rng.choice(n_classes, 200, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    chances = rng.integers(1, 4, (200, n_classes)) + np.eye(n_classes)[truth]  # Small numbers give ties.
    chances /= chances.sum(axis=1, keepdims=True)
    called = chances.argmax(axis=1)
    scores = scorer_for(Classes(truth, list(range(n_classes))), None, 5, 0).scores([run_of(chances)])
    assert {name: each.value for name, each in scores.metrics.items()} == pytest.approx(
        {
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
            "weighted_f1": metrics.f1_score(truth, called, average="weighted"),
            "auc": metrics.roc_auc_score(
                truth, chances if n_classes > 2 else chances[:, 1], multi_class="ovr"
            ),
        }
    )
    recalls = metrics.recall_score(truth, called, average=None)
    assert [each.value for each in scores.recall.values()] == pytest.approx(recalls)
    assert scores.confusion == metrics.confusion_matrix(truth, called).tolist()


def test_r2_is_scikit_learns(rng):
    truth = rng.normal(size=50)
    predicted = truth + rng.normal(size=50)
    found = scorer_for(Continuous(truth), None, 5, 0).headline([predicted[:, None]])
    assert found.low < found.value == pytest.approx(metrics.r2_score(truth, predicted))


def test_intervals_of_a_fixed_classifier_cover_its_accuracy(rng):
    truth = np.repeat([0, 1], [15, 45])
    scorer = scorer_for(Classes(truth, ["a", "b"]), None, None, 0)
    found = [scorer.headline([run_of(np.eye(2)[truth ^ (rng.random(60) > 0.85)])]) for _ in range(300)]
    assert 0.93 <= np.mean([each.low <= 0.85 <= each.high for each in found]) < 1


def test_a_perfect_small_class_is_not_certain():
    truth = np.repeat([0, 1], [8, 80])
    recall = (
        scorer_for(Classes(truth, ["a", "b"]), None, None, 0).scores([run_of(np.eye(2)[truth])]).recall["a"]
    )
    assert (recall.low, recall.high) == pytest.approx((0.67, 1), abs=0.01)  # Wilson's, for 8 of 8.


def test_errors_that_come_by_site_widen_the_interval():
    sites = np.arange(400) // 40
    labels = Classes(np.arange(400) % 2, ["a", "b"])
    run = run_of(np.eye(2)[labels.values ^ (sites < 2)])
    alone, grouped = (scorer_for(labels, groups, None, 0).headline([run]) for groups in (None, sites))
    assert grouped.high - grouped.low > 4 * (alone.high - alone.low)


def test_a_paired_lead_is_seen_where_the_intervals_overlap():
    truth = np.arange(200) % 2
    scorer = scorer_for(Classes(truth, ["a", "b"]), None, None, 0)
    better, worse = ([run_of(np.eye(2)[truth ^ (np.arange(200) < errors)])] for errors in (60, 70))
    scores = scorer.scores(worse, scorer.draws(better))
    assert scores.headline.high > scorer.headline(better).low
    assert (
        0
        < scores.lead["balanced_accuracy"].low
        < scores.lead["balanced_accuracy"].value
        == pytest.approx(0.05)
    )


@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("logistic", LogisticRegression(C=C, class_weight="balanced", tol=1e-10, max_iter=1000)),
        ("svc", SVC(class_weight="balanced")),
    ],
)
def test_classifiers_are_scikit_learns_one_versus_rest(cohort, kind, peer):
    (X, y), (new, _) = cohort(classes=list("abc"), effect=1), cohort(seed=1)
    model = Regression.fit(*Encoding.fit(X), Classes.of(y), kind)
    logs = model.margins(new.to_numpy()) / (2 if kind == "svc" else 1)
    margins = make_pipeline(StandardScaler(), OneVsRestClassifier(peer)).fit(X, y).decision_function(new)
    assert logs - logs[:, :1] == pytest.approx(margins - margins[:, :1], abs=2e-3)


def test_newton_copes_with_a_rare_class_that_an_outlier_separates(rng):
    inputs = StandardScaler().fit_transform(np.column_stack([np.arange(3000) < 2, rng.normal(size=3000)]))
    members = np.arange(3000) < 2
    peer = LogisticRegression(C=C, class_weight="balanced", tol=1e-10, max_iter=1000).fit(inputs, members)
    assert np.append(*fit_logistic(inputs, members[None])) == pytest.approx(
        [*peer.coef_[0], *peer.intercept_], abs=1e-3
    )


def test_the_regressor_is_ridge(cohort):
    X, _ = cohort()
    y = X.pop("g0")
    model = Regression.fit(*Encoding.fit(X), Continuous.of(y), "logistic")
    expected = make_pipeline(StandardScaler(), Ridge(X.shape[1])).fit(X, y).predict(X)
    assert model.margins(X.to_numpy())[:, 0] == pytest.approx(expected)


def test_true_probabilities_lie_on_the_diagonal_whatever_the_mix(rng):
    truth = (rng.random(40_000) < 0.2).astype(int)
    chance = 1 / (1 + np.exp(-2 * rng.normal(2 * truth - 1)))
    stated, found, _ = reliability(np.column_stack([1 - chance, chance]), truth, np.array([0.5, 0.5]), [1])
    assert found == pytest.approx(stated, abs=0.03)
