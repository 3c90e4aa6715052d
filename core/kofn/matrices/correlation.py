"""Correlations between features, of their values or of their ranks. Each feature is a row."""

import numpy as np
import pandas as pd
from scipy.special import ndtri


def standardised(rows: np.ndarray) -> np.ndarray:
    """Each row centred and scaled to length 1; a constant row becomes zeros."""
    # Scaling first keeps the squares of very large or very small values finite.
    scaled = rows / np.abs(rows).max(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    scaled -= scaled.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None]
    return np.divide(scaled, lengths, out=np.zeros_like(scaled), where=lengths > 0)


def correlations(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """|r| between each standardised row and `other`. No BLAS: its sums depend on the thread count."""
    return np.abs(np.einsum("ij,j->i", rows, other))


def centred_ranks(rows: np.ndarray) -> np.ndarray:
    """[0] has each row's centred ranks, with 0 in its gaps; [1] has 1 where there is no gap."""
    ranks = _ranks(rows)
    observed = ~np.isnan(ranks)
    centred = ranks - (observed.sum(axis=1, keepdims=True) + 1) / 2
    return np.stack([np.where(observed, centred, 0), observed]).astype(np.float32)


def rank_correlations(rows: np.ndarray, one: np.ndarray) -> np.ndarray:
    """|Spearman's rho| between `centred_ranks`, on the samples that both have; 0 if that is under half."""
    (ranks, observed), (own, own_observed) = rows, one[:, 0]
    products = np.abs(np.einsum("ij,j->i", ranks, own))
    lengths = np.sqrt(np.einsum("ij,ij,j->i", ranks, ranks, own_observed)) * np.sqrt(
        np.einsum("ij,j->i", observed, own**2)
    )
    comparable = (lengths > 0) & (2 * np.einsum("ij,j->i", observed, own_observed) >= len(own))
    return np.divide(products, lengths, out=np.zeros_like(products), where=comparable)


def normal_scores(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks as quantiles of the standard normal distribution."""
    return ndtri((_ranks(rows) - 0.5) / rows.shape[1])


def _ranks(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pd.DataFrame(rows.T).rank().to_numpy().T)
