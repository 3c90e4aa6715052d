"""Who was studied: the flow of samples, the table of the cohort, and what was missing."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kofn.dataset.covariates import as_cells
from kofn.dataset.dataset import Dataset
from kofn.panel.training import Training
from kofn.report.effects import statistics_of
from kofn.report.markers import rounded
from kofn.runtime.sections import Block, Paragraph, Section, Table
from kofn.runtime.wording import counted
from kofn.targets.statistics import Statistics

# How the account of an import words every loss of samples.
_LOSS = re.compile(r"Dropped ([\d,]+) samples? (.+?): ['\"]")
_MOST_OUTCOMES = 6
_MOST_LEVELS = 12
_MOST_FACTS = 12
_MOST_MARKERS = 50
# A fact's category needs this many samples on average. Rarer ones are names, ids or dates.
_SAMPLES_TO_A_LEVEL = 5


def losses_in(account: Sequence[str]) -> Counter[str]:
    """{a reason: the samples that the import lost for it}."""
    losses: Counter[str] = Counter()
    for loss in filter(None, map(_LOSS.match, account)):
        losses[loss[2]] += int(loss[1].replace(",", ""))
    return losses


def flow_section(losses: Mapping[str, int], statistics: Statistics) -> Section:
    """From the samples that the files list to those that were analysed."""
    analysed = len(statistics.target)
    listed = analysed + sum(losses.values())
    rows = [
        ["listed in the data", f"{listed:,}"],
        *([f"left out: samples {reason}", f"{count:,}"] for reason, count in losses.items()),
        ["analysed", f"{analysed:,}"],
        *(
            [f"analysed: {name}", f"{members.sum():,}"]
            for name, members in statistics.outcome_groups().items()
        ),
    ]
    table = Table(["step", "samples"], rows, "<>", marked=len(losses) + 1)
    data = {"flow": {"listed": listed, "left_out": dict(losses), "analysed": analysed}}
    return Section("Flow of samples", [table], data, is_minor=True, on_screen=False)


def cohort_section(samples: Dataset, statistics: Statistics, markers: pd.DataFrame | None = None) -> Section:
    """What is known of the samples, and the values of any `markers`, by outcome."""
    groups = {name: members for name, members in statistics.outcome_groups().items() if members.any()}
    if len(groups) > _MOST_OUTCOMES:
        groups = {}
    masks = [np.ones(len(samples.y), bool), *groups.values()]
    outcomes = pd.DataFrame(statistics.target.as_columns()).select_dtypes(float)
    columns = [column for _, column in outcomes.rename(columns={"truth": samples.y.name or "y"}).items()]
    columns += _described(samples)
    if markers is not None:
        columns += [column for _, column in markers.iloc[:, :_MOST_MARKERS].items()]
    rows = [row for column in columns for row in _rows(column, masks)]
    if not rows:
        return Section("")
    sizes = ["samples", *(f"{mask.sum():,}" for mask in masks), ""]
    caption = "Median (quartiles), or samples (share of those with a value)."
    if markers is not None:
        caption += " Markers are as the model takes them, after any preprocessing."
    header = ["characteristic", "all", *groups, "missing"]
    table = Table(header, [sizes, *rows], "<" + ">" * (len(header) - 1), caption)
    return Section("The cohort by outcome", [table], is_minor=True, on_screen=False)


def missing_section(training: Training) -> Section:
    dataset = training.dataset
    parts = {"the panel's markers": training.values}
    if dataset.covariates is not None:
        parts["the covariates"] = dataset.covariates
    if not any(isinstance(kind, pd.SparseDtype) for kind in set(dataset.X.dtypes)):
        parts["all features, as read"] = dataset.X
    rows = []
    for name, values in parts.items():
        gaps = values.isna().to_numpy(bool)
        rows.append([name, _share(gaps.ravel()), _share(gaps.any(axis=1)), _share(gaps.any(axis=0))])
    blocks: list[Block] = [Paragraph("No value was missing.")]
    if any(row[1] != "0" for row in rows):
        caption = (
            "No sample was left out for such a gap. The model takes the training median for it, or the "
            "limit of detection where a gap means undetected."
        )
        blocks = [
            Table(["in", "missing values", "samples with one", "columns with one"], rows, "<>>>", caption)
        ]
    return Section("Missing values", blocks, is_minor=True, on_screen=False)


def participants_sections(training: Training, for_page: bool) -> list[Section]:
    dataset, statistics = training.dataset, statistics_of(training)
    flow = flow_section(losses_in(dataset.notes), statistics)
    if not for_page:
        return [flow]
    words = f"{counted(len(dataset.X), 'sample')} chose and fitted the panel."
    if dataset.groups is not None:
        words += f" They form {dataset.groups.nunique():,} groups of related samples."
    return [
        Section("The samples", [Paragraph(words)], on_screen=False),
        flow,
        cohort_section(dataset, statistics, training.values),
        missing_section(training),
    ]


def _described(samples: Dataset) -> list[pd.Series]:
    """The covariates, and those of the other facts about the samples that can be summed up."""
    columns = {} if samples.covariates is None else dict(samples.covariates.items())
    patients = None if samples.groups is None else samples.groups.name  # A report names no patient.
    facts = [samples.cohorts, samples.batches]
    facts += [column for name, column in samples.sample_facts.items() if name != patients]
    n_covariates = len(columns)
    for fact in facts:
        if fact is None or fact.name in columns or len(columns) == n_covariates + _MOST_FACTS:
            continue
        cells = as_cells(fact)
        numbers = pd.to_numeric(cells, errors="coerce")
        n_levels = cells.nunique()
        if 1 < n_levels <= min(_MOST_LEVELS, len(cells) / _SAMPLES_TO_A_LEVEL):
            columns[fact.name] = cells.astype("category")
        elif n_levels > 1 and numbers.count() == cells.count():
            is_numbering = n_levels == cells.count() and (numbers.dropna() % 1 == 0).all()
            if not is_numbering:
                columns[fact.name] = numbers
    return list(columns.values())


def _rows(column: pd.Series, masks: list[np.ndarray]) -> list[list[str]]:
    is_known = np.asarray(column.notna())
    missing = _share(~is_known)
    masks = [mask & is_known for mask in masks]
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {str(level): np.asarray(column == level) for level in column.cat.categories}
    else:
        values = column.to_numpy(float, na_value=np.nan)
        distinct = np.unique(values[is_known])
        if len(distinct) != 2:
            return [[str(column.name), *(_quartiles(values[mask]) for mask in masks), missing]]
        levels = {f"{distinct[1]:.4g}": values == distinct[1]}
    return [
        [f"{column.name}: {level}", *(_share(members[mask]) for mask in masks), "" if place else missing]
        for place, (level, members) in enumerate(levels.items())
    ]


def _quartiles(values: np.ndarray) -> str:
    if not len(values):
        return ""
    median, low, high = map(rounded, np.quantile(values, [0.5, 0.25, 0.75]))
    return f"{median} ({low} to {high})"


def _share(is_so: Any) -> str:
    return f"{is_so.sum():,} ({is_so.mean():.1%})" if is_so.any() else "0"
