"""How well a panel covers each of many classes, as a probe panel must its cell types."""

from typing import Any

import numpy as np

from kofn.evaluation.results import Evaluation
from kofn.matrices.correlation import centred_ranks, standardised
from kofn.panel.training import Training
from kofn.report.text import without_empty_columns
from kofn.runtime.sections import Section, Table
from kofn.runtime.wording import listed
from kofn.targets.classes.target import Classes

_MARKER_AUC = 0.75
_SHRINKAGE = 0.1
_MOST_SAMPLES_A_CLASS = 1000
_PROBE_PANEL = 20  # From this size, the table is on the first screen.


def coverage_section(training: Training, evaluation: Evaluation | None) -> Section:
    target = training.target
    if not isinstance(target, Classes) or target.kind != "classes" or len(target.labels) < 3:
        return Section("")
    coverage = _coverage(training, target)
    if evaluation:
        confusion = np.array(evaluation.cross_validation.scores.confusion)
        for each, hits, true, called in zip(
            coverage.values(), confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True
        ):
            each["recall"] = hits / true if true else None
            each["precision"] = hits / called if called else None
    rows = [
        [
            name,
            f"{each['n_samples']:,}",
            *("" if each.get(rate) is None else f"{each[rate]:.2f}" for rate in ("recall", "precision")),
            each["nearest"],
            f"{each['distance']:.1f}",
            listed(each["markers"], 2) or "none",
        ]
        for name, each in sorted(coverage.items(), key=lambda pair: pair[1]["distance"])
    ]
    header = ["class", "samples", "recall", "precision", "nearest class", "distance", "markers"]
    caption = (
        "The least covered class is first. Distance is in standard deviations, over the whole panel: at 2, "
        "about one sample in six is taken for the nearest class, and at 4, one in forty. A marker is higher "
        f"in its class than in the others, with an AUC of {_MARKER_AUC} or more."
    )
    if evaluation:
        caption += " Recall and precision are from held-out samples."
    table = Table(*without_empty_columns(header, rows, "<>>><><"), caption)
    is_brief = len(training.selection.names) >= _PROBE_PANEL
    return Section("How well each class is covered", [table], {"coverage": coverage}, is_brief=is_brief)


def _coverage(training: Training, target: Classes) -> dict[str, dict[str, Any]]:
    names = np.array(training.selection.names, object)
    members = [np.flatnonzero(target.values == place) for place in range(len(target.labels))]
    members = [own[:: 1 + len(own) // _MOST_SAMPLES_A_CLASS] for own in members]
    classes = np.repeat(np.arange(len(members)), list(map(len, members)))
    is_member = classes == np.arange(len(members))[:, None]
    sizes = is_member.sum(axis=1, keepdims=True)
    columns = training.search.table.columns.read(training.search.X.columns.get_indexer(names))
    values = standardised(columns[:, np.concatenate(members)])
    aucs = 0.5 + is_member @ centred_ranks(values)[0].T / (sizes * (len(classes) - sizes))
    distances = _distances(values, classes)
    coverage = {}
    for place, label in enumerate(target.labels):
        best = np.argsort(-aucs[place], kind="stable")
        coverage[str(label)] = {
            "n_samples": int(np.count_nonzero(target.values == place)),
            "markers": names[best[aucs[place, best] >= _MARKER_AUC]].tolist(),
            "nearest": str(target.labels[distances[place].argmin()]),
            "distance": float(distances[place].min()),
        }
    return coverage


def _distances(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Between each two classes, along a linear discriminant that was fitted to the other half of them."""
    sizes = np.bincount(classes)
    is_odd = np.arange(len(classes)) % 2 == 1
    is_alone = sizes[classes] == 1  # Such a sample has to serve in both halves.
    gaps = np.zeros((len(sizes), len(sizes)))
    variances = np.zeros_like(gaps)
    for is_fitted in (is_odd, ~is_odd):
        scores = _discriminants(values[:, is_fitted | is_alone], classes[is_fitted | is_alone]) @ values
        for place in range(len(sizes)):
            own = scores[:, (~is_fitted | is_alone) & (classes == place)]
            leads = own[place] - own
            gaps[place] += leads.mean(axis=1) / 2
            variances[place] += leads.var(axis=1) / 2
    distances = (gaps + gaps.T).clip(min=0) / np.sqrt((variances + variances.T) / 2).clip(min=1e-9)
    np.fill_diagonal(distances, np.inf)
    return distances


def _discriminants(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A row of weights for each class. The classes count alike in the covariance."""
    sizes = np.bincount(classes)
    means = np.array([values[:, classes == place].mean(axis=1) for place in range(len(sizes))])
    residuals = values - means[classes].T
    covariance = (residuals / sizes[classes]) @ residuals.T / len(sizes)
    shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * np.eye(len(values)) / values.shape[1]
    return np.linalg.solve(shrunk, means.T).T
