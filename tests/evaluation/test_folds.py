import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold

import kofn
from kofn.dataset.folds import make_folds
from kofn.evaluation.permutations import permutation
from kofn.targets.classes.target import Classes


def imbalance(numbers, classes):
    table = np.zeros((numbers.max() + 1, classes.max() + 1))
    np.add.at(table, (numbers, classes), 1)
    return (table / table.sum(axis=0)).std(axis=0).mean()


@pytest.mark.parametrize("seed", range(3))
def test_groups_stay_whole_and_balance_as_well_as_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(40), rng.geometric(0.05, 40))
    classes = np.where(rng.random(len(groups)) < 0.8, groups % 3, rng.integers(0, 3, len(groups)))
    folds = make_folds(Classes(classes, list("abc")), groups, 5, 2, seed)
    peer = np.empty(len(groups), int)
    for fold, (_, test) in enumerate(StratifiedGroupKFold(5).split(classes, classes, groups)):
        peer[test] = fold
    for numbers in folds.numbers:
        assert len(set(zip(groups, numbers, strict=True))) == 40
        assert imbalance(numbers, classes) <= imbalance(peer, classes) + 0.002
    assert (folds.numbers[0] != folds.numbers[1]).any()


@pytest.mark.parametrize(
    ("sizes", "count", "scored", "words"),
    [
        ([20, 3], 5, 23, "Fewer than 5 samples have the class 'b'"),
        ([3, 3], 3, 6, "too few samples for 5 folds, so 3"),
        ([20, 20, 1], 5, 40, "Only one sample has the class 'c'"),
    ],
)
def test_small_classes_are_explained(sizes, count, scored, words):
    labels = Classes(np.repeat(range(len(sizes)), sizes), list("abc")[: len(sizes)])
    folds = make_folds(labels, None, 5, 1, 0)
    assert (folds.count, len(folds.scored)) == (count, scored)
    assert words in " ".join(folds.notes)


def test_a_class_that_is_one_site_cannot_be_tested():
    classes = np.repeat([0, 1], 20)
    with pytest.raises(kofn.InputError, match="Only one group has the class 'a'"):
        make_folds(Classes(classes, ["a", "b"]), classes * (1 + np.arange(40) % 4), 5, 1, 0)


def test_shuffles_respect_the_groups(rng):
    groups = np.arange(60) // 3
    traded = (groups % 2)[permutation(groups % 2, groups, rng)]
    assert len(set(zip(groups, traded, strict=True))) == 20
    assert (traded != groups % 2).any()
    rows = permutation(np.arange(60) % 2, groups, rng)
    assert (groups[rows] == groups).all()
    assert sorted(rows) == list(range(60)) != rows.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_folds_without_groups_are_scikit_learns(seed):
    y = np.random.default_rng(seed).permutation(np.repeat([2, 0, 1], [31, 17, 6]))
    folds = make_folds(Classes.of(pd.Series(y)), None, 5, 2, seed).each()
    theirs = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed).split(y, y)
    assert [fold.tested.tolist() for fold in folds] == [tested.tolist() for _, tested in theirs]
