"""Correlations as dot products of standardised columns."""

import numpy as np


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
