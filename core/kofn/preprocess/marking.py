"""A frame remembers which of its columns were read as raw counts, so that none is selected on as it is."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from kofn.errors import InputError
from kofn.matrices.frames import stored, to_matrix
from kofn.preprocess.detection import could_be_counts

_KEY = "kofn_raw_counts"
_GENES_LOOKED_AT = 200


def mark_raw_counts(X: pd.DataFrame, genes: Iterable[str]) -> None:
    X.attrs[_KEY] = "\n".join(genes)  # pandas deep-copies attrs for every column, which is free for a string.


def refuse_raw_counts(X: Any) -> None:
    """The mark outlives any transformation, so the values decide whether they still are counts."""
    if not isinstance(X, pd.DataFrame) or _KEY not in X.attrs:
        return
    places = X.columns.isin(X.attrs[_KEY].split("\n")).nonzero()[0]
    values = to_matrix(X.iloc[:, places[:: 1 + len(places) // _GENES_LOOKED_AT]])
    if (stored(values) > 0).any() and could_be_counts(values):
        raise InputError(
            "X holds raw counts, so depth could be mistaken for biology. Put the dataset's `normaliser` "
            "before the selector in a Pipeline, or load with counts='no' to use the values as they are."
        )
