"""Counts whose depth goes with the label are compared at equal depth.

Scaling by depth is not enough: a deeper library has fewer zeros and less noise, and a model can read that.
It cannot get more from depth than depth itself shows, so other counts are left as they are.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.audit.evidence import FALSE_ALARM_RATE, chance_of_level_means
from kofn.dataset.dataset import Dataset
from kofn.dataset.finding import Finding
from kofn.matrices.frames import stored, to_frame, to_matrix, total
from kofn.targets.target import Target


def at_equal_depth(dataset: Dataset, target: Target) -> Dataset:
    """With the reads of the deeper samples drawn at random, until depth no longer tells the label."""
    names = np.full(len(target), "") if dataset.cohorts is None else dataset.cohorts.map(str).to_numpy()
    X = dataset.X
    kept = np.ones(len(X))
    for name in np.unique(names):
        normaliser = dataset.cohort_normalisers.get(name, dataset.normaliser)
        rows = np.flatnonzero(names == name)
        for genes in (normaliser.counts or {}).values() if normaliser else ():
            is_gene = X.columns.isin(genes)
            counts = to_matrix(X if is_gene.all() else X.loc[:, is_gene])
            shares = np.ones(len(X))
            shares[rows] = _shares_to_keep(total(counts, axis=1)[rows], target.codes[rows])
            if (shares < 1).any():
                thinned = to_frame(_thinned(counts, shares), X.index, X.columns[is_gene])
                X = pd.concat([X.loc[:, ~is_gene], thinned], axis=1)[X.columns]
                kept = np.minimum(kept, shares)
    if X is dataset.X:
        return dataset
    message = (
        f"Sequencing depth goes with the label, so the deeper samples were thinned to equal depth, keeping "
        f"{kept.mean():.0%} of a sample's reads on average. New samples are scored with all their reads."
    )
    return replace(
        dataset,
        X=X,
        as_read=dataset.X,
        normaliser=_for_thinned(dataset.normaliser),
        cohort_normalisers={name: _for_thinned(own) for name, own in dataset.cohort_normalisers.items()},
        findings=(*(dataset.findings or ()), Finding("depth", message)),
    )


def _shares_to_keep(depths: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """What gives each stratum the depths of the shallowest, rank for rank."""
    if depths.min() <= 0 or chance_of_level_means(np.log(depths), strata) > FALSE_ALARM_RATE:
        return np.ones(len(depths))
    by_stratum = pd.Series(depths).groupby(strata)
    ranks = (by_stratum.rank() - 0.5) / by_stratum.transform("size")
    wanted = np.min([np.quantile(own, ranks, method="hazen") for _, own in by_stratum], axis=0)
    return (wanted / depths).clip(max=1)


def _thinned(counts: Any, shares: np.ndarray) -> Any:
    """Each read stays with its sample's share. The fraction of an estimated count is one more read."""
    counts = counts.copy()
    generator = np.random.default_rng(0)
    cells = stored(counts)
    for row in np.flatnonzero(shares < 1):
        own = cells[counts.indptr[row] : counts.indptr[row + 1]] if sparse.issparse(counts) else cells[row]
        fractions, reads = np.modf(own)
        stays = generator.random(len(own)) < shares[row]
        own[:] = generator.binomial(np.nan_to_num(reads).astype(np.int64), shares[row]) + fractions * stays
    return counts


def _for_thinned(normaliser: Any) -> Any:
    return normaliser and normaliser.with_params(is_thinned=True)
