"""The covariates alone and with the panel, as a table and as JSON."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from kofn.evaluation.added_value import AddedValue
from kofn.evaluation.scores import METRICS
from kofn.report.text import Captioned, joined, with_interval

if TYPE_CHECKING:
    from kofn.evaluation.results import Validation


def added_value_json(covariates: Iterable[str], added: dict[str, AddedValue]) -> dict[str, Any]:
    by_metric = {metric: asdict(each) for metric, each in added.items()}
    return {"covariates": list(covariates), "added_value": by_metric or None}


def added_value_tables(validation: "Validation") -> list[Captioned]:
    if not (added := validation.added_value):
        return []
    rows = [
        ["covariates alone", *(with_interval(each.alone) for each in added.values())],
        ["with the panel", *(with_interval(each.with_panel) for each in added.values())],
        ["added by the panel", *(with_interval(each.difference, "+") for each in added.values())],
    ]
    caption = (
        f"Every model here holds {joined(validation.covariates)}, that of each baseline too. What the panel "
        "adds is a paired difference on the same held-out samples."
    )
    header = ["model", *(METRICS[name] for name in added)]
    return [
        Captioned("What the panel adds to the covariates", (header, rows, "<" + ">" * len(added)), caption)
    ]
