"""Q4Bio Fig. 5-6: accuracy against k for each objective, with every site kept in one of three folds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from paper import Run
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import instances
import kofn

TABLES = ("tcga_3tissue_rna_mut", "tcga_brca_multiomics")
AS_IN_THE_PAPER = {
    "estimator": "binned",
    "strategy": "groups",
    "pool_size": 1000,
    "solver": "tabu",
    "solver_options": {"walks": 4, "moves": 2000},
}
SELECTORS = {
    "kofn's defaults": {"objective": "entropy-cubo"},
    "entropy-cubo, binned": {"estimator": "binned"},
    **{name: {"objective": name, **AS_IN_THE_PAPER} for name in ("mrmr", "miqubo", "full-qubo")},
}


def panels(X: np.ndarray, y: np.ndarray, sizes: list[int]) -> Iterator[tuple[str, int, list[int]]]:
    for name, settings in SELECTORS.items():
        for k in sizes:
            yield name, k, kofn.SelectKofN(k, **settings).fit(X, y).get_support(indices=True).tolist()
    importances = {
        "extra trees": ExtraTreesClassifier(random_state=0).fit(X, y).feature_importances_,
        "univariate information": [kofn.mutual_information(column, y) for column in kofn.discretize(X).T],
    }
    for name, importance in importances.items():
        yield from ((name, k, np.argsort(importance)[-k:].tolist()) for k in sizes)
    yield "all features", 0, list(range(X.shape[1]))


def scores(name: str, sizes: list[int], every: int) -> pd.DataFrame:
    data = kofn.load_dataset(instances.DATA / "tables" / f"{name}.csv.gz", target="label", group="site")
    X = data.X.to_numpy(float)[:, ::every]
    y = np.asarray(data.y)
    rows = []
    for train, test in StratifiedGroupKFold(3).split(X, y, data.groups):
        for method, k, panel in panels(X[train], y[train], sizes):
            model = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=500)))
            model.fit(X[train][:, panel], y[train])
            rows.append((method, k, balanced_accuracy_score(y[test], model.predict(X[test][:, panel]))))
    return pd.DataFrame(rows, columns=["method", "k", "score"]).pivot_table(
        "score", "method", "k", sort=False
    )


def main(run: Run) -> None:
    sizes = run.size([4, 6, 10, 14], [3])
    tables = run.size(TABLES, TABLES[:1])
    with run.picture("q4bio-fig06", 9, 3.4) as figure:
        for axes, name in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables, strict=True):
            table = scores(name, sizes, run.size(1, 200))
            print(name, table.round(3).to_string(), sep="\n", flush=True)
            for method, row in table.drop("all features")[sizes].iterrows():
                axes.plot(sizes, row, "o-" if method in SELECTORS else "--", label=method, markersize=4)
            axes.axhline(table.loc["all features", 0], color="black", linestyle=":", label="all features")
            axes.set(title=name, xlabel="k", ylabel="balanced accuracy", xticks=sizes)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
