"""Correlations between features, of their values or of their ranks. Each feature is a row."""

import numpy as np
from scipy.special import ndtri

_SAFE_SQUARES = (1e-200, 1e200)
# Centring leaves a constant row this share of its mean: the values' own rounding, and that of their sum.
_ROUNDING = 1e-14
_ROUNDING_A_TERM = 1e-16


def standardise(rows: np.ndarray) -> np.ndarray:
    """Give each row mean 0 and variance 1 in place, and return its spread. A constant row becomes zeros."""
    squares, units = np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))
    if (extreme := (squares < _SAFE_SQUARES[0]) | (squares > _SAFE_SQUARES[1])).any():
        units[extreme] = np.abs(rows[extreme]).max(axis=1).clip(min=np.finfo(float).tiny)
        rows /= units[:, None]
        squares = np.einsum("ij,ij->i", rows, rows)
    rows -= np.einsum("ij->i", rows)[:, None] / rows.shape[1]
    scatter = np.einsum("ij,ij->i", rows, rows)
    rounding = _ROUNDING + _ROUNDING_A_TERM * rows.shape[1]
    spreads = np.where(scatter > rounding**2 * squares, np.sqrt(scatter / rows.shape[1]), 0)
    rows *= np.divide(1, spreads, out=np.zeros(len(rows)), where=spreads > 0)[:, None]
    return spreads * units


def standardised(rows: np.ndarray) -> np.ndarray:
    """Each row centred and scaled to length 1; a constant row becomes zeros."""
    scaled = rows.astype(float)
    standardise(scaled)
    return scaled / np.sqrt(rows.shape[1])


def correlations(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """|r| between each standardised row and `other`. No BLAS: its sums depend on the thread count."""
    return np.abs(np.einsum("ij,j->i", rows, other))


def centred_ranks(rows: np.ndarray) -> np.ndarray:
    """[0] has each row's centred ranks, with 0 in its gaps; [1] has 1 where there is no gap."""
    ranks = _ranks(rows)
    observed = ~np.isnan(ranks)
    centred = ranks - (observed.sum(axis=1, keepdims=True) + 1) / 2
    return np.stack([np.where(observed, centred, 0), observed]).astype(np.float32)


def rank_correlations(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """|Spearman's rho| between `centred_ranks`, on the samples that both have; 0 if that is under half.

    `others` has one row for all of `rows`, or one for each.
    """
    (ranks, observed), (own, own_observed) = rows, others

    def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("...j,...j->...", first, second)

    products = np.abs(dot(ranks, own))
    lengths = np.sqrt(dot(ranks**2, own_observed)) * np.sqrt(dot(observed, own**2))
    comparable = (lengths > 0) & (2 * dot(observed, own_observed) >= ranks.shape[1])
    return np.divide(products, lengths, out=np.zeros_like(products), where=comparable)


def normal_scores(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks as quantiles of the standard normal distribution."""
    return ndtri((_ranks(rows) - 0.5) / rows.shape[1])


def _ranks(rows: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean rank. Gaps stay gaps."""
    n_rows, n = rows.shape
    order = (np.argsort(rows, axis=1) + n * np.arange(n_rows)[:, None]).ravel()
    ordered = rows.ravel()[order]
    is_first = np.ones(len(order) + 1, bool)
    is_first[1:-1] = ordered[1:] != ordered[:-1]
    is_first[::n] = True
    starts = np.flatnonzero(is_first)
    lengths = starts[1:] - starts[:-1]
    ranks = np.empty(len(order))
    ranks[order] = (starts[:-1] % n + (lengths + 1) / 2).repeat(lengths)
    return np.where(np.isnan(rows), np.nan, ranks.reshape(rows.shape))
