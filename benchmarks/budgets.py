"""Panels under a budget and k="auto", against their targets. docs/budgets.md has the method and figures.

python benchmarks/budgets.py [accuracy] [auto] [time] [probes]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

import kofn
from instances import DATA
from real_tables import names_in, read

MOST = 10
PUBLISHED = {"heart_cleveland": (30, 120, 220), "heart_4sites": (30, 120, 220), "pima": (5, 20, 25)}
DRAWN_BUDGETS = (15, 40, 100)


def drawn_prices(n: int, seed: int) -> pd.DataFrame:
    """Log-normal about 10, and four assays with set-ups from 0 to 12."""
    rng = np.random.default_rng(seed)
    assays = rng.integers(4, size=n)
    costs = rng.lognormal(np.log(10), 0.8, n).round(2)
    return pd.DataFrame(
        {"feature": [f"x{i}" for i in range(n)], "cost": costs, "assay": assays, "setup": 4.0 * assays}
    )


def cost_of(prices: pd.DataFrame, panel) -> float:
    rows = prices.iloc[list(panel)]
    return rows["cost"].sum() + rows.drop_duplicates("assay")["setup"].sum()


def weighted_lasso(X, y, prices, budgets):
    """Each penalty is the feature's price with its set-up. The last panel of the path that is affordable."""
    weights = (prices["cost"] + prices["setup"]).to_numpy()
    path = lars_path(X / weights, y - y.mean(), method="lasso", max_iter=4 * MOST)[2]
    panels = [panel for point in path.T if 0 < len(panel := np.flatnonzero(point)) <= MOST]
    costs = [cost_of(prices, panel) for panel in panels]
    fallback = [int(weights.argmin())]
    for budget in budgets:
        yield [fallback, *(panel for panel, cost in zip(panels, costs, strict=True) if cost <= budget)][-1]


def gain_for_the_price(X, y, prices, budgets):
    """Forward least squares, by the fall in the residual over what the feature would add to the bill."""
    costs, assays, setups = (prices[name].to_numpy() for name in ("cost", "assay", "setup"))
    for budget in budgets:
        panel, left, residual = [], X.copy(), y - y.mean()
        while len(panel) < MOST:
            extra = costs + setups * ~np.isin(assays, assays[panel])
            lengths = np.einsum("ij,ij->j", left, left)
            fits = (extra <= budget - cost_of(prices, panel)) & (lengths > 1e-6)
            if not fits.any():
                break
            pick = np.where(fits, (residual @ left) ** 2 / lengths.clip(1e-6) / extra, -1).argmax()
            unit = left[:, pick] / np.sqrt(lengths[pick])
            residual = residual - unit * (unit @ residual)
            left -= np.outer(unit, unit @ left)
            panel.append(pick)
        yield panel


def by_kofn(X, y, prices, budgets):
    for budget in budgets:
        selector = kofn.SelectKofN(MOST, costs=prices, budget=budget).fit(X, y)
        yield selector.get_support(indices=True)


def held_out_auc(X, labels, prices, budgets, repeats) -> dict[str, float]:
    """Every method's panel gets the same logistic regression."""
    y = (labels == labels[0]).astype(int)
    scores = {"kofn": [], "lasso": [], "greedy": []}
    folds = [
        fold
        for seed in range(repeats)
        for fold in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
    ]
    for training, tested in folds:
        filled = np.where(np.isnan(X), np.nanmedian(X[training], axis=0), X) if np.isnan(X).any() else X
        Z = (filled - filled[training].mean(axis=0)) / filled[training].std(axis=0).clip(1e-9)
        methods = {"kofn": (by_kofn, X), "lasso": (weighted_lasso, Z), "greedy": (gain_for_the_price, Z)}
        for name, (choose, values) in methods.items():
            for budget, panel in zip(
                budgets, choose(values[training], y[training], prices, budgets), strict=True
            ):
                assert cost_of(prices, panel) <= budget + 1e-9
                model = LogisticRegression(C=0.3, class_weight="balanced").fit(
                    Z[training][:, panel], y[training]
                )
                scores[name].append(roc_auc_score(y[tested], model.decision_function(Z[tested][:, panel])))
    return {name: float(np.mean(each)) for name, each in scores.items()}


