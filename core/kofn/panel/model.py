"""A predictor on named features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kofn.panel.encoding import Encoding
from kofn.panel.predictors import PREDICTORS
from kofn.panel.predictors.predictor import ModelKind, Predictor
from kofn.targets.target import Target


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    predictor: Predictor

    @classmethod
    def fit(cls, X: pd.DataFrame, target: Target, kind: ModelKind, may_be_sparse: bool = False) -> "Model":
        encoding, values = Encoding.fit(X, may_be_sparse)
        return cls(encoding, PREDICTORS[type(target)].fit(kind, encoding.standardised(values), target))

    def predict(self, values: Any) -> np.ndarray:
        """As `Predictor.predict`, from what `Encoding.numbers` gives."""
        return self.predictor.predict(self.encoding.standardised(values))
