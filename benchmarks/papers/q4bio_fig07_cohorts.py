"""Q4Bio Fig. 7: sparsified entropy-cubo against extra trees, trained on one cohort and tested on another."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from paper import COLOURS, Run
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import instances
import kofn

PAIRS = (
    ("pair_msi_tcga", "pair_msi_cptac"),
    ("pair_er_vdx", "pair_er_nki"),
    ("tcga_crc_counts", "cptac_colon_rna"),
)
KEPT = {"dense": 1.0, "50% dropped": 0.5, "80% dropped": 0.2}
MODELS = {
    "logistic regression": LogisticRegression(class_weight="balanced"),
    "SVC": SVC(class_weight="balanced"),
}


def cohort(name: str) -> tuple[pd.DataFrame, pd.Series]:
    X, y = instances.read_table(name)
    if name.endswith("counts"):
        X = np.log2(1 + 1e6 * X.div(X.sum(axis=1), axis=0))
    return X.fillna(X.median()), y


def differences(first: str, second: str, subsets: int, n: int) -> Iterator[tuple[str, str, float]]:
    """entropy-cubo's balanced accuracy less that of extra trees, in both directions."""
    cohorts, rng = [cohort(first), cohort(second)], np.random.default_rng(0)
    shared = cohorts[0][0].columns.intersection(cohorts[1][0].columns)
    for _ in range(subsets):
        genes = rng.choice(shared, n, replace=False)
        scaled = [(scale(X[genes]), y) for X, y in cohorts]  # Each cohort on its own mean and spread.
        for (X, y), (other, truth) in (scaled, scaled[::-1]):
            problem = kofn.build_problem(X, y, n // 4, "entropy-cubo", estimator="binned")
            trees = ExtraTreesClassifier(random_state=0).fit(X, y).feature_importances_.argsort()[-n // 4 :]
            panels = [
                list(kofn.solve(kofn.sparsify(problem, "truncate", keep=keep), "exact").selected)
                for keep in KEPT.values()
            ]
            for name, model in MODELS.items():
                rival, *ours = (
                    balanced_accuracy_score(truth, model.fit(X[:, panel], y).predict(other[:, panel]))
                    for panel in (trees, *panels)
                )
                yield from ((name, kept, score - rival) for kept, score in zip(KEPT, ours, strict=True))


def main(run: Run) -> None:
    rows = pd.DataFrame(
        [
            row
            for pair in run.size(PAIRS, PAIRS[1:2])
            for row in differences(*pair, *run.size((15, 40), (1, 12)))
        ],
        columns=["model", "kept", "gain"],
    )
    print(rows.groupby(["model", "kept"], sort=False)["gain"].agg(["mean", "sem", "size"]).round(3))
    jitter = np.random.default_rng(0)
    with run.picture("q4bio-fig07", 8, 3) as figure:
        for axes, name in zip(figure.subplots(1, 2, sharey=True), MODELS, strict=True):
            for place, kept in enumerate(KEPT):
                gains = rows["gain"][(rows["model"] == name) & (rows["kept"] == kept)]
                axes.plot(
                    place + jitter.uniform(-0.2, 0.2, len(gains)), gains, ".", color=COLOURS[place], alpha=0.5
                )
                axes.errorbar(place, gains.mean(), 2 * gains.sem(), fmt="o", color="black", capsize=4)
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set(title=name, xticks=range(len(KEPT)), xticklabels=list(KEPT))
        figure.axes[0].set_ylabel("balanced accuracy,\nless that of extra trees")
