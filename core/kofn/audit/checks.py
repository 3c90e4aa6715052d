"""Runs the checks, and applies their remedies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kofn.audit.counters import find_counters
from kofn.audit.depth import at_equal_depth
from kofn.audit.evidence import Evidence
from kofn.audit.origins import find_origins
from kofn.audit.outcomes import find_outcomes, find_unnamed_statuses
from kofn.audit.relatives import find_relatives
from kofn.audit.restated_labels import find_restated_labels
from kofn.dataset.dataset import Dataset, group_numbers, merged_groups
from kofn.dataset.finding import Finding
from kofn.errors import InputError
from kofn.matrices.blocks import one_blas_thread
from kofn.targets.target import Target

Check = Callable[[Evidence], Iterable[Finding]]

# Each sees the remedies of those before it.
FEATURE_CHECKS: list[Check] = [find_outcomes, find_counters, find_restated_labels, find_unnamed_statuses]
SAMPLE_CHECKS: list[Check] = [find_origins, find_relatives]


def audited(
    dataset: Dataset,
    target: Target,
    included: Sequence[int],
    excluded: Sequence[int],
    *,
    is_refit: bool = False,
) -> Dataset:
    """`dataset` with its findings, and their remedies applied. The first question is raised."""
    positions = np.arange(dataset.X.shape[1])
    evidence = Evidence(
        dataset,
        target,
        np.isin(positions, included),
        np.isin(positions, excluded),
        np.zeros(len(positions), bool),
        is_refit,
    )
    # A group for each sample is the user's word that they are independent.
    are_independent = dataset.groups is not None and dataset.groups.is_unique
    findings = []
    with one_blas_thread():
        for check in FEATURE_CHECKS if are_independent else FEATURE_CHECKS + SAMPLE_CHECKS:
            for finding in check(evidence):
                if finding.is_question and is_refit and check in FEATURE_CHECKS:
                    continue  # The column is not in the panel, and cannot enter it.
                if finding.is_question:
                    raise InputError(finding.message)
                evidence.is_set_aside |= dataset.X.columns.isin(finding.set_aside)
                if finding.groups is not None:
                    evidence.dataset = _regrouped(evidence.dataset, finding.groups)
                findings.append(replace(finding, groups=None))
    return at_equal_depth(replace(evidence.dataset, findings=tuple(findings)), target)


def with_repeats_grouped(dataset: Dataset, target: Target) -> Dataset:
    """For samples that only test a panel: each patient's repeats are one group, so that intervals hold."""
    if dataset.groups is not None or not np.ptp(target.design, axis=0).any():
        return dataset
    none = np.zeros(dataset.X.shape[1], bool)
    with one_blas_thread():
        for finding in find_relatives(Evidence(dataset, target, none, none, none)):
            if finding.groups is not None:
                return _regrouped(dataset, finding.groups)
    return dataset


def _regrouped(dataset: Dataset, numbers: np.ndarray) -> Dataset:
    """With groups that keep both its own and these whole."""
    own = group_numbers(dataset.groups)
    if own is not None:
        numbers = merged_groups(own, numbers)
    groups = pd.Series(pd.factorize(numbers)[0], dataset.X.index, name="related samples")
    return replace(dataset, groups=groups)
