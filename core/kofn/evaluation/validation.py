"""A panel's predictions for labelled samples, scored. Cross-validation and a second cohort both end here."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kofn.audit.checks import with_repeats_grouped
from kofn.dataset.dataset import Dataset
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.evaluation.added_value import added_p_value
from kofn.evaluation.baselines import KOFN
from kofn.evaluation.subsets import MeanOverCohorts, SubsetScores, scorer_of, scores_by_name, sites_of
from kofn.evaluation.trials import COVARIATES_ALONE, OTHER_CLASSIFIER, Plan, Runs
from kofn.evaluation.verdict import AddedValue, Verdict, added_value, verdict_of
from kofn.panel.fitting import table_digest
from kofn.panel.panel import Panel
from kofn.runtime.wording import counted, option
from kofn.targets.kinds import KINDS
from kofn.targets.predictor import Predictions
from kofn.targets.scorer import Scorer, Scores, Tested
from kofn.targets.statistics import Statistics
from kofn.targets.target import Label

_RATES = ("sensitivity", "specificity", "ppv", "npv")
_FIGURES = ("balanced_accuracy", "weighted_f1", "auc", "r2", "c_index", *_RATES, "calibration_slope", "brier")


@dataclass(frozen=True)
class Validation(Tested):
    """Scores on samples that no fitted step had seen, at the panel's own cut-off.

    Attributes:
        scores: Those of kofn's panel.
        predictions: Its predictions, for each repeat. `truth` has the samples' labels.
        diagnostics: The panel as a test for its positive class, if it has one.
        calibration: `calibration_slope` and `brier`, as far as they apply.
        where: What the test was, in a few words.
        classifiers: `scores` under "logistic" and under "svc".
        baselines: By name, with the classifier of `scores`.
        covariates: Those that every model holds.
        added_value: By metric: the covariates alone, with the panel, and the difference.
        added_p_value: That the panel is unrelated to the outcome, given the covariates.
        cohorts: Where each was left out in turn, its own scores. The metrics above are then their means.
        sites: {a column of groups, batches or sites: the scores of each that is large enough}.
        samples: What is known of the tested samples, without their features.
        covariates_alone: The outputs of the covariates' own model, in the first repeat.
        account: How the samples were read.
        losses: Outside cross-validation, {a reason: the samples that were read but are in no figure}.
        left_out: The predictions for samples that are in no figure.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> kofn.validate(kofn.fit_panel(X[::2], y[::2], k=3), X[1::2], y[1::2]).verdict.outcome
        'predicts'
    """

    where: str
    classifiers: dict[str, Scores]
    baselines: dict[str, Scores]
    notes: tuple[str, ...]
    covariates: tuple[str, ...]
    added_value: dict[str, AddedValue]
    added_p_value: float | None
    cohorts: dict[str, SubsetScores]
    sites: dict[str, dict[str, SubsetScores]]
    samples: Dataset = field(repr=False)
    covariates_alone: np.ndarray | None = field(repr=False)
    account: tuple[str, ...] = field(default=(), repr=False)
    losses: dict[str, int] | None = None
    left_out: Predictions | None = field(default=None, repr=False)

    @property
    def verdict(self) -> Verdict:
        """Whether the panel beat its covariates, chance, and random panels if those were baselines."""
        random = self.baselines.get("random")
        return verdict_of(self, self.where, self.covariates, self.added_value, random, self.added_p_value)

    @property
    def statistics(self) -> Statistics:
        """What a report can tell of the tested samples' outcomes."""
        return KINDS[self.target.kind].statistics(self.target)

    @property
    def figures(self) -> dict[str, float]:
        """Each figure's value by name: the metrics, the rates of a test, and the calibration."""
        estimates = dict(self.scores.metrics)
        if self.diagnostics:
            estimates |= {name: getattr(self.diagnostics, name) for name in _RATES}
        return {name: estimate.value for name, estimate in (estimates | self.calibration).items()}

    def __getattr__(self, name: str) -> float | None:
        """A figure by name, such as `auc`; None if this target has none such."""
        if name not in _FIGURES:
            raise AttributeError(f"A Validation has no attribute {name!r}.")
        return self.figures.get(name)


def validate(
    panel: Panel,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    positive: Label | None = None,
    prevalence: float | None = None,
    **options: Any,
) -> Validation:
    """Test a panel on labelled samples, with nothing refitted. The calls are those of `Panel.predict`.

    Args:
        panel: A fitted or loaded panel. It keeps no sample ids, so make sure that these are new to it.
        X: Samples x features, or a `kofn.Dataset`.
        y: The labels, unless `X` is a Dataset.
        groups: Each sample's site or patient, for the intervals.
        positive: The class that sensitivity and specificity are for, if the panel names none.
        prevalence: Its share of the population for which probabilities, PPV and NPV are to hold.
        **options: Those of `Panel.predict`, such as `calibrate`.

    Returns:
        The scores with their intervals. `auc`, `brier` and the other figures are attributes of it.

    Raises:
        InputError: `Panel.predict` refuses the samples, or their labels are not the panel's.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> panel = kofn.fit_panel(X[::2], y[::2], k=3)
        >>> kofn.validate(panel, X[1::2], y[1::2]).auc > 0.9
        True
    """
    dataset = as_dataset(X, y, groups)
    panel = panel.with_predictor(
        panel.predictor.for_population(positive, prevalence).for_cohort(options.get("like"))
    )
    predictions = panel.predict(X, **options)
    seed = panel.stored.settings.get("seed")
    plan = Plan(len(panel.features), seed if isinstance(seed, int) else 0)
    trained_on = panel.stored.input
    where = "in these samples"
    if len(dataset.X) == trained_on.n_samples and table_digest(dataset) == trained_on.sha256:
        where = "in its own training samples, which flatter it"
    return validate_predictions(panel, dataset, predictions, where, plan, {})


