"""The decision curve (Vickers and Elkin 2006): what acting on a panel's held-out risks would gain."""

from functools import partial
from typing import Any

import numpy as np

from kofn.evaluation.validation import Validation
from kofn.runtime.sections import BLUE, GREY, ORANGE, Figure, Section, Table
from kofn.targets.statistics import Risks

_TABLED = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7])
_N_DRAWN = 80
_HIGHEST = 0.8
_PANEL = "the panel"
_ALONE = "covariates alone"
_EVERYONE = "treat everyone"
_COLOUR_OF = {_PANEL: BLUE, _ALONE: ORANGE, _EVERYONE: GREY}


def stated_risks(validation: Validation) -> Risks | None:
    """Those of the first repeat."""
    predictor = validation.predictor
    return validation.statistics.risks(predictor, predictor.outputs(validation.predictions[0].margins))


def decision_section(validation: Validation) -> Section:
    own = stated_risks(validation)
    if own is None:
        return Section("")
    strategies = {_PANEL: own}
    everyone = Risks(own.event, np.ones(len(own.stated)), own.shares)
    caption = (
        f"Net benefit of treating those whose stated risk of {own.event} reaches a threshold, where the "
        f"overall risk is {net_benefit(everyone, np.zeros(1))[0]:.1%}: the true positives for each sample, "
        "less the false ones weighted by the threshold's odds. The panel helps where it beats every other "
        "line."
    )
    # Their model shares the panel's scaling, which would be unfair to it.
    if (outputs := validation.covariates_alone) is not None:
        strategies[_ALONE] = (
            validation.statistics.risks(validation.predictor, outputs, recalibrate=True) or own
        )
        caption += " The covariates' risks are recalibrated in these samples, which favours them."
    strategies[_EVERYONE] = everyone
    highest = min(_HIGHEST, float(own.stated.max()))
    thresholds = _TABLED[: max(1, np.sum(highest >= _TABLED))]
    benefits = {name: net_benefit(risks, thresholds) for name, risks in strategies.items()}
    rows = [
        [f"{threshold:.0%}", *(f"{each[place]:z.3f}" for each in benefits.values())]
        for place, threshold in enumerate(thresholds)
    ]
    table = Table(
        ["threshold", *benefits], rows, ">" * (1 + len(benefits)), "Net benefit; treating no one gives 0."
    )
    picture = Figure("Decision curve", caption, partial(_draw, strategies, highest), (5.6, 3.6))
    data = {"event": own.event, "thresholds": thresholds.tolist(), "net_benefit": benefits}
    return Section(
        "Clinical benefit", [picture, table], {"decision_curve": data}, is_minor=True, on_screen=False
    )


def net_benefit(risks: Risks, thresholds: np.ndarray) -> list[float]:
    benefits = []
    for threshold in thresholds:
        is_treated = risks.stated >= threshold
        true, false = risks.shares(is_treated) if is_treated.any() else (0.0, 0.0)
        benefits.append(float(true - false * threshold / (1 - threshold)))
    return benefits


def _draw(strategies: dict[str, Risks], highest: float, figure: Any) -> None:
    thresholds = np.linspace(0, highest, _N_DRAWN)
    axes = figure.subplots()
    top = 0.0
    for name, risks in strategies.items():
        benefits = net_benefit(risks, thresholds)
        top = max(top, *benefits)
        axes.plot(thresholds, benefits, color=_COLOUR_OF[name], lw=2 if name == _PANEL else 1.2, label=name)
    axes.axhline(0, color="black", linewidth=0.8, linestyle="--", label="treat no one")
    top = top or 0.01
    axes.set(
        xlabel="threshold of risk", ylabel="net benefit", xlim=(0, highest), ylim=(-0.15 * top, 1.05 * top)
    )
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    figure.legend(loc="outside upper center", ncols=4, fontsize=8, handlelength=1.4, columnspacing=1.2)
