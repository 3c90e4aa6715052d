"""An evaluation from start to end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kofn.dataset.assays import Measurement
from kofn.dataset.cohorts import with_cohorts
from kofn.dataset.covariates import with_covariates
from kofn.dataset.dataset import Dataset, group_numbers
from kofn.dataset.measurements import with_measurements
from kofn.dataset.memory import as_dataset
from kofn.errors import InputError
from kofn.evaluation.baselines import KOFN, checked_baselines
from kofn.evaluation.cohorts import cohort_folds, permutation_in_cohorts
from kofn.evaluation.diagnostics import Aim
from kofn.evaluation.external import match_cohort, restricted, validate_on
from kofn.evaluation.folds import Folds, make_folds, permutation
from kofn.evaluation.results import Evaluation, PermutationNull, sweep_of, validation_of
from kofn.evaluation.sizes import sweep_sizes
from kofn.evaluation.stability import measure_stability
from kofn.evaluation.subsets import scorer_of, sites_of
from kofn.evaluation.trials import Plan, each_fold, pooled, run_folds, shuffled_labels
from kofn.panel.fitting import audited_for_panel, own_selector, panel_from
from kofn.panel.predictors import PREDICTORS
from kofn.panel.predictors.predictor import ModelKind
from kofn.runtime.checks import checked_seed, whole_number
from kofn.runtime.threads import use_threads
from kofn.selection.selector import SelectKofN
from kofn.targets.classes import Label
from kofn.targets.reading import as_target
from kofn.targets.target import Target

# Above this, an SVC that nobody asked for would take longer than all the rest.
_MOST_SAMPLES_FOR_BOTH = 3000


def evaluate(
    X: Any,
    y: Any = None,
    *,
    selector: SelectKofN | None = None,
    groups: Any = None,
    adjust: Any = None,
    cohorts: Any = None,
    external: Dataset | tuple[Any, Any] | None = None,
    external_measurement: Measurement = None,
    folds: int = 5,
    repeats: int = 1,
    classifier: str = "logistic",
    baselines: Any = "all",
    sweep: Sequence[int] | None = None,
    permutations: int = 0,
    align: bool = True,
    positive: Label | None = None,
    specificity: float | None = None,
    sensitivity: float | None = None,
    prevalence: float | None = None,
    **options: Any,
) -> Evaluation:
    """Cross-validate the choice of a panel, with every fitted step inside the folds.

    Args:
        X: Samples x features, or a `kofn.Dataset`, which brings its groups and preprocessing.
        y: The labels, unless `X` is a Dataset.
        selector: It is cloned for each fold, and stays as it is. By default `SelectKofN()`.
        groups: Each sample's site or patient. No group is split between training and testing.
        adjust: Covariates, which are in every model without being among the k: a DataFrame, or the names
            of columns of `X`. The external cohort needs those columns too.
        cohorts: Each sample's cohort, where there are several, each on its own scale. One is then left out
            at a time, in place of `folds` and `repeats`, and the scores are means over the cohorts.
        external: A second cohort, as a Dataset or (X, y). Panels are chosen among the shared features.
        external_measurement: Its kind of measurement, as for `load_dataset`.
        folds: How many folds the samples are dealt into.
        repeats: How often they are dealt.
        classifier: "logistic" or "svc", for the sweep, the baselines and the fitted panel.
        baselines: "all", "none", their names, {title: any scikit-learn selector}, or a list of those.
        sweep: The panel sizes to try besides k. None is a few around it, with the core's solvers.
        permutations: How often to repeat the cross-validation with shuffled labels.
        align: Whether to carry the external cohort onto the first one's scale, without its labels.
        positive: The class that the panel is a test for. Needed by the next three, unless it is plain.
        specificity: Set the panel's cut-off for this, from the held-out predictions.
        sensitivity: The same, for this.
        prevalence: The positive class's share of the population for which probabilities, PPV and NPV are
            to hold. By default, its share of these samples.
        **options: `k` and the other options of `SelectKofN`.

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
    dataset = with_covariates(with_cohorts(as_dataset(X, y, groups), cohorts), adjust)
    selector = own_selector(selector, options)
    whole_number("folds", folds, 2)
    whole_number("repeats", repeats, 1)
    whole_number("permutations", permutations, 0)
    whole_number("k", selector.k, 1)
    target = as_target(dataset.y, len(dataset.X), selector.target_type)
    aim = Aim.of(specificity, sensitivity)
    if aim:
        aim.check(target, positive)
    dataset = audited_for_panel(dataset, selector)
    units, seed = group_numbers(dataset.groups), checked_seed(selector.random_state)
    dealt = _dealt(dataset, target, folds, repeats, seed)
    cohort = (
        None
        if external is None
        else match_cohort(dataset, target, _as_cohort(external, external_measurement), align)
    )
    if cohort:
        selector = restricted(selector, dataset, cohort)
    kind, other_kind = _model_kinds(target, classifier)
    sizes = sweep_sizes(dataset, selector, sweep)
    plan = Plan(selector.with_params(), seed, sizes, kind, other_kind, checked_baselines(baselines, target))

    with use_threads(selector.n_jobs):
        selection = selector.fit(dataset).selection_
        if cohort and len(cohort.shared) < dataset.X.shape[1]:
            scope = f"Chosen among the {len(cohort.shared):,} features that both cohorts measure."
            selector.selection_ = selection = replace(selection, notes=(*selection.notes, scope))
        panel = panel_from(dataset, selector, kind, positive, prevalence)
        trials = run_folds(dataset, target, plan, each_fold(dealt), "Folds")
        runs, scored = pooled(trials, dealt), dealt.scored
        if aim:
            panel = aim.with_cut_off(panel, runs[KOFN, selector.k], target.values[scored])
        outside = validate_on(cohort, dataset, target, panel, plan) if cohort else None
        shuffled = _null_scores(dataset, target, plan, folds, permutations)

    tested = _without_features(dataset).take(scored), target.take(scored)
    scorer, sites = scorer_of(*tested, dealt.count, seed), sites_of(*tested, dealt.count, seed)
    notes = [*dealt.notes]
    if len(target) > _MOST_SAMPLES_FOR_BOTH and not other_kind:
        notes.append(f"With over {_MOST_SAMPLES_FOR_BOTH:,} samples, the SVC runs only if it is chosen.")
    validation = validation_of(runs, scorer, panel, dataset.X.index[scored], plan, notes, sites)
    as_good = sum(score >= validation.scores.headline.value - 1e-12 for score in shuffled)
    preprocessed = selector.preprocess(dataset)
    n_usable = len(preprocessed.columns.difference(selector.excluded(dataset)))
    return Evaluation(
        panel=panel,
        selection=selection,
        cross_validation=validation,
        external=outside,
        sweep=sweep_of(runs, scorer, plan),
        stability=measure_stability([trial.chosen for trial in trials], selection, preprocessed, n_usable),
        null=PermutationNull(shuffled, (1 + as_good) / (1 + len(shuffled))) if shuffled else None,
        folds=dealt.numbers,
        n_groups=None if units is None else int(units.max()) + 1,
        aim=aim,
    )


