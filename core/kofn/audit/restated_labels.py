"""Features that are the label under another name: its code, a coarser or finer class, or other units.

A marker can come as near to the label as a code with a few typing errors does. So only an exact restatement
is set aside, and whatever could be a marker is a question.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from kofn.audit.evidence import FEWEST_SAMPLES, Evidence
from kofn.dataset.finding import Finding
from kofn.matrices.correlation import centred_ranks, rank_correlations
from kofn.runtime.wording import option

# Of the samples that would differ if the column said nothing. A column with more is kept as a marker.
_MOST_SLIPS = 0.03
# Rounding in the other unit swaps a few neighbours.
_SAME_ORDER = 0.999
_VARIANT_NAME = re.compile(r"(?i:mut|fusion|variant|rs\d)|[A-Z]{2}[A-Z\d]")


def find_restated_labels(evidence: Evidence) -> Iterator[Finding]:
    if len(evidence.target) < FEWEST_SAMPLES:
        return
    for column in _in_other_units(evidence):
        yield _set_aside(evidence.name(column))
    for labels in evidence.target.facets:
        for column, is_stray in _suspects(evidence, labels).items():
            if evidence.is_open[column]:
                yield from _judged(evidence, column, labels, is_stray)


def _suspects(evidence: Evidence, labels: np.ndarray) -> pd.Series:
    """By column of codes: whether it is a stray one. Codes that the assay measures are no suspects."""
    coded = evidence.coded
    is_namesake = np.array([_is_namesake(evidence, column) for column in coded.index], bool)
    suspects = coded[coded.is_stray | ~coded.is_assay | is_namesake]
    probed = labels[evidence.probed_rows]
    # A code of the label changes at few places along the sorted labels, which rules out most columns at once.
    in_order = evidence.probe[suspects.index].to_numpy()[np.argsort(probed, kind="stable")]
    changes = (np.abs(np.diff(in_order, axis=0)) > 0).sum(axis=0)
    most = np.maximum(suspects.levels, evidence.target.n_codes) + 2 * _MOST_SLIPS * len(probed)
    return suspects.is_stray[(changes <= most) | suspects.is_stray]


def _judged(evidence: Evidence, column: int, labels: np.ndarray, is_stray: bool) -> Iterator[Finding]:
    name = evidence.name(column)
    values = evidence.read(column)
    slips = _slips(values, cause=labels)
    could_be_marker = bool(_VARIANT_NAME.search(name.rpartition(":")[2]))
    if slips > 0 and is_stray and are_bands(values, labels):
        slips = 0
    elif slips > 0 and is_stray:
        slips = min(slips, _slips(labels, cause=values))
        # The classes lie along a measurement in a few ranges, and along the codes of subclasses in any order.
        changes = int(np.count_nonzero(np.diff(labels[np.argsort(values)])))
        could_be_marker = changes <= max(evidence.target.n_codes, len(np.unique(values)) / 4)
    if slips > _MOST_SLIPS:
        return
    if _is_namesake(evidence, column) or not (slips or could_be_marker):
        yield _set_aside(name)
        return
    yield Finding(
        "restated label",
        f"{name!r} decides the label{', with few exceptions' if slips else ''}. If it is a marker, give "
        f"{option('include', [name])}. If it is the label in other words, or the label was made from it, "
        f"give {option('exclude', [name])}.",
        is_question=True,
    )


def _set_aside(name: str) -> Finding:
    message = f"Set aside {name!r}, which restates the label. {option('include', [name])} overrules that."
    return Finding("restated label", message, (name,))


def _is_namesake(evidence: Evidence, column: int) -> bool:
    """Whether the label's own name is a word of the column's, as in diagnosis_code."""
    label = re.escape(str(evidence.dataset.y.name))
    return bool(re.search(rf"(?<![a-z]){label}(?![a-z])", evidence.name(column), re.IGNORECASE))


def _slips(effect: np.ndarray, cause: np.ndarray) -> float:
    """The share of its variation that `cause` leaves in `effect`; 1 where the repeats are too few to tell."""
    pairs = pd.DataFrame({"effect": effect, "cause": cause}).dropna()
    pairs = pairs[pairs.cause.duplicated(keep=False)]
    if len(pairs) < FEWEST_SAMPLES:
        return 1
    unexplained = len(pairs) - pairs.effect.value_counts().max()
    if unexplained * (1 - pairs.cause.nunique() / len(pairs)) < FEWEST_SAMPLES / 3:
        return 1
    return float((len(pairs) - pairs.value_counts().groupby("cause").max().sum()) / unexplained)


def are_bands(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each code covers a range of a measured label that no other code does, as age groups do."""
    in_order = codes[np.argsort(labels, kind="stable")]
    in_order = in_order[~np.isnan(in_order)]
    sizes = np.unique(in_order, return_counts=True)[1]
    is_measured = len(np.unique(labels)) > FEWEST_SAMPLES
    is_spread = len(in_order) - sizes.max(initial=0) >= FEWEST_SAMPLES / 2
    return bool(is_measured and is_spread and np.count_nonzero(np.diff(in_order)) == len(sizes) - 1)


def _in_other_units(evidence: Evidence) -> Iterator[int]:
    """The same order as the label's own, ties included, which no measurement with any noise has."""
    probed = evidence.target.values[evidence.probed_rows]
    if len(np.unique(probed)) <= FEWEST_SAMPLES:
        return
    steps = np.nan_to_num(np.diff(evidence.probe.to_numpy()[np.argsort(probed, kind="stable")], axis=0))
    is_one_way = np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) < 0.25
    for column in evidence.probe.columns[is_one_way & ((steps != 0).sum(axis=0) >= FEWEST_SAMPLES)]:
        pairs = np.array([evidence.read(column), evidence.target.values])
        own, labels = pairs[:, None, ~np.isnan(pairs[0])]  # A time of death is empty for the living.
        is_same_order = rank_correlations(centred_ranks(own), centred_ranks(labels))[0] >= _SAME_ORDER
        if is_same_order and evidence.is_open[column]:
            yield column
