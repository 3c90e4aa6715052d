"""The figures of docs/designs.md, docs/matched-ordinal.md and docs/survival.md.

Cohorts are left out in turn, and each design is set against its own lasso.
Run `python benchmarks/designs.py [cohorts] [lassos] [banded]`; the default is all.
"""

import sys
import time

import pandas as pd
from sklearn.feature_selection import SelectKBest

import kofn
from instances import DATA

K = 10
SIZES = (3, 5, 10)
REPEATS = 10


def cohorts():
    for folder in sorted((DATA / "cohorts").iterdir()):
        started = time.process_time()
        files = {path.name.removesuffix(".csv.gz"): path for path in sorted(folder.iterdir())}
        in_cycles = {name: "ct" for name in files if "qpcr" in name}
        data = kofn.load_dataset(files, target="label", measurement=in_cycles or None)
        baselines = ["all-features,random,lasso", {"anova": SelectKBest(k=K)}]
        result = kofn.evaluate(data, k=K, sweep=[], baselines=baselines)
        auc = result.validation.scores.metrics["auc"]
        print(f"{folder.name}: AUC {auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f})")
        for name, scores in (result.cohorts | result.validation.baselines).items():
            print(f"  {name}: {scores.metrics['auc'].value:.3f}")
        print(f"  {time.process_time() - started:.1f} CPU seconds", flush=True)


def lassos():
    """The lasso's first k features get the same model and folds as kofn's."""
    designs = {
        "paired": ({"target": "label", "match": "pair"}, "lasso-conditional"),
        "matched": ({"target": "label", "match": "pair"}, "lasso-conditional"),
        "ordinal": ({"target": "label", "order": [1, 2, 3, 4]}, "lasso-ordinal"),
        "entry": ({"target": "time", "event": "event", "entry": "entry"}, "lasso-cox"),
        "competing": ({"target": "time", "event": "event", "competing": [2]}, "lasso-cox"),
    }
    for path in sorted((DATA / "designs").glob("*.csv.gz")):
        reading, lasso = designs[path.name.partition("_")[0]]
        _against_lasso(path.name, kofn.load_dataset(path, **reading), lasso)


def banded():
    """Further ordinal outcomes: the quarters of each measured one."""
    for path in sorted((DATA / "regression").glob("*.csv.gz")):
        table = pd.read_csv(path, index_col=0)
        table["label"] = pd.qcut(table["label"], 4, labels=False, duplicates="drop")
        _against_lasso(
            path.name, kofn.load_dataset(table, target="label", order=range(4)), "lasso-ordinal", 2
        )


def _against_lasso(name, data, lasso, repeats=REPEATS):
    data, cells = kofn.SelectKofN().audit(data), []
    for k in SIZES if data.X.shape[1] > max(SIZES) else SIZES[:1]:
        result = kofn.evaluate(
            data, k=k, sweep=[], baselines=lasso, repeats=repeats if len(data.X) < 1000 else 1
        )
        own, other = result.validation.scores, result.validation.baselines[lasso]
        lead = other.lead[own.compared[0]].written("+")
        cells.append(f"k = {k}: {own.headline.value:.3f} / {other.headline.value:.3f}, {lead}")
    print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    parts = {"cohorts": cohorts, "lassos": lassos, "banded": banded}
    for part in sys.argv[1:] or parts:
        parts[part]()
