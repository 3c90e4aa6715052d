"""Panels and scores on the data that scikit-learn ships. A change that moves one must mean to."""

import json
from pathlib import Path

import pytest
from sklearn import datasets

import kofn

GOLDEN = Path(__file__).with_name("golden.json")
CUBO = {"objective": "entropy-cubo"}
SELECTIONS = {
    "cancer": ("breast_cancer", {"k": 5, **CUBO}),
    "cancer-screened": ("breast_cancer", {"k": 4, "pool_size": 12, "include": ["mean texture"], **CUBO}),
    "cancer-groups": ("breast_cancer", {"k": 3, "pool_size": 10, "strategy": "groups", **CUBO}),
    "wine-binned": ("wine", {"k": 4, "estimator": "binned"}),
    "wine-mrmr": ("wine", {"k": 4, "objective": "mrmr"}),
    "digits": ("digits", {"k": 6, "pool_size": 20, "objective": "full-qubo"}),
    "diabetes": ("diabetes", {"k": 3, "target_type": "continuous", **CUBO}),
    "cancer-default": ("breast_cancer", {"k": 5}),
    "digits-default": ("digits", {"k": 10, "include": ["pixel_0_1"]}),
    "diabetes-default": ("diabetes", {"k": 3, "target_type": "continuous"}),
}
EVALUATIONS = {
    "cancer": ("breast_cancer", {"k": 3, "folds": 3, "sweep": [1, 5], **CUBO}),
    "wine-svc": ("wine", {"k": 2, "folds": 3, "sweep": [], "classifier": "svc", **CUBO}),
    "diabetes": ("diabetes", {"k": 3, "folds": 3, "sweep": [], **CUBO}),
    "wine-default": ("wine", {"k": 3, "folds": 3, "sweep": [1]}),
}


def load(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)


def selected(name, options):
    selection = kofn.SelectKofN(**options).fit(*load(name)).selection_
    return {"features": selection.names, "numbers": {"energy": selection.energy}}


def evaluated(name, options):
    result = kofn.evaluate(*load(name), **options)
    validation = result.validation
    numbers = {metric: score.value for metric, score in validation.scores.metrics.items()}
    numbers |= {baseline: scores.headline.value for baseline, scores in validation.baselines.items()}
    numbers |= {f"k={k}": score.value for k, score in result.sweep.curves["kofn"].items()}
    numbers |= {"low": validation.scores.headline.low, "stability": result.stability.index}
    return {"features": result.panel.features, "numbers": numbers}


def check(found, kind, case):
    expected = json.loads(GOLDEN.read_text("utf-8"))[kind][case]
    assert found["features"] == expected["features"]
    assert found["numbers"] == pytest.approx(expected["numbers"], abs=1e-6)


@pytest.mark.parametrize("case", SELECTIONS)
def test_the_panel_is_the_golden_one(case):
    check(selected(*SELECTIONS[case]), "selections", case)


@pytest.mark.parametrize("case", EVALUATIONS)
def test_the_scores_are_the_golden_ones(case):
    check(evaluated(*EVALUATIONS[case]), "evaluations", case)
