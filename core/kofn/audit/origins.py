"""Columns that say where samples come from, and so give the label away: donors, batches and sites.

Such a column goes with the label, and the features tell its levels apart. Where each class spans many of its
levels, keeping each level in one fold is the remedy. Where they are few, nothing can tell origin from
biology, and the user must.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import orth

from kofn.audit.evidence import (
    ENOUGH_GROUPS,
    FALSE_ALARM_RATE,
    SEVERAL_GROUPS,
    Evidence,
    chance_of_level_means,
    level_means,
    residuals,
)
from kofn.audit.outcomes import is_outcome
from kofn.audit.restated_labels import are_bands
from kofn.audit.similarity import features_compared
from kofn.dataset.dataset import group_numbers
from kofn.dataset.finding import Finding
from kofn.matrices.blocks import map_blocks
from kofn.matrices.correlation import standardised
from kofn.matrices.shuffles import permutation_within
from kofn.runtime.wording import counted, option

Source = Literal["fact", "feature", "ids"]

# Of the label's variance. A panel that learnt less than this from a column would gain next to nothing.
_LEAST_EXPLAINED = 0.08
_NESTED = 0.999
# With fewer samples that share a level, the column is an id.
_FEWEST_REPEATS = 8
# Of the markers' variance, within the levels. Real subtypes leave more.
_MOST_BLUR = 0.2
# One or two features may simply measure the column.
_FEWEST_MARKERS = 3
# Budgets of time.
_MOST_MARKERS = 50
_SHUFFLES = 20
# Values cannot tell two sites of one class each from the label in other words, so there the words decide.
_ORIGIN_NAME = re.compile(
    r"(^|[^a-z])(batch|site|cent(er|re)|hospital|clinic|lab|plate|run|lane|flowcell|chip|scanner|instrument"
    r"|platform|operator|study|cohort|donor|mouse|animal|individual|orig.ident)s?($|[^a-z])"
)
_SERIAL_VALUE = re.compile(r"(.*?[A-Za-z].*?)(\d+|[ _-][A-Z])|[A-E]|\d{4}-\d\d-\d\d.*")


@dataclass(frozen=True)
class _Origin:
    """A column that goes with the label.

    Attributes:
        levels: Each sample's level as a number.
        between, within: The contrasts of the label that vary both between and within the levels, split so.
        explained: The share of the label's variance that the levels account for.
        has_own_classes: Whether some contrast does not vary within them at all.
    """

    name: str
    levels: np.ndarray
    between: np.ndarray
    within: np.ndarray
    explained: float
    has_own_classes: bool
    looks_technical: bool
    source: Source


def find_origins(evidence: Evidence) -> Iterator[Finding]:
    contrasts = residuals(evidence.target.design, evidence.known_causes)
    found = (_origin(*column, contrasts, evidence) for column in _columns(evidence))
    origins = sorted(filter(None, found), key=lambda origin: (-origin.levels.max(), origin.source == "ids"))
    for origin, slopes in zip(origins, _slopes(evidence, origins), strict=True):
        groups = group_numbers(evidence.dataset.groups)  # With the remedies so far.
        if groups is not None and _lies_within(origin.levels, groups):
            continue
        per_class = _levels_per_class(origin.levels, evidence.target.strata)
        if origin.looks_technical:
            is_leak = origin.has_own_classes or _carries_the_signal(evidence, origin, slopes)
        elif origin.explained >= _NESTED:
            is_leak = per_class >= SEVERAL_GROUPS and _are_alike(evidence, origin.levels)
        else:
            is_restatement = are_bands(origin.levels, evidence.target.values)
            is_leak = not is_restatement and _carries_the_signal(evidence, origin, slopes)
        # A marker in whole numbers looks the same, so a feature is not given up without a question.
        is_feature = (
            origin.source == "feature" and evidence.is_open[evidence.columns.names.index(origin.name)]
        )
        if is_leak and per_class >= ENOUGH_GROUPS and not is_feature:
            yield _grouped(origin)
        elif is_leak and origin.source != "ids" and not _is_coarser_than(origin, groups):
            yield _question(origin, evidence)


def _origin(
    name: str, cells: pd.Series, source: Source, contrasts: np.ndarray, evidence: Evidence
) -> _Origin | None:
    """The column, if it goes with the label beyond chance. An empty cell is a level of its own."""
    levels = pd.factorize(cells)[0]
    is_known, count = levels >= 0, levels.max() + 1
    n = is_known.sum()
    if count < 2 or n - count < max(_FEWEST_REPEATS, n / 5) or 2 * n < len(levels) or _are_measured(cells):
        return None
    known = contrasts[is_known] - contrasts[is_known].mean(axis=0)
    known = orth(known, rcond=1e-6) if np.abs(known).max() > 1e-9 else known[:, :0]
    if not known.shape[1]:
        return None
    between = level_means(known, levels[is_known])
    shares, axes = np.linalg.eigh(between.T @ between)
    explained = 1 - (1 - shares.mean()) * (n - 1) / (n - count)
    if explained < _LEAST_EXPLAINED or chance_of_level_means(known, levels[is_known]) > FALSE_ALARM_RATE:
        return None
    mixed = axes[:, (shares > _LEAST_EXPLAINED) & (shares < _NESTED)]
    parts = np.zeros((2, len(levels), mixed.shape[1]))
    parts[:, is_known] = between @ mixed, (known - between) @ mixed
    levels[~is_known] = count + np.arange(len(levels) - n)
    technical = _looks_technical(name, cells.dropna().unique(), evidence)
    return _Origin(name, levels, parts[0], parts[1], explained, shares[-1] >= _NESTED, technical, source)


def _columns(evidence: Evidence) -> Iterator[tuple[str, pd.Series, Source]]:
    dataset = evidence.dataset
    for name, cells in dataset.sample_facts.items():
        if not is_outcome(str(name)):
            yield str(name), cells, "fact"
    for column in evidence.coded.index[evidence.coded.is_stray]:
        if not (evidence.is_excluded[column] or evidence.is_included[column]):
            yield evidence.name(column), pd.Series(evidence.read(column)), "feature"
    if dataset.X.index.inferred_type == "string":
        ids = dataset.X.index.to_series()
        yield "the start of the sample ids", ids.str.extract(r"^(.+)[-_. ]", expand=False), "ids"
        yield "the first part of the sample ids", ids.str.extract(r"^(.+?)[-_. ]", expand=False), "ids"
        yield "the end of the sample ids", ids.str.extract(r".[-_. ]([^-_. ]+)$", expand=False), "ids"


def _are_measured(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells.dropna().iloc[:200], errors="coerce")
    return bool(numbers.notna().all() and (numbers % 1 != 0).any())


def _are_alike(evidence: Evidence, levels: np.ndarray) -> bool:
    """Whether samples of one level are more alike than the label makes them, against shuffled levels."""
    usable = np.flatnonzero(evidence.is_numeric & evidence.is_open)
    if not len(usable):
        return False
    values = standardised(evidence.columns.read(usable[features_compared(len(levels), len(usable))])).T
    values = residuals(values, np.hstack([evidence.known_causes, evidence.target.design]))
    generator = np.random.default_rng(0)
    shuffled = [permutation_within(evidence.target.strata, generator) for _ in range(_SHUFFLES)]
    own, *others = (
        (level_means(values, levels[rows]) ** 2).sum() for rows in (np.arange(len(levels)), *shuffled)
    )
    return bool(own > np.mean(others) + 3 * np.std(others))


def _looks_technical(name: str, values: np.ndarray, evidence: Evidence) -> bool:
    if _ORIGIN_NAME.search(name.casefold()):
        return True
    serials = [_SERIAL_VALUE.fullmatch(str(value)) for value in values]
    labels = {label.casefold() for label in evidence.target.counts}
    is_label = any(label in str(value).casefold() for value in values for label in labels if len(label) > 2)
    return all(serials) and len({serial[1] for serial in serials if serial}) == 1 and not is_label


def _levels_per_class(levels: np.ndarray, strata: np.ndarray) -> float:
    """The effective number of levels in a class, which four in five samples' classes reach."""
    sizes = pd.DataFrame({"stratum": strata, "level": levels}).value_counts()
    effective = sizes.groupby("stratum").sum() ** 2 / (sizes**2).groupby("stratum").sum()
    return float(np.quantile(effective.loc[strata], 0.2, method="lower"))


