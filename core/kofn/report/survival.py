"""Hazard ratios and risk groups, as tables with their captions."""

from typing import TYPE_CHECKING

import numpy as np

from kofn.panel.predictors.cox import Cox
from kofn.panel.predictors.hazard_ratios import HazardRatio
from kofn.report.text import Captioned

if TYPE_CHECKING:
    from kofn.evaluation.results import Validation
    from kofn.evaluation.scores import Estimate

_NO_ESTIMATE = "no estimate"


def hazard_tables(model: Cox) -> list[Captioned]:
    ratios = [
        [each.feature, each.step, _ratio(each.alone), _ratio(each.together), f"{each.shrunk:.2f}"]
        for each in model.hazard_ratios
    ]
    survival = np.exp(-model.hazard_at(model.times))
    return [
        Captioned(
            "Hazard ratios",
            (["feature", "for", "alone", "with the others", "in the panel's model"], ratios, "<<>>>"),
            "These samples also chose the features. So the ratios alone and with the others lie further "
            "from 1 than new samples will show, and their 95% intervals test nothing: noise that is picked "
            "from many features excludes 1 too. The panel's model shrinks them with a ridge penalty.",
        ),
        Captioned(
            "From a risk score to the chance of survival",
            (
                ["time", "survival at a score of 0"],
                [[f"{time:g}", f"{chance:.6f}"] for time, chance in zip(model.times, survival, strict=True)],
                ">>",
            ),
            "Raise it to the power exp(risk score) for a sample's own chance. The risk group is low up to a "
            f"score of {model.cuts[0]:.6g}, and high above {model.cuts[1]:.6g}.",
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
            "not reached" if group.median is None else f"{group.median:.5g}",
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
