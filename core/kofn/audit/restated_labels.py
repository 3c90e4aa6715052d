"""Features that are the label under another name: its code, a coarser or finer class, or other units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kofn.audit.evidence import Evidence
from kofn.dataset.finding import Finding
from kofn.matrices.correlation import centred_ranks, rank_correlations
from kofn.runtime.wording import option

_FEWEST_SAMPLES = 12
_MOST_SLIPS = 0.03  # Of the samples that would differ if the column said nothing.
_SAME_ORDER = 0.999
_MOSTLY = 0.5


def find_restated_labels(evidence: Evidence) -> Iterator[Finding]:
    if len(evidence.target) < _FEWEST_SAMPLES:
        return
    recoded = [column for labels in evidence.target.facets for column in _recodings(evidence, labels)]
    for column in dict.fromkeys([*recoded, *_in_other_units(evidence)]):
        if evidence.is_open[column]:
            name = evidence.name(column)
            yield Finding(
                "restated label",
                f"Set aside {name!r}, which restates the label. {option('include', [name])} overrules that.",
                (name,),
            )


def _recodings(evidence: Evidence, labels: np.ndarray) -> Iterator[int]:
    """A code that follows from the label is no marker, unless codes are what the assay measures."""
    coded = evidence.coded
    sizes = evidence.dataset.feature_facts["modality"].value_counts()
    is_assay = coded.groupby("modality").levels.transform("size") > _MOSTLY * coded.modality.map(sizes)
    stem = str(evidence.dataset.y.name).casefold()
    is_namesake = [len(stem) > 1 and stem in evidence.name(column).casefold() for column in coded.index]
    suspects = coded[coded.is_stray | ~(is_assay | coded.is_measured) | np.array(is_namesake, bool)]
    probed = labels[evidence.probed_rows]
    # Such a code changes at few places along the sorted labels, which rules out most columns at once.
    in_order = evidence.probe[suspects.index].to_numpy()[np.argsort(probed, kind="stable")]
    changes = (np.abs(np.diff(in_order, axis=0)) > 0).sum(axis=0)
    is_steady = changes <= np.maximum(suspects.levels, evidence.target.n_codes) + 2 * _MOST_SLIPS * len(
        probed
    )
    for column in suspects.index[is_steady | suspects.is_stray]:
        values = evidence.read(column)
        is_stray = suspects.is_stray[column]
        if _follows(values, labels) or (is_stray and (_follows(labels, values) or are_bands(values, labels))):
            yield column


def _follows(effect: np.ndarray, cause: np.ndarray) -> bool:
    """Whether `cause` settles `effect`, and so often that it is no accident."""
    pairs = pd.DataFrame({"effect": effect, "cause": cause}).dropna()
    pairs = pairs[pairs.cause.duplicated(keep=False)]
    if len(pairs) < _FEWEST_SAMPLES or 2 * pairs.cause.nunique() > len(pairs):
        return False
    slips = len(pairs) - pairs.value_counts().groupby("cause").max().sum()
    unexplained = len(pairs) - pairs.effect.value_counts().max()
    repeats = unexplained * (1 - pairs.cause.nunique() / len(pairs))
    return bool(repeats >= _FEWEST_SAMPLES / 3 and slips <= _MOST_SLIPS * unexplained)


def are_bands(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each code covers a range of a measured label that no other code does, as age groups do."""
    in_order = codes[np.argsort(labels, kind="stable")]
    in_order = in_order[~np.isnan(in_order)]
    sizes = np.unique(in_order, return_counts=True)[1]
    is_measured = len(np.unique(labels)) > _FEWEST_SAMPLES
    is_spread = len(in_order) - sizes.max(initial=0) >= _FEWEST_SAMPLES / 2
    return bool(is_measured and is_spread and np.count_nonzero(np.diff(in_order)) == len(sizes) - 1)


def _in_other_units(evidence: Evidence) -> Iterator[int]:
    """The same order as the label's own, ties included, which no measurement with any noise has."""
    probed = evidence.target.values[evidence.probed_rows]
    if len(np.unique(probed)) <= _FEWEST_SAMPLES:
        return
    steps = np.nan_to_num(np.diff(evidence.probe.to_numpy()[np.argsort(probed, kind="stable")], axis=0))
    is_one_way = np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) < 0.25
    for column in evidence.probe.columns[is_one_way & ((steps != 0).sum(axis=0) >= _FEWEST_SAMPLES)]:
        pairs = np.array([evidence.read(column), evidence.target.values])
        own, labels = pairs[:, None, ~np.isnan(pairs[0])]  # A time of death is empty for the living.
        if rank_correlations(centred_ranks(own), centred_ranks(labels))[0] >= _SAME_ORDER:
            yield column