def _lies_within(levels: np.ndarray, groups: np.ndarray) -> bool:
    return bool((pd.Series(groups).groupby(levels).nunique() == 1).all())


def _is_coarser_than(origin: _Origin, groups: np.ndarray | None) -> bool:
    """A trait of the donors, such as their subtype, nests the label too. The donors are dealt with."""
    return not origin.looks_technical and groups is not None and _lies_within(groups, origin.levels)


def _slopes(evidence: Evidence, origins: list[_Origin]) -> list[np.ndarray]:
    """For each origin, features x contrasts: the correlation with the label between its levels."""
    widths = [origin.between.shape[1] for origin in origins]
    if not any(widths):
        return [np.empty((0, 0))] * len(origins)
    directions = standardised(np.hstack([origin.between for origin in origins]).T)
    usable = np.flatnonzero(evidence.is_numeric & evidence.is_open)

    def of_block(block: np.ndarray) -> np.ndarray:
        return _without_outliers(evidence.columns.read(block)) @ directions.T

    slopes = np.zeros((len(evidence.is_open), len(directions)))
    if len(usable):
        slopes[usable] = np.vstack(map_blocks(of_block, usable, len(evidence.target), "Auditing"))
    return np.split(slopes, np.cumsum(widths)[:-1], axis=1)


