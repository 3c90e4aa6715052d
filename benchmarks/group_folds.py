"""kofn's placing of groups in folds, against scikit-learn's StratifiedGroupKFold.

Usage: python benchmarks/group_folds.py

Imbalance is the standard deviation over the folds of their share of a class, averaged over the classes. A
design is lost when some class lies in one fold only, so that the training set of that fold lacks it.
Sameness is the adjusted Rand index between the folds of two seeds: at 1, repeating a cross-validation adds
nothing.
"""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedGroupKFold

from instances import DATA
from kofn.dataset.folds import make_folds
from kofn.errors import InputError
from kofn.targets.classes.target import Classes

FOLDS, DESIGNS = 5, 30


def by_kofn(classes: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    try:
        return make_folds(Classes(classes, list(range(classes.max() + 1))), groups, FOLDS, 1, seed).numbers[0]
    except InputError:
        return np.zeros(len(groups), int)


def by_scikit_learn(classes: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    numbers = np.empty(len(groups), int)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(classes, classes, groups)):
        numbers[test] = fold
    return numbers


def designs() -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
    for n_groups, size, n_classes, purity in [
        (12, 40, 2, 0.9),
        (14, 30, 5, 1),
        (60, 10, 6, 0.9),
        (2000, 3, 3, 1),
    ]:
        for seed in range(DESIGNS if n_groups < 1000 else 2):
            rng = np.random.default_rng(seed)
            groups = np.repeat(np.arange(n_groups), rng.geometric(1 / size, n_groups))
            strays = rng.integers(0, n_classes, len(groups))
            classes = np.where(rng.random(len(groups)) < purity, groups % n_classes, strays)
            yield f"{n_groups} groups, {n_classes} classes", classes, groups, seed
    for name in ("tcga_3tissue_rna", "tcga_brca_multiomics"):
        columns = {"usecols": ["label", "site"], "dtype": str, "keep_default_na": False}
        table = pd.read_csv(DATA / "tables" / f"{name}.csv.gz", **columns)
        for seed in range(5):
            yield f"{name}, by site", pd.factorize(table.label)[0], pd.factorize(table.site)[0], seed


def main() -> None:
    rows = []
    for design, classes, groups, seed in designs():
        for name, deal in {"kofn": by_kofn, "scikit-learn": by_scikit_learn}.items():
            started = time.process_time()
            numbers = deal(classes, groups, seed)
            seconds = time.process_time() - started
            shares = pd.crosstab(numbers, classes, normalize="columns").reindex(range(FOLDS), fill_value=0)
            sameness = adjusted_rand_score(numbers, deal(classes, groups, seed + DESIGNS))
            rows.append(
                (design, name, shares.std(ddof=0).mean(), (shares == 1).any().any(), sameness, seconds)
            )
    frame = pd.DataFrame(rows, columns=["design", "method", "imbalance", "lost", "sameness", "CPU seconds"])
    print(frame.groupby(["design", "method"]).mean().round(4).to_string())


if __name__ == "__main__":
    main()
