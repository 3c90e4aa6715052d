"""What an evaluation found."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from kofn.dataset.finding import Finding
from kofn.evaluation.added_value import AddedValue, added_value
from kofn.evaluation.baselines import KOFN, SWEPT
from kofn.evaluation.diagnostics import Aim, Diagnostics, diagnostics_of
from kofn.evaluation.metrics.classes import ClassScorer
from kofn.evaluation.scores import METRICS, Estimate, Scorer, Scores
from kofn.evaluation.stability import Stability
from kofn.evaluation.subsets import MeanOverCohorts, Subset, SubsetScores, scores_by_name
from kofn.evaluation.trials import COVARIATES_ALONE, OTHER_CLASSIFIER, Outputs, Plan
from kofn.evaluation.verdict import Verdict, verdict_of
from kofn.panel.panel import Panel
from kofn.panel.predictions import Predictions as Predictions
from kofn.panel.predictors.classifier import Classifier
from kofn.panel.predictors.predictor import Predictor
from kofn.runtime.notebook import summary_html
from kofn.runtime.wording import option
from kofn.selection.outcome import Selection
from kofn.targets.target import Target


@dataclass(frozen=True)
class Validation:
    """Scores on samples that no fitted step had seen.

    Attributes:
        scores: Those of kofn's panel.
        classifiers: The same under "logistic" and under "svc".
        baselines: By name, with the classifier of `scores`.
        predictions: Those of kofn's panel, for each repeat.
        truth: The samples' labels.
        chance: What guessing scores, for each metric.
        predictor: The panel's, with the mix of classes for which `predictions` hold.
        diagnostics: The panel as a test for its positive class, if it has one.
        account: How an external cohort was read.
        covariates: Those that every model holds.
        added_value: By metric: the covariates alone, with the panel, and the difference.
        cohorts: Where each was left out in turn, its own scores. The metrics above are then their means.
        sites: {a column of groups, batches or sites: the scores of each that is large enough}.
    """

    scores: Scores
    classifiers: dict[str, Scores]
    baselines: dict[str, Scores]
    predictions: list[Predictions] = field(repr=False)
    truth: pd.Series = field(repr=False)
    target: Target = field(repr=False)
    chance: dict[str, float]
    predictor: Predictor = field(repr=False)
    diagnostics: Diagnostics | None
    notes: tuple[str, ...]
    account: tuple[str, ...] = field(default=(), repr=False)
    covariates: tuple[str, ...] = ()
    added_value: dict[str, AddedValue] = field(default_factory=dict)
    cohorts: dict[str, SubsetScores] = field(default_factory=dict)
    sites: dict[str, dict[str, SubsetScores]] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """Balanced accuracy or R² against k, in cross-validation.

    Attributes:
        curves: {"kofn" or a baseline: {k: score}}.
        smallest_k: The smallest k at which kofn is within one standard error of its score at `best_k`.
    """

    curves: dict[str, dict[int, Estimate]]
    best_k: int
    smallest_k: int


@dataclass(frozen=True)
class PermutationNull:
    """The headline score under each shuffle of the labels, and the chance of the real one among them."""

    scores: list[float]
    p_value: float


@dataclass(frozen=True)
class Evaluation:
    """The evidence for a panel.

    Attributes:
        panel: Chosen and fitted on all the samples. Cross-validation scores the way it was made.
        selection: How that panel was chosen.
        folds: Repeats x samples: the fold in which each sample was held out, or -1 if it never was.
        n_groups: The number of sites or patients that were kept whole, if any.
        aim: What the panel's cut-off was set for, if anything.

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
    aim: Aim | None = None

    @property
    def verdict(self) -> Verdict:
        """Whether the panel beat its covariates, chance, and random panels if those were baselines."""
        where = "in the external cohort" if self.external else "in cross-validation"
        if count := len(self.validation.cohorts):
            where = (
                f"on average over {count} cohorts left out in turn" if count > 1 else "in a cohort left out"
            )
        return verdict_of(self.validation, where, self.validation.baselines.get("random"))

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the audit found, and did about it."""
        assert self.panel.training is not None
        return self.panel.training.selector.findings_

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
        return self._metric("balanced_accuracy")

    @property
    def auc(self) -> float | None:
        """Of `validation`; None unless the target is classes."""
        return self._metric("auc")

    @property
    def r2(self) -> float | None:
        """Of `validation`; None unless the target is continuous."""
        return self._metric("r2")

    @property
    def c_index(self) -> float | None:
        """Harrell's C of `validation`; None unless the target is survival."""
        return self._metric("c_index")

    def _metric(self, name: str) -> float | None:
        estimate = self.validation.scores.metrics.get(name)
        return None if estimate is None else estimate.value


def validation_of(
    runs: Outputs,
    scorer: Scorer,
    panel: Panel,
    index: pd.Index,
    plan: Plan,
    notes: Sequence[str],
    sites: dict[str, dict[str, Subset]],
) -> Validation:
    """The predictor of `panel` says what the outputs mean."""
    k, predictor = plan.selector.k, panel.stored.classifier
    classifiers: dict[str, Scores] = {plan.kind: scorer.scores(runs[KOFN, k])}
    if other := plan.other_kind:
        classifiers[other] = scorer.scores(runs[OTHER_CLASSIFIER, k])
        if classifiers[other].headline.low > classifiers[plan.kind].headline.high:
            better = f"The panel does far better with {predictor.titles[other]}"
            notes = [*notes, f"{better}; {option('classifier', other)} uses that."]
    own, diagnostics = scorer.draws(runs[KOFN, k]), None
    pooled, cohorts = (scorer.pooled, scorer.cohorts) if isinstance(scorer, MeanOverCohorts) else (scorer, {})
    if isinstance(pooled, ClassScorer) and isinstance(predictor, Classifier):
        diagnostics = diagnostics_of(runs[KOFN, k], pooled, predictor.decision)
    alone = scorer.scores(runs[COVARIATES_ALONE, k], own) if panel.covariates else None
    by_name = functools.partial(
        scores_by_name, runs=runs[KOFN, k], covariates_alone=runs.get((COVARIATES_ALONE, k))
    )
    return Validation(
        scores=classifiers[plan.kind],
        classifiers=classifiers,
        baselines={title: scorer.scores(runs[title, k], own) for title in plan.baselines},
        predictions=[predictor.predictions(run, index) for run in runs[KOFN, k]],
        truth=scorer.target.as_series(index),
        target=scorer.target,
        chance=scorer.chance,
        predictor=predictor,
        diagnostics=diagnostics,
        notes=tuple(notes),
        covariates=tuple(panel.covariates),
        added_value=added_value(classifiers[plan.kind], alone) if alone else {},
        cohorts=by_name(cohorts),
        sites={column: scores for column, each in sites.items() if (scores := by_name(each))},
    )


def sweep_of(runs: Outputs, scorer: Scorer, plan: Plan) -> Sweep:
    swept = [title for title, baseline in plan.baselines.items() if baseline in SWEPT]
    curves = {name: {k: scorer.headline(runs[name, k]) for k in plan.sizes} for name in (KOFN, *swept)}
    own = curves[KOFN]
    best = max(own, key=lambda k: own[k].value)
    enough = own[best].value - own[best].standard_error
    return Sweep(curves, best, min(k for k in own if own[k].value >= enough))
