"""A predictor with its inputs: the features, then any covariates, then any interactions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.dataset.dataset import Dataset
from kofn.matrices.encoding import Encoding
from kofn.panel.covariates import CATEGORY_SCALE, Covariates
from kofn.panel.interactions import InteractionTerm
from kofn.targets.kinds import KINDS
from kofn.targets.predictor import ModelKind, Predictor
from kofn.targets.target import Target


class _SideBySide(Encoding):
    """Two encodings as one, with the columns of each kept together."""

    column_owners: list[str]

    @property
    def owners(self) -> list[str]:
        return self.column_owners


@dataclass(frozen=True)
class Design:
    """From a panel's values to its predictor's standardised inputs."""

    encoding: Encoding
    covariates: Covariates | None = None
    interactions: Sequence[InteractionTerm] = ()

    def inputs(self, values: Any, covariates: pd.DataFrame | None) -> Any:
        """`values` are as `Encoding.numbers` gives them. Without `covariates`, those count as missing."""
        inputs = self.encoding.standardised(values)
        known = self.covariates
        if known is not None:
            numbers = np.full((inputs.shape[0], len(known.owners)), np.nan)
            if covariates is not None:
                numbers = known.numbers(covariates)
            inputs = _beside(inputs, known.standardised(numbers))
        if self.interactions:
            filled = self.encoding.filled(values)
            inputs = _beside(inputs, np.column_stack([term.inputs(filled) for term in self.interactions]))
        return inputs if inputs.shape[1] else np.zeros((inputs.shape[0], 1))  # An intercept alone.

    def centres_and_scales(self) -> tuple[np.ndarray, np.ndarray]:
        """What standardises each input."""
        parts = [self.encoding, *filter(None, [self.covariates]), *self.interactions]
        centres = np.hstack([part.centre for part in parts])  # type: ignore[attr-defined]
        return centres, np.hstack([part.scale for part in parts])  # type: ignore[attr-defined]

    def with_covariates(self) -> Encoding:
        """The encoding of the features and the covariates together."""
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


@dataclass(frozen=True)
class Regression:
    """The model of a panel, and of each baseline that it is compared with."""

    design: Design
    predictor: Predictor

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        values: Any,
        target: Target,
        kind: ModelKind,
        samples: Dataset | None = None,
        interactions: Sequence[Sequence[str]] = (),
    ) -> Self:
        """Fit to what `Encoding.fit` gives, which may have no column.

        Covariates are hardly shrunk, or features would gain by echoing them. A linear model is fitted with
        a term for each cohort and batch, so that only differences within those count, and is then made that
        of an average one.

        Args:
            samples: They bring the covariates, cohorts and batches.
            interactions: Groups of features that get a term of their own. A kernel needs none.
        """
        predictor = KINDS[target.kind].predictor
        design = Design(encoding)
        if interactions and kind != "svc":
            filled = encoding.filled(values)
            terms = [InteractionTerm.fit(features, encoding, filled, target) for features in interactions]
            design = replace(design, interactions=terms)
        covariates = samples.covariates if samples else None
        if covariates is not None:
            n_others = values.shape[1] + len(design.interactions)
            design = replace(design, covariates=_hardly_shrunk(covariates, n_others, predictor, kind))
        inputs = design.inputs(values, covariates)
        blocks = samples.blocks() if samples else None
        if blocks is None or not blocks.any() or kind == "svc":
            return cls(design, predictor.fit(kind, inputs, target))
        members = np.eye(blocks.max() + 1)[blocks]
        stretch = np.sqrt(predictor.penalty(inputs.shape[1] + members.shape[1])) / CATEGORY_SCALE
        within = predictor.fit(kind, _beside(inputs, stretch * (members - members.mean(axis=0))), target)
        return cls(design, within.on_first_inputs(inputs, target))

    def margins(self, values: Any, covariates: pd.DataFrame | None = None) -> np.ndarray:
        return self.predictor.margins(self.design.inputs(values, covariates))

    def strata(self, values: Any) -> np.ndarray:
        """As `Predictor.strata`, for samples with typical covariates."""
        return self.predictor.strata(self.margins(values))


def _hardly_shrunk(
    frame: pd.DataFrame, n_others: int, predictor: type[Predictor], kind: ModelKind
) -> Covariates:
    """The encoding of these covariates beside so many other inputs."""
    known = Covariates.of(frame)
    width = n_others + len(known.owners)
    if kind == "svc":  # A kernel has no weights to spare. There they count as much as all the inputs do.
        return known.stretched(np.sqrt(width / len(known.owners)))
    return known.stretched(np.sqrt(predictor.penalty(width)))


def _beside(first: Any, second: np.ndarray) -> Any:
    if not sparse.issparse(first):
        return np.hstack([first, second])
    return sparse.hstack([first, sparse.csr_array(second)], format="csr")
