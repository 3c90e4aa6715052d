"""An evaluation from start to end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kofn.dataset.assays import Measurement
from kofn.dataset.dataset import group_numbers
from kofn.dataset.folds import DEFAULT_FOLDS, Folds, deal
from kofn.evaluation.baselines import KOFN, checked_baselines, judged_fairly
from kofn.evaluation.external import ExternalCohorts, validate_on
from kofn.evaluation.permutations import permutation_null
from kofn.evaluation.results import Evaluation
from kofn.evaluation.stability import measure_stability
from kofn.evaluation.subsets import scorer_of
from kofn.evaluation.sweep import Sweep, other_budgets, other_sizes, sweep_of
from kofn.evaluation.trials import Plan, Runs, pooled, run_fold
from kofn.evaluation.validation import Validation, validation_of
from kofn.panel.panel import Panel
from kofn.panel.procedure import Procedure, as_study
from kofn.panel.training import Training, audited_for_panel
from kofn.runtime.checks import checked_seed, whole_number
from kofn.runtime.cluster import map_tasks
from kofn.runtime.threads import use_threads
from kofn.targets.kinds import KINDS
from kofn.targets.predictor import ModelKind, Predictor
from kofn.targets.target import Target

# Above this, an SVC that nobody asked for would take longer than all the rest.
_MOST_SAMPLES_FOR_BOTH = 3000


def evaluate(
    X: Any,
    y: Any = None,
    *,
    selector: Any = None,
    groups: Any = None,
    adjust: Any = None,
    cohorts: Any = None,
    external: Any = None,
    external_measurement: Measurement = None,
    folds: int = 5,
    repeats: int = 1,
    baselines: Any = "all",
    sweep: Sequence[float] | None = None,
    permutations: int = 0,
    align: bool = True,
    mixed: bool = False,
    **options: Any,
) -> Evaluation:
    """Fit a `PanelModel`, and cross-validate it with every fitted step inside the folds.

    Args:
        X: Samples x features, or a `kofn.Dataset`, which brings its groups and preprocessing.
        y: The labels, unless `X` is a Dataset.
        selector: A `SelectKofN`, or any scikit-learn selector. It is cloned, and stays as it is.
        groups: Each sample's site or patient. No group is split between training and testing.
        adjust: Covariates, which are in every model without being among the k: a DataFrame, or the names
            of columns of `X`. The external cohort needs those columns too.
        cohorts: Each sample's cohort, where there are several, each on its own scale. One is then left out
            at a time, in place of `folds` and `repeats`, and the scores are means over the cohorts.
        external: A second cohort, as a Dataset or (X, y); or a list or a mapping of such cohorts, whose
            scores are then pooled. Panels are chosen among the features that all of them measure.
        external_measurement: Its kind of measurement, as for `load_dataset`; or {cohort: kind}.
        folds: How many folds the samples are dealt into.
        repeats: How often they are dealt.
        baselines: "all", "none", their names, {title: any scikit-learn selector}, or a list of those.
        sweep: The panel sizes to try besides k or, with a budget, the other budgets. None is a few
            around it, with the core's solvers.
        permutations: How often to repeat the cross-validation with shuffled labels.
        align: Whether the external cohort is its own reference, as for `calibrate` in `Panel.predict`.
        mixed: As for `Panel.predict`.
        **options: Those of `PanelModel`, such as `k`, `classifier`, `positive` and `specificity`.

    Returns:
        The panel chosen on all the samples, and the evidence for it. It depends neither on `n_jobs` nor
        on `kofn.use_scheduler`.

    Raises:
        InputError: The data or an option is not what it must be, or the samples allow no folds.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.feature_selection import SelectKBest
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> result = kofn.evaluate(X, y, k=3, sweep=[], baselines={"anova": SelectKBest(k=3)})
        >>> result.balanced_accuracy > 0.9, list(result.validation.baselines)
        (True, ['anova'])
    """
    whole_number("folds", folds, 2)
    whole_number("repeats", repeats, 1)
    whole_number("permutations", permutations, 0)
    model = Procedure(selector=selector, **options)
    dataset = audited_for_panel(as_study(X, y, groups, adjust, cohorts), model.unfitted_selector())
    cohort = None
    unrestricted = {}
    if external is not None:
        cohort = ExternalCohorts.matched(dataset, external, external_measurement, align, mixed)
        if 2 * len(cohort.shared) < dataset.X.shape[1]:  # The larger half holds what any fold would choose.
            unrestricted = {"exclude": model.unfitted_selector().exclude}
        model = cohort.restricted(model, dataset)
    training = model.select(dataset, unrestricted)
    if cohort:
        training = cohort.noted_in(training)
    plan = Plan(
        k=len(training.selection.names),
        seed=checked_seed(training.selector.random_state),
        sweep=other_sizes(training, sweep),
        budgets=other_budgets(training, sweep),
        other_kind=_other_kind(training.target, model.model_kind(training.target)),
        baselines=checked_baselines(baselines, training.target),
    )
    with use_threads(training.selector.n_jobs):
        evaluation = cross_validate(model, training, plan, folds, repeats, cohort)
        if not permutations:
            return evaluation
        score = evaluation.cross_validation.scores.headline.value
        return replace(
            evaluation, null=permutation_null(model, training, score, folds, permutations, plan.seed)
        )


def cross_validate(
    model: Procedure,
    training: Training,
    plan: Plan,
    n_folds: int = DEFAULT_FOLDS,
    repeats: int = 1,
    cohort: ExternalCohorts | None = None,
    fold_model: Procedure | None = None,
) -> Evaluation:
    """Try `fold_model`, by default `model`'s own, in each fold. Then finish fitting `model` to `training`."""
    dataset, target = training.dataset, training.target
    plan = replace(plan, baselines=judged_fairly(plan.baselines, training))
    folds = deal(dataset, target, n_folds, repeats, plan.seed)
    fold_model = fold_model or model.for_fold(training)
    trials = map_tasks(run_fold, folds.each(), "Folds", shared=(fold_model, dataset, target, plan))
    held_out = None
    if fold_model.is_for_tuning and (n_folds == DEFAULT_FOLDS or dataset.cohorts is not None):
        held_out = [trial.margins[KOFN, plan.k][0] for trial in trials[: folds.count]]
    panel = model.fit_predictor(training, held_out).panel_

    slope = panel.predictor.slope
    margins = {key: [slope * run for run in runs] for key, runs in pooled(trials, folds).items()}
    predictors = _with_cut_offs(model, margins, target.take(folds.scored), plan)
    validation, sweep = _scored(panel, margins, predictors, folds, plan)
    groups = group_numbers(dataset.groups)
    n_usable = int(training.search.table.usable.sum())
    if "exclude" in training.in_folds:
        n_usable = training.search.X.shape[1]
    panels = [trial.chosen for trial in trials]
    return Evaluation(
        panel=panel,
        selection=training.selection,
        cross_validation=validation,
        external=validate_on(cohort, panel, predictors, plan) if cohort else None,
        sweep=sweep,
        stability=measure_stability(panels, training.selection, training.search.X, n_usable),
        null=None,
        folds=folds.numbers,
        n_groups=None if groups is None else int(groups.max()) + 1,
    )


