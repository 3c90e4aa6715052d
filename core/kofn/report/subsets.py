"""Each cohort's, site's and group's own scores, and the cohorts' scales: as tables, words and JSON."""

from dataclasses import asdict
from typing import Any

from kofn.evaluation.results import Validation
from kofn.evaluation.scores import METRICS
from kofn.evaluation.subsets import SubsetScores
from kofn.panel.cohorts import share_one_scale
from kofn.panel.panel import Panel
from kofn.report.text import Captioned, TextTable, with_interval


def judged_metric(validation: Validation) -> str:
    """The one that needs no cut-off, and so compares cohorts best."""
    return validation.scores.compared[-1]


def cohort_tables(validation: Validation) -> list[Captioned]:
    if not (cohorts := validation.cohorts):
        return []
    metric = judged_metric(validation)
    added = {name: each.difference for name, each in validation.added_value.items()}
    header, rows, align = _table("cohort left out", cohorts, validation)
    rows.append(
        _row("mean", SubsetScores(len(validation.truth), validation.scores.metrics, added), validation)
    )
    worst = min(cohorts, key=lambda name: cohorts[name].metrics[metric].value)
    caption = (
        "Each was scored by a panel that was chosen and fitted without it, and was brought to that panel's "
        "scale without its labels. The mean's interval is for these cohorts; a new one may differ as they do"
    )
    if len(cohorts) > 1:
        caption += f", down to {METRICS[metric]} {cohorts[worst].metrics[metric].value:z.2f} in {worst}"
    return [
        Captioned(
            "Cohort by cohort",
            (header, rows, align),
            f"{caption}. Figures by class or risk group pool them all.",
        )
    ]


def site_tables(validation: Validation) -> list[Captioned]:
    return [
        Captioned(
            f"By {column}",
            _table(column, sites, validation),
            "The same held-out predictions, where there are enough to score: "
            f"{sum(site.n_samples for site in sites.values()):,} of {len(validation.truth):,} samples.",
        )
        for column, sites in validation.sites.items()
    ]


def scale_tables(panel: Panel) -> list[Captioned]:
    """What the formula leaves out for the other cohorts."""
    cohorts = panel.stored.cohorts
    if share_one_scale(cohorts, panel.features):
        return []
    rows = [
        [cohort.name, name, cohort.kinds.get(name, "as-is"), f"{offset:.6g}", f"{slope:.6g}"]
        for cohort in cohorts
        for name, offset, slope in zip(cohort.features, cohort.offset, cohort.slope, strict=True)
        if name in panel.features
    ]
    caption = (
        f"After its own cohort's preprocessing, a value becomes offset + slope x value, and is then as one "
        f"of {cohorts[0].name} is after that cohort's."
    )
    table = ["cohort", "feature", "measured as", "offset", "slope"], rows, "<<<>>"
    return [Captioned("From each cohort's scale to the panel's", table, caption)] if rows else []


def subsets_json(validation: Validation) -> dict[str, Any]:
    return {
        "cohorts": _records(validation.cohorts) or None,
        "sites": {column: _records(sites) for column, sites in validation.sites.items()},
    }


def _records(subsets: dict[str, SubsetScores]) -> dict[str, Any]:
    records = {}
    for name, scores in subsets.items():
        fields = asdict(scores)
        records[name] = {
            "n_samples": scores.n_samples,
            **fields["metrics"],
            "added_value": fields["added"] or None,
        }
    return records


def _table(title: str, subsets: dict[str, SubsetScores], validation: Validation) -> TextTable:
    header = [title, "samples", *(METRICS[name] for name in validation.scores.compared)]
    if validation.added_value:
        header.append(f"{METRICS[judged_metric(validation)]} added")
    return header, [_row(*pair, validation) for pair in subsets.items()], "<" + ">" * len(header[1:])


def _row(name: str, scores: SubsetScores, validation: Validation) -> list[str]:
    row = [
        name,
        f"{scores.n_samples:,}",
        *(with_interval(scores.metrics[m]) for m in validation.scores.compared),
    ]
    return [*row, with_interval(scores.added[judged_metric(validation)], "+")] if scores.added else row
