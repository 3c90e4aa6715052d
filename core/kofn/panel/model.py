"""A classifier on named features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kofn.panel.classifier import Classifier, Kind, Labels
from kofn.panel.encoding import Encoding


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    classifier: Classifier

    @classmethod
    def fit(cls, X: pd.DataFrame, labels: Labels, kind: Kind, may_be_sparse: bool = False) -> "Model":
        encoding, values = Encoding.fit(X, may_be_sparse)
        return cls(encoding, Classifier.fit(kind, encoding.standardised(values), labels))

    def predict(self, values: Any) -> np.ndarray:
        """As `Classifier.predict`, from what `Encoding.numbers` gives."""
        return self.classifier.predict(self.encoding.standardised(values))
