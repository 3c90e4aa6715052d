"""A predictor on named features, and on covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.dataset import Dataset, group_numbers
from kofn.panel.covariates import CATEGORY_SCALE, Covariates
from kofn.panel.encoding import Encoding
from kofn.panel.predictors import PREDICTORS
from kofn.panel.predictors.predictor import ModelKind, Predictor
from kofn.targets.target import Target

if TYPE_CHECKING:
    from kofn.panel.file import PanelFile


class _SideBySide(Encoding):
    """Two encodings as one, with the columns of each kept together."""

    column_owners: list[str]

    @property
    def owners(self) -> list[str]:
        return self.column_owners


@dataclass(frozen=True)
class Model:
    """The predictor's inputs are the columns of `encoding`, and then those of `covariates`."""

    encoding: Encoding
    predictor: Predictor
    covariates: Covariates | None = None

    @classmethod
    def fit(
        cls,
        X: pd.DataFrame,
        target: Target,
        kind: ModelKind,
        samples: Dataset | None = None,
        may_be_sparse: bool = False,
    ) -> "Model":
        """`samples` are those of `X`, and bring its covariates and cohorts. `X` may have no column."""
        return cls.fit_encoded(*Encoding.fit(X, may_be_sparse), target, kind, samples)

    @classmethod
    def fit_encoded(
        cls, encoding: Encoding, values: Any, target: Target, kind: ModelKind, samples: Dataset | None
    ) -> "Model":
        """As `fit`, from what `Encoding.fit` gives.

        Covariates are hardly shrunk, or features would gain by echoing them. A linear model is fitted with
        a term for each cohort, so that only differences within cohorts count, and is then made that of an
        average cohort.
        """
        predictor, known = PREDICTORS[type(target)], None
        inputs = encoding.standardised(values)
        if samples is not None and samples.covariates is not None:
            known, covariates = _hardly_shrunk(samples.covariates, inputs.shape[1], predictor, kind)
            inputs = _beside(inputs, covariates)
        cohorts = group_numbers(samples.cohorts) if samples else None
        if cohorts is None or not cohorts.any() or kind == "svc":
            return cls(encoding, predictor.fit(kind, inputs, target), known)
        members = np.eye(cohorts.max() + 1)[cohorts]
        stretch = np.sqrt(predictor.penalty(inputs.shape[1] + members.shape[1])) / CATEGORY_SCALE
        within = predictor.fit(kind, _beside(inputs, stretch * (members - members.mean(axis=0))), target)
        return cls(encoding, within.on_first_inputs(inputs, target), known)

    @classmethod
    def of(cls, panel: "PanelFile") -> "Model":
        return cls(panel.preprocessing.encoding, panel.classifier, panel.covariates)

    def predict(self, values: Any, covariates: pd.DataFrame | None = None) -> np.ndarray:
        """As `Predictor.predict`, from what `Encoding.numbers` gives. Without `covariates`, they are gaps."""
        inputs = self.encoding.standardised(values)
        if known := self.covariates:
            gaps = np.full((inputs.shape[0], len(known.owners)), np.nan)
            inputs = _beside(
                inputs, known.standardised(gaps if covariates is None else known.numbers(covariates))
            )
        return self.predictor.predict(inputs)

    @property
    def inputs(self) -> Encoding:
        """The encoding of all the predictor's inputs."""
        if self.covariates is None:
            return self.encoding
        first, second = self.encoding, self.covariates
        return _SideBySide(
            features=first.features + second.features,
            categories=first.categories | second.categories,
            fill=np.append(first.fill, second.fill),
            centre=np.append(first.centre, second.centre),
            scale=np.append(first.scale, second.scale),
            column_owners=first.owners + second.owners,
        )

    def with_effects(self, values: np.ndarray, samples: Dataset, target: Target) -> Predictor:
        """As `Predictor.with_effects`, for the covariates too."""
        if self.covariates:
            values = _beside(values, self.covariates.numbers(samples.covariates))
        groups, cohorts = group_numbers(samples.groups), group_numbers(samples.cohorts)
        return self.predictor.with_effects(self.inputs, values, target, groups, cohorts)


def _hardly_shrunk(
    frame: pd.DataFrame, n_others: int, predictor: type[Predictor], kind: ModelKind
) -> tuple[Covariates, np.ndarray]:
    """The encoding of these columns beside so many other inputs, and their values in it."""
    known = Covariates.of(frame)
    width = n_others + len(known.owners)
    # A kernel has no weights to spare. There they count as much, together, as all the inputs do.
    known = known.stretched(np.sqrt(width / len(known.owners) if kind == "svc" else predictor.penalty(width)))
    return known, known.standardised(known.numbers(frame))


def _beside(first: Any, second: np.ndarray) -> Any:
    if not sparse.issparse(first):
        return np.hstack([first, second])
    return sparse.hstack([first, sparse.csr_array(second)], format="csr")
