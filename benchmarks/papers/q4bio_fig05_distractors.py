"""Q4Bio Fig. 5: mRmR by groups of 100 against three filters, on mutations among distractors.

The distractors are the RNA features, each shuffled. The score is the weighted F1 of five folds.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from paper import Run
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier

import kofn
from hrqaoa import read_table

MRMR = {"objective": "mrmr", "estimator": "binned", "strategy": "groups", "solver": "qbsolv"}
ALL = "all features"


def information_with(indicators: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Of every feature with `codes`. `indicators` is samples x features x bins."""
    joint = np.tensordot(np.eye(codes.max() + 1, dtype=np.float32)[codes], indicators, (0, 0)) / len(codes)
    apart = joint.sum(axis=0) * joint.sum(axis=2, keepdims=True)
    return (joint * np.log2(np.divide(joint, apart, out=np.ones_like(joint), where=joint > 0))).sum(
        axis=(0, 2)
    )


def mifs_nd(X: np.ndarray, indicators: np.ndarray, relevance: np.ndarray, k: int) -> list[int]:
    """Hoque et al. (2014): the next feature has the best rank in relevance less its rank in redundancy."""
    chosen = [int(relevance.argmax())]
    redundancy = np.zeros(len(relevance))
    while len(chosen) < k:
        redundancy += information_with(indicators, X[:, chosen[-1]])
        rest = np.delete(np.arange(len(relevance)), chosen)
        lead = rankdata(relevance[rest], "min") - rankdata(redundancy[rest], "min")
        chosen.append(int(rest[np.lexsort([relevance[rest], lead])[-1]]))
    return chosen


def panels(
    X: np.ndarray, y: np.ndarray, sizes: list[int], group: int
) -> Iterator[tuple[str, int, list[int]]]:
    indicators = np.eye(5, dtype=np.float32)[X]
    relevance = information_with(indicators, y)
    rankings = {
        "extra trees": np.argsort(-ExtraTreesClassifier(random_state=0).fit(X, y).feature_importances_),
        "univariate information": np.argsort(-relevance),
        "MIFS-ND": mifs_nd(X, indicators, relevance, max(sizes)),
    }
    for k in sizes:
        yield (
            "mRmR by qbsolv",
            k,
            list(kofn.SelectKofN(k, pool_size=group, **MRMR).fit(X, y).get_support(True)),
        )
        yield from ((name, k, list(ranking[:k])) for name, ranking in rankings.items())
    yield ALL, 0, list(range(X.shape[1]))


def main(run: Run) -> None:
    table, labels = read_table("tcga_3tissue_rna_mut")
    table = table.iloc[:, :: run.size(1, 60)]
    is_rna = table.columns.str.startswith("rna:")
    X = np.array(kofn.discretize(table), int)
    X[:, is_rna] = np.random.default_rng(0).permuted(X[:, is_rna], axis=0)
    y = pd.factorize(labels)[0]
    sizes = run.size([4, 10, 25, 50], [2, 4])
    rows = []
    for train, test in StratifiedKFold(run.size(5, 2), shuffle=True, random_state=0).split(X, y):
        for method, k, panel in panels(X[train], y[train], sizes, run.size(100, 20)):
            model = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(X[train][:, panel], y[train])
            score = f1_score(y[test], model.predict(X[test][:, panel]), average="weighted")
            rows.append((method, k, score, is_rna[panel].mean()))
    results = pd.DataFrame(rows, columns=["method", "k", "F1", "distractors"])
    means = results.pivot_table(["F1", "distractors"], "method", "k", sort=False)
    print(means.round(3).to_string())
    with run.picture("q4bio-fig05", 6.5, 3) as figure:
        axes = figure.add_subplot(xlabel="k", ylabel="weighted F1", xticks=sizes)
        for method, scores in means["F1"].drop(ALL)[sizes].iterrows():
            axes.plot(sizes, scores, "o-" if "mRmR" in method else "--", label=method, markersize=4)
        axes.axhline(means["F1"].loc[ALL, 0], color="black", linestyle=":", label=ALL)
        figure.legend(loc="outside right center")
