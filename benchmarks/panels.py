"""How well panels predict, beside peers on the same folds. See docs/benchmarks.md.

Usage: python benchmarks/panels.py [tables other-tables interactions madelon]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import instances
import kofn
from planted import parity_table

SIZES = (5, 10, 20)
TABLES = (
    *("tcga_3tissue_rna", "tcga_brca_multiomics", "cptac_colon_rna", "pair_msi_tcga"),
    *("all_chiaretti", "golub", "srbct", "skf_lymphoma"),
)
OTHER_TABLES = ("tcga_crc_counts", "pair_er_vdx", "pair_er_nki", "pair_msi_cptac", "tcga_3tissue_rna_mut")
PRAZNIK = """
arguments <- commandArgs(TRUE)
codes <- readBin(arguments[1], "integer", file.size(arguments[1]), size = 1)
codes <- matrix(codes, nrow = as.integer(arguments[2]))
X <- list2DF(lapply(2:ncol(codes), function(j) factor(codes[, j])))
names(X) <- seq_along(X)
for (method in c(praznik::MRMR, praznik::JMI))
    cat(method(X, factor(codes[, 1]), as.integer(arguments[3]), threads = 1)$selection - 1, "\\n")
"""


def fcq(X: np.ndarray, f: np.ndarray) -> list[int]:
    """mrmr_selection's default rule. The package itself needs a minute for each of these fits."""
    scaled, picks, redundancy = StandardScaler().fit_transform(X), [int(f.argmax())], 0.0
    while len(picks) < max(SIZES):
        redundancy += np.abs(scaled.T @ scaled[:, picks[-1]] / len(X)).clip(min=0.001)
        scores = f / redundancy
        scores[picks] = -np.inf
        picks.append(int(scores.argmax()))
    return picks


def praznik(X: np.ndarray, y: np.ndarray) -> list[list[int]]:
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "codes"), Path(folder, "peer.R")
        np.vstack([y, kofn.discretize(X).T]).astype(np.uint8).tofile(data)
        script.write_text(PRAZNIK)
        command = [os.environ.get("RSCRIPT", "Rscript"), script, data, str(len(y)), str(max(SIZES))]
        return [list(map(int, line.split())) for line in subprocess.check_output(command).splitlines()]


def peers(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Each peer's ranking, best first."""
    from fastcan import FastCan

    varying = np.flatnonzero(X.std(axis=0) > 0)
    X = X[:, varying]
    f = np.nan_to_num(f_classif(X, y)[0])
    trees = ExtraTreesClassifier(200, random_state=0).fit(X, y)
    rankings = {
        "ANOVA": np.argsort(-f),
        "extra trees": np.argsort(-trees.feature_importances_),
        "fastcan": FastCan(max(SIZES), verbose=0).fit(X, np.eye(y.max() + 1)[y][:, 1:]).indices_,
        "mRMR (FCQ)": fcq(X, f),
        **dict(zip(("praznik MRMR", "praznik JMI"), praznik(X, y), strict=True)),
    }
    return {name: varying[ranking] for name, ranking in rankings.items()}


def folds(name: str, n_repeats: int = 2) -> Iterator[tuple[np.ndarray, np.ndarray, Callable[..., float]]]:
    """Each fold's training rows, and a function that scores a panel on its test rows."""
    frame, labels = instances.read_table(name)
    if name.endswith("counts"):
        frame = np.log2(1 + 1e6 * frame.div(frame.sum(axis=1), axis=0))
    y = pd.factorize(labels, sort=True)[0]
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=n_repeats, random_state=0).split(y, y):
        X = frame.fillna(frame.iloc[train].median()).to_numpy()

        def score(panel, X=X, train=train, test=test):
            model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
            model.fit(X[:, panel][train], y[train])
            return balanced_accuracy_score(y[test], model.predict(X[:, panel][test]))

        yield X[train], y[train], score


def sweep(X: np.ndarray, y: np.ndarray, sizes: tuple[int, ...], **settings: object) -> dict[int, list[int]]:
    """The panels that `SelectKofN` gives for each k, with the screening done once."""
    search = kofn.SelectKofN(max(sizes), **settings).search(X, y)
    return {k: [feature.index for feature in search.with_params(k=k).run().features] for k in sizes}


def accuracy(names: tuple[str, ...]) -> None:
    rows = []
    for name in names:
        for X, y, score in folds(name):
            rows += [(name, k, "kofn", score(panel)) for k, panel in sweep(X, y, SIZES).items()]
            rows += [(name, k, peer, score(best[:k])) for peer, best in peers(X, y).items() for k in SIZES]
    scores = pd.DataFrame(rows, columns=["table", "k", "method", "score"])
    for index in (["k", "table"], "k"):
        print(scores.pivot_table("score", index, "method", sort=False).round(3).to_string(), flush=True)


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
    splits = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(model, *instances.read_table("madelon"), cv=splits, scoring="balanced_accuracy")
    print(f"madelon, five nearest neighbours: {scores.mean():.3f} (target 0.85)", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Two lymphoma classes have fewer samples than there are folds.
    benchmarks = {
        "tables": lambda: accuracy(TABLES),
        "other-tables": lambda: accuracy(OTHER_TABLES),
        "interactions": interactions,
        "madelon": madelon,
    }
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
