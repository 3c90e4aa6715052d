"""An evaluation from start to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kofn.data.dataset import Dataset
from kofn.data.memory import as_dataset
from kofn.errors import InputError
from kofn.evaluation.baselines import checked_baselines
from kofn.evaluation.external import match_cohort, restricted, validate_on
from kofn.evaluation.folds import group_numbers, make_folds, permutation
from kofn.evaluation.results import Evaluation, PermutationNull, sweep_of, validation_of
from kofn.evaluation.scores import Scorer
from kofn.evaluation.stability import measure_stability
from kofn.evaluation.sweeping import sweep_sizes, without_needless_proofs
from kofn.evaluation.trials import KOFN, Fold, Plan, pooled, run_folds
from kofn.panel.classifier import Kind, Labels, checked_kind
from kofn.panel.fitting import panel_from
from kofn.runtime.checks import whole_number
from kofn.runtime.threads import use_threads
from kofn.selection.inputs import as_settings, prepare, settle_target
from kofn.selection.settings import Settings

# Above this, an SVC that nobody asked for would take longer than all the rest.
_MOST_SAMPLES_FOR_BOTH = 3000


@dataclass(frozen=True)
class Protocol:
    """How to evaluate. `evaluate` documents each field."""

    folds: int
    repeats: int
    classifier: str
    baselines: str | Sequence[str] | None
    sweep: Sequence[int] | None
    permutations: int
    align: bool


def evaluate(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    external: Dataset | tuple[Any, Any] | None = None,
    folds: int = 5,
    repeats: int = 1,
    classifier: str = "logistic",
    baselines: str | Sequence[str] | None = "all",
    sweep: Sequence[int] | None = None,
    permutations: int = 0,
    align: bool = True,
    n_jobs: int | None = None,
    random_state: Any = 0,
    **selector: Any,
) -> Evaluation:
    """Cross-validate the choice of a panel, with every fitted step inside the folds.

    Args:
        X: Samples x features, or a `kofn.Dataset`, whose groups, raw counts and batches are then handled.
        y: The labels, unless `X` is a Dataset.
        groups: Each sample's site or patient. No group is split between training and testing.
        external: A second cohort, as a Dataset or (X, y). Panels are chosen among the shared features.
        repeats: How often the samples are dealt into folds.
        classifier: "logistic" or "svc", for the sweep, the baselines and the fitted panel.
        baselines: "all", "none", or their names.
        sweep: The panel sizes to try besides k. None is a few around it, with the core's solvers.
        permutations: How often to repeat the cross-validation with shuffled labels.
        align: Whether to carry the external cohort onto the first one's scale, without its labels.
        n_jobs: Threads. The results do not depend on it, nor on `kofn.use_scheduler`.
        selector: `k` and the other options of `SelectKofN`.
    """
    if external is not None and not isinstance(external, Dataset):
        if not isinstance(external, tuple | list) or len(external) != 2:
            raise InputError(f"external must be a Dataset or a pair (X, y); got a {type(external).__name__}.")
        external = as_dataset(*external)
    protocol = Protocol(folds, repeats, classifier, baselines, sweep, permutations, align)
    with use_threads(n_jobs):
        return run_evaluation(
            as_dataset(X, y, groups), as_settings(selector, random_state), protocol, external
        )


def run_evaluation(
    dataset: Dataset,
    given: Settings,
    protocol: Protocol,
    external: Dataset | None,
    files: Sequence[Path] = (),
) -> Evaluation:
    """`files` are those that `dataset` was read from."""
    whole_number("folds", protocol.folds, 2)
    whole_number("repeats", protocol.repeats, 1)
    whole_number("permutations", protocol.permutations, 0)
    whole_number("k", given.k, 1)
    target, settings = settle_target(dataset, given)
    labels, groups = Labels.of(dataset.y, target.continuous), group_numbers(dataset.groups)
    folds = make_folds(labels, groups, protocol.folds, protocol.repeats, settings.seed)
    cohort = None if external is None else match_cohort(dataset, labels, external, protocol.align)
    plan = _plan(dataset, restricted(settings, dataset, cohort) if cohort else settings, protocol)

    prepared = prepare(dataset, replace(plan.settings, k=max(plan.sizes)))
    selection = prepared.select(settings.k)
    if cohort and len(cohort.shared) < dataset.X.shape[1]:
        scope = f"Chosen among the {len(cohort.shared):,} features that the external cohort also measures."
        selection = replace(selection, notes=(*selection.notes, scope))
    outside = validate_on(cohort, prepared, labels, selection.names, plan) if cohort else None
    trials = run_folds(dataset, labels, plan, [Fold(*fold) for fold in enumerate(folds.held_out())], "Folds")
    runs, tested = pooled(trials, folds), labels.take(folds.scored)
    scorer = Scorer(tested, None if groups is None else groups[folds.scored], folds.count, settings.seed)
    notes = [*folds.notes]
    if not plan.other_kind:
        notes.append(f"With over {_MOST_SAMPLES_FOR_BOTH:,} samples, the SVC runs only if it is chosen.")
    validation = validation_of(runs, scorer, tested, dataset.X.index[folds.scored], plan, notes)
    null = None
    if protocol.permutations:
        shuffled = _null_scores(dataset, labels, groups, plan, protocol)
        as_good = sum(score >= validation.scores.headline.value - 1e-12 for score in shuffled)
        null = PermutationNull(shuffled, (1 + as_good) / (1 + len(shuffled)))
    return Evaluation(
        panel=panel_from(dataset, given, prepared, selection, plan.kind, files),
        selection=selection,
        cross_validation=validation,
        external=outside,
        sweep=sweep_of(runs, scorer, plan),
        stability=measure_stability([trial.chosen for trial in trials], selection, prepared),
        null=null,
        folds=folds.numbers,
        n_groups=None if groups is None else int(groups.max()) + 1,
    )


def _plan(dataset: Dataset, settings: Settings, protocol: Protocol) -> Plan:
    sizes = sweep_sizes(dataset, settings, protocol.sweep)
    kind = checked_kind(protocol.classifier, len(dataset.X))
    other: Kind | None = "logistic"
    if kind == "logistic":
        other = "svc" if len(dataset.X) <= _MOST_SAMPLES_FOR_BOTH else None
    baselines = checked_baselines(protocol.baselines)
    return Plan(without_needless_proofs(dataset, settings), sizes, kind, other, baselines)


def _null_scores(
    dataset: Dataset, labels: Labels, groups: np.ndarray | None, plan: Plan, protocol: Protocol
) -> list[float]:
    """One round of cross-validation, selection included, for each shuffle of the labels."""
    k, seed = plan.settings.k, plan.settings.seed
    generator = np.random.default_rng([seed, 1])
    shuffles, tasks = [], []
    for _ in range(protocol.permutations):
        rows = permutation(labels.values, groups, generator)
        folds = make_folds(labels.take(rows), groups, protocol.folds, 1, seed)
        shuffles.append((labels.take(rows[folds.scored]), folds))
        tasks += [Fold(number, held_out, rows) for number, held_out in enumerate(folds.held_out())]
    alone = replace(plan, sizes=(k,), other_kind=None, baselines=())
    trials = iter(run_folds(dataset, labels, alone, tasks, "Folds with shuffled labels"))
    scores = []
    for shuffled, folds in shuffles:
        runs = pooled([next(trials) for _ in range(folds.count)], folds)
        scores.append(Scorer(shuffled, None, None, seed).headline(runs[KOFN, k]).value)
    return scores
