"""Labelled samples, with what is known about each sample and each feature."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.finding import Finding
from kofn.errors import InputError
from kofn.preprocess.normaliser import Normaliser
from kofn.runtime.notebook import summary_html
from kofn.runtime.wording import counted
from kofn.targets.reading import as_target
from kofn.targets.target import Label, Target

_BY_SAMPLE = ("X", "y", "sample_facts", "groups", "batches", "covariates", "cohorts", "sets")


@dataclass(frozen=True)
class Dataset:
    """Labelled samples. `kofn.load_dataset` makes one.

    Attributes:
        X: Samples x features as read, by sample id, or by row number where no file has ids.
        y: Each sample's label.
        sample_facts: The columns that describe the samples and are no features, with the rows of `X`.
        feature_facts: A row for each column of `X`: its `modality`, and its `bins` where a modality has a
            number of its own.
        groups: Each sample's site or patient, if a column was named or some patient has several samples.
        batches: Each sample's batch, if a column was named.
        covariates: Columns that are in the model without being among the k, if any were named.
        cohorts: Each sample's cohort, where there are several. `X` then has each on its own scale.
        cohort_normalisers: By cohort, in place of `normaliser`.
        unshared: The features that are not in `X` because some cohort lacks them.
        sets: Each sample's pair or matched set, if any. No set spans two `groups`.
        order: The labels from the lowest to the highest, if the outcome is ordinal.
        survival_options: The `event`, `follow_up`, `entry` and `competing` that `y` was read with, if any.
        as_read: Only where the audit has thinned the counts of `X`: that table as it was.
        normaliser: Unfitted, where there are raw counts or batches. Fit it on training samples only.
        notes: The account of the import, as lines.
        files: Those that it was read from.
        findings: Those of the audit; None until `SelectKofN.audit` has run.

    Example:
        >>> table = pd.DataFrame({"a": [0.5, 1.5, 2.5], "dx": ["ill", "well", "ill"]}, ["p", "q", "r"])
        >>> dataset = kofn.load_dataset(table, target="dx")
        >>> dataset.X.shape, dataset.y.tolist()
        ((3, 1), ['ill', 'well', 'ill'])
    """

    X: pd.DataFrame
    y: pd.Series
    sample_facts: pd.DataFrame
    feature_facts: pd.DataFrame
    groups: pd.Series | None = None
    batches: pd.Series | None = None
    normaliser: Normaliser | None = None
    notes: tuple[str, ...] = ()
    covariates: pd.DataFrame | None = None
    cohorts: pd.Series | None = None
    files: tuple[Path, ...] = ()
    findings: tuple[Finding, ...] | None = None
    cohort_normalisers: Mapping[str, Normaliser] = field(default_factory=dict)
    sets: pd.Series | None = None
    order: tuple[Label, ...] | None = None
    as_read: pd.DataFrame | None = None
    survival_options: Mapping[str, str | list[str]] = field(default_factory=dict)
    unshared: tuple[str, ...] = ()

    def target(self, target_type: str = "auto") -> Target:
        """The labels as their kind of target, with the study's design."""
        return as_target(
            self.y, len(self.X), target_type, sets=self.sets, order=self.order, cohorts=self.cohorts
        )

    @property
    def origins(self) -> pd.Series | pd.DataFrame | None:
        """What preprocessing must know of each sample: its batch, and its cohort if there are such."""
        if self.cohorts is None:
            return self.batches
        origins = self.cohorts.map(str).to_frame("cohort")
        return origins if self.batches is None else origins.assign(batch=self.batches.to_numpy())

    @property
    def modalities(self) -> tuple[str, ...]:
        """Each feature's modality: the name of its file."""
        return tuple(self.feature_facts["modality"])

    @property
    def bins(self) -> tuple[int, ...] | None:
        """Each feature's number of bins, or None if no modality has its own."""
        return tuple(self.feature_facts["bins"].tolist()) if "bins" in self.feature_facts else None

    @property
    def set_aside(self) -> list[str]:
        """The features that the audit keeps out of every panel."""
        return [name for finding in self.findings or () for name in finding.set_aside]

    def symbol_of(self, feature: str) -> str | None:
        """The feature's gene symbol, where the files give one that its name does not show."""
        symbol = self.feature_facts["symbol"].get(feature) if "symbol" in self.feature_facts else None
        return symbol if isinstance(symbol, str) and symbol not in re.split(r"[:|() ]", feature) else None

    def covariate_design(self) -> np.ndarray | None:
        """The covariates as numbers: 0/1 columns for all but one level of a category, and medians in gaps."""
        if self.covariates is None:
            return None
        design = pd.get_dummies(self.covariates, drop_first=True, dtype=float)
        return design.fillna(design.median()).to_numpy(float)

    def adjustments(self) -> np.ndarray | None:
        """`covariate_design`, with a 0/1 column for each batch but the first."""
        design = self.covariate_design()
        if self.batches is None or self.batches.nunique() < 2:
            return design
        batches = pd.get_dummies(self.batches.to_numpy(str), drop_first=True).to_numpy(float)
        return batches if design is None else np.hstack([design, batches])

    def blocks(self) -> np.ndarray | None:
        """A number for each sample, shared by those of one cohort and batch. Labels are compared within."""
        if self.origins is None:
            return None
        return pd.MultiIndex.from_frame(pd.DataFrame(self.origins).astype(str)).factorize()[0]

    def _repr_html_(self) -> str:
        title = f"A dataset of {counted(len(self.X), 'sample')} and {counted(self.X.shape[1], 'feature')}"
        return summary_html(title, [*self.notes, *(finding.message for finding in self.findings or ())])

    def without_features(self) -> Self:
        """All that is known of the samples but their values, which is quick to cut."""
        return replace(self, X=self.X.iloc[:, :0])

    def take(self, rows: np.ndarray) -> Self:
        """The samples at these positions."""
        by_sample = {name: getattr(self, name) for name in _BY_SAMPLE}
        taken = {name: part.iloc[rows] for name, part in by_sample.items() if part is not None}
        return replace(self, as_read=None, **taken)


def merged_groups(first: Any, second: np.ndarray) -> np.ndarray:
    """From two numberings of the samples to the smallest groups that keep the groups of both whole."""
    if len(np.unique(second)) == len(second):
        return pd.factorize(first)[0]
    from scipy.sparse.csgraph import connected_components  # Most tables need not wait for it.

    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def group_numbers(groups: pd.Series | None) -> np.ndarray | None:
    """Each sample's group as a number from 0."""
    if groups is None:
        return None
    if missing := int(groups.isna().sum()):
        raise InputError(
            f"{missing:,} of {len(groups):,} samples have no group. Give each one; if a site is called NA, "
            "read the file with keep_default_na=False or with kofn.load_dataset."
        )
    return pd.factorize(groups)[0]
