"""The folders of real tables, for the selectors' benchmarks."""

from typing import Any

import numpy as np
import pandas as pd

from instances import DATA


def names_in(folder: str) -> list[str]:
    return sorted(path.name.removesuffix(".csv.gz") for path in (DATA / folder).glob("*.csv.gz"))


def read(folder: str, name: str) -> tuple[np.ndarray, Any]:
    """Features, with counts as log CPM, and labels or records of (event, time)."""
    frame = pd.read_csv(DATA / folder / f"{name}.csv.gz", index_col="sample", low_memory=False)
    if "label" in frame:
        outcomes = frame.pop("label").to_numpy()
    else:
        outcomes = np.rec.fromarrays([frame.pop("event") > 0, frame.pop("time")], names="event,time")
    X = np.ascontiguousarray(frame.drop(columns="site", errors="ignore"), float)
    return np.log2(1 + 1e6 * X / X.sum(axis=1, keepdims=True)) if name.endswith("counts") else X, outcomes
