"""The selectors that kofn is compared with. Each gives a panel for every size in `SIZES`."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_selection import f_classif, f_regression
from sklearn.preprocessing import scale

import kofn

SIZES = (5, 10, 20)

Panels = dict[str, list[list[int]]]


def for_classes(X: np.ndarray, y: np.ndarray) -> Panels:
    codes = kofn.discretize(X)
    return {
        "glmnet": _in_r("binomial" if y.max() == 1 else "multinomial", scale(X), y),
        "fastcan": _fastcan(X, np.eye(y.max() + 1)[y][:, 1:]),
        "univariate": _best(f_classif(X, y)[0]),
        "praznik MRMR": _in_r("MRMR", codes, y),
        "praznik JMI": _in_r("JMI", codes, y),
    }


def for_numbers(X: np.ndarray, y: np.ndarray) -> Panels:
    return {
        "glmnet": _in_r("gaussian", scale(X), y),
        "fastcan": _fastcan(X, y),
        "univariate": _best(f_regression(X, y)[0]),
    }


def for_survival(X: np.ndarray, y: np.ndarray) -> Panels:
    """The univariate score is Cox's score test."""
    X, at_risk = scale(X), y["time"] >= y["time"][y["event"], None]
    averaging = at_risk / at_risk.sum(axis=1, keepdims=True)
    means = averaging @ X
    scores = (X[y["event"]] - means).sum(axis=0) ** 2 / (averaging @ X**2 - means**2).sum(axis=0)
    return {"glmnet": _in_r("cox", X, np.c_[y["time"], y["event"]]), "univariate": _best(scores)}


def _best(scores: np.ndarray) -> list[list[int]]:
    return [np.argsort(-np.nan_to_num(scores))[:k].tolist() for k in SIZES]


def _fastcan(X: np.ndarray, y: np.ndarray) -> list[list[int]]:
    from fastcan import FastCan

    picks = FastCan(max(SIZES), verbose=0).fit(X, y).indices_
    return [picks[:k].tolist() for k in SIZES]


def _in_r(family: str, X: np.ndarray, y: np.ndarray) -> list[list[int]]:
    session = _r_session()
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([X, y]).T.astype(float).tofile(path := Path(folder, "table"))
        print(family, *X.shape, path, *SIZES, sep="\t", file=session.stdin, flush=True)
        panels = [list(map(int, session.stdout.readline().split())) for _ in SIZES]
    assert all(panels), f"R gave no panel for {family}."
    return panels


@functools.cache
def _r_session() -> subprocess.Popen:
    """One process for every request, since loading glmnet takes longer than most fits."""
    command = [os.environ.get("RSCRIPT", "Rscript"), Path(__file__).with_suffix(".R")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
