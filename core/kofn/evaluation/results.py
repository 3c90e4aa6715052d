"""What an evaluation found."""

from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from kofn.dataset.finding import Finding
from kofn.evaluation.permutations import PermutationNull
from kofn.evaluation.pooling import ONLY_COHORT, PooledValidation
from kofn.evaluation.stability import Stability
from kofn.evaluation.subsets import SubsetScores
from kofn.evaluation.sweep import Sweep
from kofn.evaluation.validation import Validation
from kofn.evaluation.verdict import AddedValue, Verdict
from kofn.panel.panel import Panel
from kofn.runtime.notebook import summary_html
from kofn.selection.outcome import Selection
from kofn.targets.predictor import Predictions as Predictions
from kofn.targets.scorer import METRICS, Diagnostics as Diagnostics, Estimate as Estimate, Scores as Scores


@dataclass(frozen=True)
class Evaluation:
    """The evidence for a panel.

    Attributes:
        panel: Chosen and fitted on all the samples. Cross-validation scores the way it was made.
        selection: How that panel was chosen.
        external: The test in the external cohort. Where there are several, its scores are pooled, and its
            `heterogeneity` says how far they differ.
        externals: The test in each external cohort, by name.
        folds: Repeats x samples: the fold in which each sample was held out, or -1 if it never was.
        n_groups: The number of sites or patients that were kept whole, if any.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> result = kofn.evaluate(X, y, k=3, sweep=[], baselines="none")
        >>> len(result.panel.features), result.auc > 0.9
        (3, True)
    """

    panel: Panel
    selection: Selection = field(repr=False)
    cross_validation: Validation
    external: Validation | None
    sweep: Sweep
    stability: Stability
    null: PermutationNull | None
    folds: np.ndarray = field(repr=False)
    n_groups: int | None

    @property
    def verdict(self) -> Verdict:
        """Whether the panel beat its covariates, chance, and random panels if those were baselines."""
        return self.validation.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the audit found, and did about it."""
        assert self.panel.training is not None
        return self.panel.training.dataset.findings or ()

    def _repr_html_(self) -> str:
        scores = {METRICS[name]: asdict(score) for name, score in self.validation.scores.metrics.items()}
        return summary_html(
            self.verdict.words,
            [
                *(finding.message for finding in self.findings),
                f"The panel: {', '.join(self.panel.features)}.",
            ],
            pd.DataFrame(scores).T[["value", "low", "high"]],
        )

    @property
    def validation(self) -> Validation:
        """The external cohort's if there is one, or else cross-validation's."""
        return self.external or self.cross_validation

    @property
    def externals(self) -> dict[str, Validation]:
        if isinstance(self.external, PooledValidation):
            return self.external.each
        return {ONLY_COHORT: self.external} if self.external else {}

    @property
    def added_value(self) -> dict[str, AddedValue]:
        """Of `validation`, by metric: the covariates `alone`, `with_panel`, and the `difference`."""
        return self.validation.added_value

    @property
    def cohorts(self) -> dict[str, SubsetScores]:
        """The scores of each cohort when it was left out. Empty unless there are several."""
        return self.cross_validation.cohorts

    @property
    def balanced_accuracy(self) -> float | None:
        """Of `validation`; None unless the target is classes."""
        return self.validation.balanced_accuracy

    @property
    def auc(self) -> float | None:
        """Of `validation`; None unless the target is classes."""
        return self.validation.auc

    @property
    def r2(self) -> float | None:
        """Of `validation`; None unless the target is continuous."""
        return self.validation.r2

    @property
    def c_index(self) -> float | None:
        """Harrell's C of `validation`; None unless the target is survival."""
        return self.validation.c_index