def _dealt(dataset: Dataset, target: Target, count: int, repeats: int, seed: int) -> Folds:
    if dataset.cohorts is not None:
        return cohort_folds(dataset, target)
    return make_folds(target, group_numbers(dataset.groups), count, repeats, seed, dataset.covariate_design())


def _without_features(dataset: Dataset) -> Dataset:
    """Quick to cut."""
    return replace(dataset, X=dataset.X.iloc[:, :0])


def _as_cohort(external: Any, measurement: Measurement) -> Dataset:
    if measurement is not None:
        return with_measurements(_as_cohort(external, None), measurement=measurement, is_second_cohort=True)
    if isinstance(external, Dataset):
        if external.cohorts is not None:
            raise InputError("external holds several cohorts, each on its own scale. Give one at a time.")
        return external
    if not isinstance(external, tuple | list) or len(external) != 2:
        raise InputError(f"external must be a Dataset or a pair (X, y); got a {type(external).__name__}.")
    return as_dataset(*external)


def _model_kinds(target: Target, classifier: str) -> tuple[ModelKind, ModelKind | None]:
    """The model that was asked for, and the other one that kofn's panel is scored with."""
    predictor = PREDICTORS[type(target)]
    kind = predictor.checked_kind(classifier, len(target))
    if kind == "svc":
        return kind, "logistic"
    return kind, "svc" if "svc" in predictor.titles and len(target) <= _MOST_SAMPLES_FOR_BOTH else None


def _null_scores(
    dataset: Dataset, target: Target, plan: Plan, n_folds: int, permutations: int
) -> list[float]:
    """One round of cross-validation, selection included, for each shuffle of the labels."""
    k, groups = plan.selector.k, group_numbers(dataset.groups)
    generator = np.random.default_rng([plan.seed, 1])
    shuffles, tasks = [], []
    for _ in range(permutations):
        if dataset.cohorts is None:
            rows = permutation(target.values, groups, generator)
        else:
            rows = permutation_in_cohorts(dataset, target, generator)
        folds = _dealt(shuffled_labels(dataset, rows), target.take(rows), n_folds, 1, plan.seed)
        shuffles.append((target.take(rows[folds.scored]), folds))
        tasks += each_fold(folds, rows)
    if not tasks:
        return []
    alone = replace(plan, sizes=(k,), other_kind=None, baselines={})
    trials = iter(run_folds(dataset, target, alone, tasks, "Folds with shuffled labels"))
    scores = []
    for shuffled, folds in shuffles:
        runs = pooled([next(trials) for _ in range(folds.count)], folds)
        scorer = scorer_of(_without_features(dataset).take(folds.scored), shuffled, folds.count, plan.seed)
        scores.append(scorer.headline(runs[KOFN, k]).value)
    return scores