def priced_tables():
    for name, budgets in PUBLISHED.items():
        prices = pd.read_csv(DATA / "costs" / f"{name}.costs.csv")
        yield (
            "published",
            name,
            *read("costs", name),
            prices.assign(feature=[f"x{i}" for i in prices.index]),
            budgets,
            3,
        )
    for seed, name in enumerate(names_in("omics")):
        X, y = read("omics", name)
        if len(set(y)) == 2:
            yield "drawn", name, X, y, drawn_prices(X.shape[1], seed), DRAWN_BUDGETS, 1


def accuracy() -> None:
    table = pd.DataFrame({(kind, name): held_out_auc(*study) for kind, name, *study in priced_tables()}).T
    print(table.round(3))
    for peer, target in (("lasso", 0.02), ("greedy", 0.0)):
        for kind, leads in (table["kofn"] - table[peer]).groupby(level=0):
            print(
                f"{kind} prices, lead over {peer}: {leads.mean():+.3f} ± {leads.sem():.3f}; target {target}"
            )
    print(table.groupby(level=0).mean().round(3))


def planted(seed: int, shift: float):
    rng = np.random.default_rng(seed)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 2000))
    X[:, :10] += shift * y[:, None]
    return X, y


def auto(studies: int = 100) -> None:
    def chosen(seed: int, shift: float) -> np.ndarray:
        return kofn.SelectKofN("auto").fit(*planted(seed, shift)).get_support(indices=True)

    panels = [chosen(seed, 0.8) for seed in range(studies)]
    print(f"true markers found: {np.mean([np.sum(panel < 10) for panel in panels]):.1f}; target 7")
    print(f"noise in the panel: {np.mean([np.mean(panel >= 10) for panel in panels]):.1%}; target 15%")
    empty = np.mean([not len(chosen(studies + seed, 0)) for seed in range(studies)])
    print(f"no panel on pure noise: {empty:.0%}; target 90%")


def seconds(estimator, X, y) -> float:
    """The least CPU time of three fits."""
    times = []
    for _ in range(3):
        start = time.process_time()
        estimator.fit(X, y)
        times.append(time.process_time() - start)
    return min(times)


def timing() -> None:
    X, y = read("costs", "heart_cleveland")
    prices = pd.read_csv(DATA / "costs" / "heart_cleveland.costs.csv").assign(
        feature=[f"x{i}" for i in range(13)]
    )
    cases = [("heart_cleveland", X, y, prices, 120, MOST)]
    for folder, name, budget, k in (
        ("omics", "pandey_asthma_nasal", 40, MOST),
        ("omics", "scanb_breast_pam50", 100, MOST),
        ("singlecell", "pbmc3k", 600, 100),
    ):
        X, y = read(folder, name)
        cases.append((name, X, y, drawn_prices(X.shape[1], 0), budget, k))
    for name, X, y, prices, budget, k in cases:
        for estimator in (kofn.SelectKofN, kofn.PanelModel)[: 2 if k == MOST else 1]:
            plain = seconds(estimator(k, n_jobs=1), X, y)
            budgeted = seconds(estimator(k, n_jobs=1, costs=prices, budget=budget), X, y)
            print(f"{name}, {estimator.__name__}: {budgeted:.3f} s, {budgeted / plain:.1f} x plain; target 3")


def top_markers(X, y) -> np.ndarray:
    """Each cell type's genes by their t statistic against the rest, with the types taking turns."""
    statistics = [ttest_ind(X[y == label], X[y != label], equal_var=False)[0] for label in np.unique(y)]
    return pd.unique(np.argsort(-np.nan_to_num(statistics)).T.ravel())


def probes() -> None:
    """Balanced accuracy in three folds, with the same logistic regression for both panels."""
    for name in names_in("singlecell"):
        X, y = read("singlecell", name)
        rows = []
        for training, tested in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
            ranked = top_markers(X[training], y[training])
            for k in (100, 300):
                start = time.process_time()
                own = kofn.SelectKofN(k, n_jobs=1).fit(X[training], y[training]).get_support(indices=True)
                row = {"genes": k, "seconds": time.process_time() - start}
                for method, panel in (("kofn", own), ("top markers", ranked[:k])):
                    Z = scale(X[:, panel])
                    model = LogisticRegression(C=0.03, class_weight="balanced").fit(Z[training], y[training])
                    row[method] = balanced_accuracy_score(y[tested], model.predict(Z[tested]))
                rows.append(row)
        print(name, pd.DataFrame(rows).groupby("genes").mean().round(3), sep="\n")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "auto": auto, "time": timing, "probes": probes}
    for part in sys.argv[1:] or parts:
        parts[part]()
