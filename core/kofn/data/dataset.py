"""Labelled samples, with what is known about each sample and each feature."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from kofn.preprocess.normaliser import Normaliser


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
        normaliser: Unfitted, where there are raw counts or batches. Fit it on training samples only.
        notes: The account of the import, as lines.
    """

    X: pd.DataFrame
    y: pd.Series
    sample_facts: pd.DataFrame
    feature_facts: pd.DataFrame
    groups: pd.Series | None = None
    batches: pd.Series | None = None
    normaliser: "Normaliser | None" = None
    notes: tuple[str, ...] = ()

    @property
    def modalities(self) -> tuple[str, ...]:
        """Each feature's modality: the name of its file."""
        return tuple(self.feature_facts["modality"])

    @property
    def bins(self) -> tuple[int, ...] | None:
        """Each feature's number of bins, or None if no modality has its own."""
        return tuple(self.feature_facts["bins"].tolist()) if "bins" in self.feature_facts else None

    def take(self, rows: np.ndarray) -> Self:
        """The samples at these positions."""
        by_sample = {name: getattr(self, name) for name in ("X", "y", "sample_facts", "groups", "batches")}
        return replace(
            self, **{name: part.iloc[rows] for name, part in by_sample.items() if part is not None}
        )
