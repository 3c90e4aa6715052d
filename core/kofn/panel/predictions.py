"""What a panel says about samples."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd


@dataclass(frozen=True)
class Predictions:
    """One row for each sample.

    Attributes:
        predicted: The class or value; missing where the sample was not scored.
        probabilities: Samples x classes, for the training samples' mix of classes or a stated prevalence.
        remarks: Why a sample was not scored, or how many of its features were filled in.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> kofn.fit_panel(X, y, k=3).predict(X.head(2)).probabilities.shape
        (2, 3)
    """

    title: ClassVar[str] = "predicted"

    predicted: pd.Series
    probabilities: pd.DataFrame
    remarks: pd.Series
    notes: tuple[str, ...] = ()

    @property
    def details(self) -> pd.DataFrame:
        """The further columns that this kind of target has in a table of predictions."""
        return pd.DataFrame(index=self.predicted.index)
