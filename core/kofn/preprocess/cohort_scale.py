"""How one cohort's values come to a panel's scale, as plain data."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from kofn.matrices.frames import dense, to_matrix
from kofn.preprocess.applying import normalised
from kofn.preprocess.state import NormaliserState
from kofn.runtime.parts import Array, Part


class CohortScale(Part):
    """After `normaliser` and then `referencing`, each of `features` becomes offset + slope x value.

    Attributes:
        referencing: Measures the features against the panel's reference features, if it has any.
        features: Those whose scale differs from the panel's.
    """

    name: str
    n_samples: int
    normaliser: NormaliserState | None
    referencing: NormaliserState | None = None
    features: list[str]
    offset: Array
    slope: Array

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        self.require_shapes(offset=(len(self.features),), slope=(len(self.features),))
        return self

    @property
    def kinds(self) -> dict[str, str]:
        return dict(self.normaliser.kinds) if self.normaliser else {}

    def carried(self, logs: pd.DataFrame) -> pd.DataFrame:
        """From what `normaliser` gives. Features that are absent stay absent."""
        logs = normalised(self.referencing, logs)
        is_there = pd.Index(self.features).isin(logs.columns)
        if not len(names := pd.Index(self.features)[is_there]):
            return logs
        values = self.offset[is_there] + self.slope[is_there] * dense(to_matrix(logs[names]))
        moved = pd.DataFrame(values, logs.index, names)
        return (
            moved
            if names.equals(logs.columns)
            else pd.concat([logs.drop(columns=names), moved], axis=1)[logs.columns]
        )

    def restricted(self, features: Iterable[str]) -> Self:
        """Only what is needed for these features."""
        wanted = list(features)
        referencing = self.referencing and self.referencing.restricted(wanted)
        needed = [*wanted, *(referencing.references if referencing else ())]
        places = np.flatnonzero(pd.Index(self.features).isin(wanted))
        return type(self)(
            name=self.name,
            n_samples=self.n_samples,
            normaliser=self.normaliser and self.normaliser.restricted(needed),
            referencing=referencing,
            features=[self.features[place] for place in places],
            offset=self.offset[places],
            slope=self.slope[places],
        )
