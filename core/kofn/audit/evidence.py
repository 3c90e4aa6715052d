"""What the checks look at, each part computed once."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from kofn.dataset.dataset import Dataset, group_numbers
from kofn.matrices.columns import Columns
from kofn.matrices.frames import distinct_counts
from kofn.targets.target import Target

# Of each test in the audit. A table meets several, and a false alarm stops or changes the run.
FALSE_ALARM_RATE = 0.001
# Fewer samples can be in order, in a run or in agreement by chance.
FEWEST_SAMPLES = 12
# Effective groups for each class. Folds need four of about one size, and two may be those of a batch.
ENOUGH_GROUPS = 3.5
SEVERAL_GROUPS = 1.7

# Enough to rule out most columns, before the rest are read whole.
_ROWS_PROBED = 200
# With this many columns of codes, they are what was measured: mutations, genotypes or low counts.
_CODED_ASSAY = 20


@dataclass
class Evidence:
    """The dataset, and for each feature whether the user or an earlier check has decided about it.

    `is_refit`: the panel's features, covariates and scale are fixed, so no remedy may change them.
    """

    dataset: Dataset
    target: Target
    is_included: np.ndarray
    is_excluded: np.ndarray
    is_set_aside: np.ndarray
    is_refit: bool = False

    @property
    def is_open(self) -> np.ndarray:
        return ~(self.is_included | self.is_excluded | self.is_set_aside)

    @functools.cached_property
    def columns(self) -> Columns:
        return Columns(self.dataset.X)

    @functools.cached_property
    def is_numeric(self) -> np.ndarray:
        return np.array([kind.kind in "biuf" for kind in self.dataset.X.dtypes])

    @functools.cached_property
    def probed_rows(self) -> np.ndarray:
        n = len(self.target)
        return np.linspace(0, n - 1, min(n, _ROWS_PROBED)).astype(int)

    @functools.cached_property
    def probe(self) -> pd.DataFrame:
        """Some rows of the dense numeric columns, by position. A sparse matrix has no stray column in it."""
        X = self.dataset.X
        places = np.flatnonzero(self.is_numeric & [not isinstance(kind, pd.SparseDtype) for kind in X.dtypes])
        part = X.iloc[self.probed_rows] if len(places) == X.shape[1] else X.iloc[self.probed_rows, places]
        return pd.DataFrame(part.to_numpy(float, na_value=np.nan), columns=places)

    @functools.cached_property
    def whole(self) -> pd.DataFrame:
        """For each column whose probe has only whole numbers: its number of `levels`, and its `modality`."""
        values = np.nan_to_num(self.probe.to_numpy())
        is_whole = (values == np.rint(values)).all(axis=0)
        levels = distinct_counts(values[:, is_whole])
        places = self.probe.columns[is_whole]
        modalities = self.dataset.feature_facts["modality"].to_numpy()[places]
        return pd.DataFrame({"levels": levels, "modality": modalities}, places)

    @functools.cached_property
    def coded(self) -> pd.DataFrame:
        """The columns of `whole` whose values repeat.

        `is_assay`: the assay itself measures codes, as its format says or as most of its columns are codes.
        `is_stray`: its modality has only a few such columns, and the format does not call them codes.
        """
        coded = self.whole[self.whole.levels.between(2, len(self.probed_rows) / 2)]
        facts = self.dataset.feature_facts
        is_stated = facts.reindex(columns=["code"])["code"].notna().to_numpy()[coded.index]
        count = coded.groupby("modality").levels.transform("size")
        are_most = 2 * count > coded.modality.map(facts["modality"].value_counts())
        return coded.assign(is_assay=is_stated | are_most, is_stray=(count < _CODED_ASSAY) & ~is_stated)

    @functools.cached_property
    def known_causes(self) -> np.ndarray:
        """Samples x columns of what is accounted for: a constant, batches, cohorts and covariates."""
        dataset, blocks = self.dataset, [np.ones((len(self.target), 1))]
        for origins in (dataset.batches, dataset.cohorts):
            if origins is not None:
                blocks.append(pd.get_dummies(group_numbers(origins)).to_numpy(float))
        if (covariates := dataset.covariate_design()) is not None:
            blocks.append(covariates)
        return np.hstack(blocks)

    def read(self, column: int) -> np.ndarray:
        return self.columns.read([column], fill=False)[0]

    def name(self, column: int) -> str:
        return self.columns.names[column]


def residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """What least squares on `design` leaves of each column of `values`."""
    return values - design @ np.linalg.lstsq(design, values)[0]


def level_means(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each sample of samples x columns, the means of its level."""
    members = sparse.csr_array((np.ones(len(levels)), (levels, np.arange(len(levels)))))
    return (members @ values / np.bincount(levels).clip(min=1)[:, None])[levels]


def chance_of_level_means(values: np.ndarray, levels: np.ndarray) -> float:
    """The p-value of a one-way analysis of variance, pooled over the columns of `values`."""
    n = len(levels)
    count = len(np.unique(levels))
    centred = (values - values.mean(axis=0)).reshape(n, -1)
    between = level_means(centred, levels)
    if not 1 < count < n:
        return 1
    ratio = (between**2).sum() / (count - 1) / max(((centred - between) ** 2).sum() / (n - count), 1e-300)
    return float(special.fdtrc(count - 1, n - count, ratio))
