"""Hazard ratios and risk groups, as tables with their captions."""

from dataclasses import replace
from typing import TYPE_CHECKING

from kofn.evaluation.kaplan_meier import kaplan_meier
from kofn.panel.predictors.cox import Cox
from kofn.panel.predictors.hazard_ratios import HazardRatio
from kofn.report.text import Captioned
from kofn.runtime.wording import counted
from kofn.targets.survival import Survival

if TYPE_CHECKING:
    from kofn.evaluation.results import Validation
    from kofn.evaluation.scores import Estimate

_NO_ESTIMATE = "no estimate"


def hazard_tables(model: Cox) -> list[Captioned]:
    ratios = [
        [each.feature, each.step, _ratio(each.alone), _ratio(each.together), f"{each.shrunk:.2f}"]
        for each in model.hazard_ratios
    ]
    return [
        Captioned(
            "Hazard ratios",
            (["feature", "for", "alone", "with the others", "in the panel's model"], ratios, "<<>>>"),
            "These samples also chose the features. So the ratios alone and with the others lie further "
            "from 1 than new samples will show, and their 95% intervals test nothing: noise that is picked "
            "from many features excludes 1 too. The panel's model shrinks them with a ridge penalty.",
        ),
    ]


def risk_group_tables(validation: "Validation") -> list[Captioned]:
    if not (groups := validation.scores.risk_groups):
        return []
    first = next(iter(groups))
    rows = [
        [
            name,
            f"{group.n_samples:,}",
            f"{group.n_events:,}",
            "not reached" if group.median is None else f"{group.median:.4g}",
            "1" if name == first else _ratio(group.hazard_ratio),
        ]
        for name, group in groups.items()
    ]
    caption = (
        f"Each sample{of_first_repeat(validation)} was put in its risk group by a model that had not seen "
        "it, with cuts at the thirds of that model's training samples. So selection does not inflate these "
        "hazard ratios."
    )
    header = ["risk group", "samples", "events", "median survival", f"hazard ratio to {first}"]
    return [Captioned("Risk groups", (header, rows, "<>>>>"), caption)]


def survival_methods(target: Survival, is_evaluated: bool) -> list[str]:
    """For the methods paragraph."""
    follow_up = kaplan_meier(replace(target, event=~target.event)).median
    counts = (
        f"{counted(target.event.sum(), 'sample')} had the event and {(~target.event).sum():,} were censored"
    )
    if follow_up is not None:
        counts += f"; the median follow-up was {follow_up:.4g}, by the reverse Kaplan-Meier method"
    sentences = [f"{counts}.", "The model had a ridge penalty, and handled tied times by Efron's method."]
    if is_evaluated:
        sentences.append("Harrell's C compared only samples that were held out together.")
    return sentences


def of_first_repeat(validation: "Validation") -> str:
    return ", in the first repeat," if len(validation.predictions) > 1 else ""


def _ratio(ratio: "Estimate | HazardRatio | None") -> str:
    if ratio is None:
        return _NO_ESTIMATE
    value, low, high = (
        f"{each:.2f}" if 0.01 <= each < 1000 else f"{each:.2g}"
        for each in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value} ({low} to {high})"