def validate_predictions(
    panel: Panel,
    dataset: Dataset,
    predictions: Predictions,
    where: str,
    plan: Plan,
    rivals: Runs,
    is_new: np.ndarray | None = None,
) -> Validation:
    """Score what the panel said of one labelled cohort, beside the outputs of its `rivals` there."""
    predictor = panel.predictor
    is_scored = ~np.isnan(predictions.margins[:, 0])
    if not is_scored.any():
        raise InputError(f"No sample could be scored. The first was {predictions.remarks.iloc[0]}.")
    usable = np.flatnonzero(is_scored if is_new is None else is_scored & is_new)
    sets = None if dataset.sets is None else dataset.sets.iloc[usable]
    known, target, unknown = predictor.read_outcomes(dataset.y.iloc[usable], sets)
    rows = usable[known]
    notes = [*predictions.notes, *unknown]
    if not is_scored.all():
        notes.append(f"The figures leave out the {counted((~is_scored).sum(), 'sample')} that got no score.")

    def of_rows(kept: np.ndarray) -> Predictions:
        remarks = predictions.remarks.iloc[kept].tolist()
        return predictor.predictions(predictions.margins[kept], dataset.X.index[kept], remarks)

    runs = {key: [run[rows] for run in each] for key, each in rivals.items()}
    runs[KOFN, plan.k] = [predictor.outputs(predictions.margins[rows])]
    tested = with_repeats_grouped(replace(dataset, cohorts=None).take(rows), target).without_features()
    if dataset.groups is None and tested.groups is not None:
        notes.append(
            "Some samples are as alike as repeats from one patient, so the intervals count "
            f"{counted(tested.groups.nunique(), 'patient')}. {option('group')} names the true ones."
        )
    scorer = scorer_of(tested, target, None, plan.seed)
    validation = validation_of(panel, tested, [of_rows(rows)], runs, scorer, plan, None, where, notes)
    left_out = of_rows(np.setdiff1d(np.arange(len(is_scored)), rows))
    losses = {
        "that got no score": int(np.sum(~is_scored)),
        "that another cohort has too": int(is_scored.sum()) - len(usable),
        "whose outcome the panel cannot be tested on": len(usable) - len(rows),
    }
    losses = {reason: count for reason, count in losses.items() if count}
    return replace(validation, account=dataset.notes, losses=losses, left_out=left_out)


def _as_a_test(panel: Panel) -> tuple[Panel, list[str]]:
    """Two classes always get a sensitivity and a specificity: unless one was named, for the rarer class."""
    predictor = panel.predictor
    rarer = panel.stored.tested_class
    if rarer == predictor.positive:
        return panel, []
    note = f"Sensitivity is for {rarer}, the rarer class in training. {option('positive')} names the other."
    return panel.with_predictor(predictor.for_population(rarer)), [note]


def validation_of(
    panel: Panel,
    tested: Dataset,
    predictions: list[Predictions],
    runs: Runs,
    scorer: Scorer,
    plan: Plan,
    n_folds: int | None,
    where: str,
    notes: Sequence[str],
) -> Validation:
    """`runs` holds the outputs of the panel and its rivals for the `tested` samples."""
    panel, on_positive = _as_a_test(panel)
    notes = [*notes, *on_positive]
    predictor = panel.predictor
    own = runs[KOFN, plan.k]
    scores = scorer.scores(own)
    classifiers: dict[str, Scores] = {predictor.kind: scores}
    if plan.other_kind:
        other = classifiers[plan.other_kind] = scorer.scores(runs[OTHER_CLASSIFIER, plan.k])
        if other.headline.low > scores.headline.high:
            better = f"The panel does far better with {predictor.titles[plan.other_kind]}"
            notes = [*notes, f"{better}; {option('classifier', plan.other_kind)} uses that."]
    draws = scorer.draws(own)
    alone = runs.get((COVARIATES_ALONE, plan.k))
    by_name = functools.partial(scores_by_name, runs=own, covariates_alone=alone)
    sites = {
        column: by_name(each) for column, each in sites_of(tested, scorer.target, n_folds, plan.seed).items()
    }
    pooled = scorer.pooled if isinstance(scorer, MeanOverCohorts) else scorer
    calibration = pooled.calibration(own)
    if n_folds:  # The panel was scaled on these very predictions, so their slope is no test.
        calibration.pop("calibration_slope", None)
    p_value = None
    if alone:
        training = panel.training if n_folds else None
        p_value = added_p_value(predictions[0].margins, alone[0], tested, scorer, training)
    return Validation(
        scores=scores,
        predictions=predictions,
        truth=scorer.target.as_series(tested.y.index),
        target=scorer.target,
        chance=scorer.chance,
        predictor=predictor,
        diagnostics=pooled.diagnostics(own, predictor),
        calibration=calibration,
        where=where,
        classifiers=classifiers,
        baselines={title: scorer.scores(runs[title, plan.k], draws) for title in plan.baselines},
        notes=tuple(notes),
        covariates=tuple(panel.covariates),
        added_value=added_value(scores, scorer.scores(alone, draws)) if alone else {},
        added_p_value=p_value,
        cohorts=by_name(scorer.cohorts) if isinstance(scorer, MeanOverCohorts) else {},
        sites={column: each for column, each in sites.items() if each},
        samples=tested,
        covariates_alone=alone[0] if alone else None,
    )
