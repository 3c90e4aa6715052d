"""The figures of docs/designs.md: cohorts left out in turn, and false claims of added value.

Run `python benchmarks/designs.py [cohorts] [noise]`; the default is both.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest

import kofn
from instances import DATA

K = 10
SIMULATIONS = 100


def cohorts():
    for folder in sorted((DATA / "cohorts").iterdir()):
        started = time.process_time()
        data = kofn.load_dataset(sorted(folder.iterdir()), target="label")
        baselines = ["all-features,random,lasso", {"anova": SelectKBest(k=K)}]
        result = kofn.evaluate(data, k=K, sweep=[], baselines=baselines)
        auc = result.validation.scores.metrics["auc"]
        print(f"{folder.name}: AUC {auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f})")
        for name, scores in (result.cohorts | result.validation.baselines).items():
            print(f"  {name}: {scores.metrics['auc'].value:.3f}")
        print(f"  {time.process_time() - started:.1f} CPU seconds", flush=True)


def noise():
    """Two batches shift every feature and have 15% and 85% cases. Within them, the features are noise."""
    claims, gains = 0, []
    for seed in range(SIMULATIONS):
        generator, batch = np.random.default_rng(seed), np.arange(120) % 2
        X = generator.normal(size=(120, 100)) + 1.5 * generator.normal(size=(2, 100))[batch]
        y = generator.random(120) < np.where(batch, 0.85, 0.15)
        result = kofn.evaluate(X, y, adjust=pd.DataFrame({"batch": batch}), k=5, sweep=[], baselines="none")
        claims += result.verdict.outcome == "predicts"
        gains.append(result.added_value["auc"].difference.value)
    print(f"noise: added value claimed in {claims} of {SIMULATIONS}; mean gain in AUC {np.mean(gains):+.3f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["cohorts", "noise"]:
        {"cohorts": cohorts, "noise": noise}[part]()
