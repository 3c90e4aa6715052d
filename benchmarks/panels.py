"""How well panels predict, beside peers on the same folds. See docs/benchmarks.md.

Usage: python benchmarks/panels.py [NAME ...], where the names are at the end of this file.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kofn
import peer_selectors
import real_tables
from peer_selectors import SIZES
from planted import parity_table

TABLES = (
    *("tcga_3tissue_rna", "tcga_brca_multiomics", "cptac_colon_rna", "pair_msi_tcga"),
    *("all_chiaretti", "golub", "srbct", "skf_lymphoma"),
)
OTHER_TABLES = ("tcga_crc_counts", "pair_er_vdx", "pair_er_nki", "pair_msi_cptac", "tcga_3tissue_rna_mut")
STRATIFIED = model_selection.RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)


class Task(NamedTuple):
    """How one kind of table is split, and how a panel is scored. No `scoring` is the model's own."""

    target_type: str
    splitter: Any
    peers: Callable[[np.ndarray, np.ndarray], peer_selectors.Panels]
    model: Any
    scoring: str | None = None


def classes(splitter: Any = STRATIFIED, class_weight: str | None = "balanced") -> Task:
    model = LogisticRegression(max_iter=500, class_weight=class_weight)
    return Task("classes", splitter, peer_selectors.for_classes, model, "balanced_accuracy")


def numbers() -> Task:
    splitter = model_selection.RepeatedKFold(n_splits=5, n_repeats=2, random_state=0)
    return Task("continuous", splitter, peer_selectors.for_numbers, RidgeCV(np.logspace(-2, 4, 13)))


def survival() -> Task:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    return Task("survival", STRATIFIED, peer_selectors.for_survival, CoxPHSurvivalAnalysis(alpha=10))


def sweep(X: np.ndarray, y: np.ndarray, sizes: tuple[int, ...], **settings: object) -> dict[int, list[int]]:
    """The panels that `SelectKofN` gives for each k, with the table read once."""
    search = kofn.SelectKofN(max(sizes), **settings).search(X, y)
    return {k: [feature.index for feature in search.with_params(k=k).run().features] for k in sizes}


def scores_on(folder: str, name: str, task: Task) -> list[tuple[str, str, int, float]]:
    table, outcomes = real_tables.read(folder, name)
    y = pd.factorize(outcomes, sort=True)[0] if task.target_type == "classes" else np.asarray(outcomes)
    rows = []
    for train, test in task.splitter.split(y, y["event"] if y.dtype.names else y):
        gaps = np.isnan(table)
        X = np.where(gaps, np.nanmedian(table[train], axis=0), table) if gaps.any() else table
        X = X[:, np.ptp(X[train], axis=0) > 0]
        ours = sweep(X[train], y[train], SIZES, target_type=task.target_type)
        for method, panels in {"kofn": ours.values(), **task.peers(X[train], y[train])}.items():
            for k, panel in zip(SIZES, panels, strict=True):
                model = make_pipeline(StandardScaler(), clone(task.model)).fit(X[:, panel][train], y[train])
                scorer = get_scorer(task.scoring) or type(model).score
                rows.append((name, method, k, scorer(model, X[:, panel][test], y[test])))
    return rows


def accuracy(folder: str, task: Task, names: tuple[str, ...] = ()) -> None:
    rows = [row for name in names or real_tables.names_in(folder) for row in scores_on(folder, name, task)]
    scores = pd.DataFrame(rows, columns=["table", "method", "k", "score"])
    by_table = scores.pivot_table("score", "table", "method", sort=False)
    print(by_table.round(3).to_string())
    print(scores.pivot_table("score", "k", "method", sort=False, margins=True).round(4).to_string())
    best = by_table.drop(columns="kofn").mean().idxmax()
    lead = by_table["kofn"] - by_table[best]
    print(
        f"{folder}: {lead.mean():+.4f} against {best}, with a standard error of {lead.sem():.4f}", flush=True
    )


def interactions(runs: int = 10) -> None:
    for order, n_features in ((2, 2000), (3, 200)):
        for k, n_markers in ((order, 0), (10, 20)):
            for binary in (True, False):
                hits = 0
                for seed in range(runs):
                    X, y = parity_table(order, n_features, n_markers, binary, seed)
                    names = kofn.SelectKofN(k).fit(X, y).get_feature_names_out()
                    hits += sum(name.startswith("part") for name in names) == order
                kind = "binary" if binary else "continuous"
                print(f"parity of {order} in {n_features} {kind}, k = {k}: {hits} of {runs}", flush=True)


def madelon() -> None:
    model = make_pipeline(kofn.SelectKofN(10), StandardScaler(), KNeighborsClassifier(5))
    splits = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
    scores = model_selection.cross_val_score(
        model, *real_tables.read("tables", "madelon"), cv=splits, scoring="balanced_accuracy"
    )
    print(f"madelon, five nearest neighbours: {scores.mean():.3f} (target 0.85)", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Two lymphoma classes have fewer samples than there are folds.
    held_out = model_selection.StratifiedShuffleSplit(3, test_size=0.4, random_state=0)
    benchmarks = {
        "omics": lambda: accuracy("omics", classes()),
        "singlecell": lambda: accuracy("singlecell", classes(held_out)),
        "regression": lambda: accuracy("regression", numbers()),
        "survival": lambda: accuracy("survival", survival()),
        "tables": lambda: accuracy("tables", classes(class_weight=None), TABLES),
        "other-tables": lambda: accuracy("tables", classes(class_weight=None), OTHER_TABLES),
        "interactions": interactions,
        "madelon": madelon,
    }
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
