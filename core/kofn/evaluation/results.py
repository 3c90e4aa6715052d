"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kofn.evaluation.baselines import ALL_FEATURES
from kofn.evaluation.scores import Estimate, Scorer, Scores
from kofn.evaluation.stability import Stability
from kofn.evaluation.trials import KOFN, OTHER_CLASSIFIER, Outputs, Plan
from kofn.panel.classifier import Labels, describe_kind
from kofn.panel.panel import Panel, Predictions
from kofn.selection.outcome import Selection


@dataclass(frozen=True)
class Validation:
    """Scores on samples that no fitted step had seen.

    Attributes:
        scores: Those of kofn's panel.
        classifiers: The same under "logistic" and under "svc".
        baselines: By name, with the classifier of `scores`.
        predictions: Those of kofn's panel, for each repeat.
        truth: The samples' labels.
        account: How an external cohort was read.
    """

    scores: Scores
    classifiers: dict[str, Scores]
    baselines: dict[str, Scores]
    predictions: list[Predictions] = field(repr=False)
    truth: pd.Series = field(repr=False)
    notes: tuple[str, ...]
    account: tuple[str, ...] = field(default=(), repr=False)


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
        folds: Repeats x samples: the fold in which each sample was held out.
        n_groups: The number of sites or patients that were kept whole, if any.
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
    def validation(self) -> Validation:
        """The external cohort's if there is one, or else cross-validation's."""
        return self.external or self.cross_validation

    @property
    def balanced_accuracy(self) -> float | None:
        """Of `validation`; None for a continuous target."""
        return self.validation.scores.headline.value if self.panel.classes else None

    @property
    def r2(self) -> float | None:
        """Of `validation`; None for classes."""
        return None if self.panel.classes else self.validation.scores.headline.value


def validation_of(
    runs: Outputs, scorer: Scorer, labels: Labels, index: pd.Index, plan: Plan, notes: Sequence[str]
) -> Validation:
    k = plan.settings.k
    classifiers: dict[str, Scores] = {plan.kind: scorer.scores(runs[KOFN, k])}
    if plan.other_kind:
        classifiers[plan.other_kind] = scorer.scores(runs[OTHER_CLASSIFIER, k])
    own = scorer.draws(runs[KOFN, k])
    if plan.other_kind and classifiers[plan.other_kind].headline.low > classifiers[plan.kind].headline.high:
        better = describe_kind(plan.other_kind, not labels.classes)
        notes = [
            *notes,
            f"The panel does far better with {better}; --classifier {plan.other_kind} uses that.",
        ]
    truth = np.array(labels.classes, object)[labels.values] if labels.classes else labels.values
    return Validation(
        scores=classifiers[plan.kind],
        classifiers=classifiers,
        baselines={name: scorer.scores(runs[name, k], own) for name in plan.baselines},
        predictions=[Predictions.of(run, labels.classes, index) for run in runs[KOFN, k]],
        truth=pd.Series(truth, index).infer_objects(),
        notes=tuple(notes),
    )


def sweep_of(runs: Outputs, scorer: Scorer, plan: Plan) -> Sweep:
    methods = [KOFN, *(name for name in plan.baselines if name != ALL_FEATURES)]
    curves = {name: {k: scorer.headline(runs[name, k]) for k in plan.sizes} for name in methods}
    own = curves[KOFN]
    best = max(own, key=lambda k: own[k].value)
    enough = own[best].value - own[best].standard_error
    return Sweep(curves, best, min(k for k in own if own[k].value >= enough))