def _without_outliers(rows: np.ndarray) -> np.ndarray:
    reach = 3 / np.sqrt(rows.shape[1])
    return standardised(standardised(rows).clip(-reach, reach))


def _carries_the_signal(evidence: Evidence, origin: _Origin, slopes: np.ndarray) -> bool:
    """Whether the features that follow the label between the levels stop doing so within them."""
    if not slopes.size:
        return False
    n = len(origin.levels)
    strongest = np.abs(slopes).max(axis=1)
    if origin.source == "feature":
        strongest[evidence.columns.names.index(origin.name)] = 0
    # A loose rate, to see an origin that moves many features a little.
    sure = np.tanh(-special.ndtri(10 * FALSE_ALARM_RATE / slopes.size) / np.sqrt(n - 3))
    markers = np.argsort(-strongest, kind="stable")[: min(_MOST_MARKERS, np.count_nonzero(strongest > sure))]
    if len(markers) < (1 if origin.looks_technical else _FEWEST_MARKERS):
        return False
    values = _without_outliers(evidence.columns.read(markers)).T
    # The markers' best guess at the label between the levels, and how that guess fares within them.
    guess = values @ np.where(np.abs(slopes[markers]) > sure, slopes[markers], 0)
    is_guessed = guess.any(axis=0)
    between, within, guess = origin.between[:, is_guessed], origin.within[:, is_guessed], guess[:, is_guessed]
    expected = ((guess * between).sum(axis=0) / (between**2).sum(axis=0)) @ (within**2).sum(axis=0)
    noise = (guess - level_means(guess, origin.levels)).var(axis=0) * n / (n - origin.levels.max() - 1)
    kept, error = (guess * within).sum() / expected, np.sqrt(noise @ (within**2).sum(axis=0)) / expected
    if _ORIGIN_NAME.search(origin.name.casefold()):
        return bool(kept < 0.5)
    # A subtype goes with the label too. But it leaves some signal, or shades into the next as no batch does.
    is_crisp = noise.sum() < _MOST_BLUR * guess.var(axis=0).sum()
    return bool(is_crisp and kept < min(0.25, 2.5 * error))


def _grouped(origin: _Origin) -> Finding:
    title = origin.name if origin.source == "ids" else repr(origin.name)
    undo = option("group") if origin.source == "ids" else option("ignore", [origin.name])
    return Finding(
        "related samples",
        f"The samples fall into {counted(origin.levels.max() + 1, 'group')} by {title}, which give the label "
        f"away, so cross-validation keeps each whole. {undo} overrules that.",
        groups=origin.levels,
    )


def _question(origin: _Origin, evidence: Evidence) -> Finding:
    name, label = origin.name, evidence.dataset.y.name or "the label"
    if origin.has_own_classes:
        seen = f"The level of {name!r} alone tells some values of {label!r} from the others"
        levels_in_class = pd.Series(origin.levels).groupby(evidence.target.strata).nunique()
        if (levels_in_class > 1).sum() >= 2:
            remedy = f"give {option('group', name)} to test on levels that training did not see"
        else:
            remedy = "no analysis of these samples can tell the two apart: each class needs several levels"
        way_out = f"If it is a donor, site or batch, {remedy}"
    else:
        seen = (
            f"{name!r} accounts for {origin.explained:.0%} of {label!r}, and the features that follow "
            f"{label!r} between its levels hardly do so within them"
        )
        remedy = (
            f"give {option('adjust', [name])} to choose features that work within each level, "
            f"{option('cohort', name)} if each level has its own scale"
        )
        if evidence.is_refit:
            remedy = "refit on the samples of one level"
        way_out = (
            f"If it is a batch or site, {remedy}, or give {option('group', name)} if the levels are many"
        )
    keeps = option("ignore", [name])
    if origin.source == "feature" and not evidence.is_refit:
        keeps += f", or {option('include', [name])} if it is a marker"
    return Finding(
        "confounding",
        f"{seen}, so a panel might learn {name!r} and not the biology. {way_out}. If it belongs to the "
        f"biology, give {keeps}.",
        is_question=True,
    )