def _with_cut_offs(model: Procedure, margins: Runs, target: Target, plan: Plan) -> dict[Any, Predictor]:
    """What turns each method's margins into calls: the panel's predictor, with the method's own cut-off."""
    own = model.panel_.predictor
    predictors: dict[Any, Predictor] = dict.fromkeys(margins, own)
    if model.operating_point is None:
        return predictors
    for key, runs in margins.items():
        if key != (KOFN, plan.k):
            repeated = target.take(np.tile(np.arange(len(target)), len(runs)))
            predictors[key] = own.with_cut_off(model.operating_point, np.concatenate(runs), repeated)
    return predictors


def _scored(
    panel: Panel, margins: Runs, predictors: dict[Any, Predictor], folds: Folds, plan: Plan
) -> tuple[Validation, Sweep]:
    assert panel.training is not None
    tested = panel.training.dataset.without_features().take(folds.scored)
    target = panel.training.target
    outputs: Runs = {}
    for key, runs in margins.items():
        numbers = folds.numbers[:, folds.scored].repeat(len(runs) // len(folds.numbers), axis=0)
        outputs[key] = list(map(predictors[key].outputs, runs, numbers))
    predictions = [panel.predictor.predictions(run, tested.y.index) for run in margins[KOFN, plan.k]]
    notes = [*folds.notes, *panel.training.fold_notes]
    if len(target) > _MOST_SAMPLES_FOR_BOTH and "svc" in panel.predictor.titles and not plan.other_kind:
        notes.append(f"With over {_MOST_SAMPLES_FOR_BOTH:,} samples, the SVC runs only if it is chosen.")
    where = "in cross-validation"
    if tested.cohorts is not None:
        where = f"on average over {folds.count} cohorts left out in turn"
        if folds.count == 1:
            where = "in a cohort left out"
    scorer = scorer_of(tested, target.take(folds.scored), folds.count, plan.seed)
    validation = validation_of(panel, tested, predictions, outputs, scorer, plan, folds.count, where, notes)
    return validation, sweep_of(panel.training, outputs, scorer, plan)


def _other_kind(target: Target, kind: ModelKind) -> ModelKind | None:
    """The other model that kofn's panel is scored with."""
    if kind == "svc":
        return "logistic"
    if "svc" in KINDS[target.kind].predictor.titles and len(target) <= _MOST_SAMPLES_FOR_BOTH:
        return "svc"
    return None
