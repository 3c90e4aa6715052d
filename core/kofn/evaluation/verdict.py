"""Whether a panel beats its covariates, chance and random panels: the first thing a user is told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kofn.runtime.wording import few
from kofn.targets.scorer import METRICS, Estimate, Scores, Tested

Outcome = Literal["covariates", "chance", "random", "predicts"]


@dataclass(frozen=True)
class AddedValue:
    """One metric, on the same held-out samples.

    Attributes:
        alone: Of the model of the covariates alone.
        with_panel: Of the model of the covariates and the panel.
        difference: The second less the first, with the interval of a paired difference.
    """

    alone: Estimate
    with_panel: Estimate
    difference: Estimate


def added_value(with_panel: Scores, alone: Scores) -> dict[str, AddedValue]:
    """For each metric on which panels are judged."""
    return {
        name: AddedValue(alone.metrics[name], with_panel.metrics[name], alone.lead[name])
        for name in with_panel.compared
    }


@dataclass(frozen=True)
class Verdict:
    """`outcome` is "predicts"; or "covariates", "chance" or "random" if it was not shown to beat those.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> result = kofn.evaluate(X, y, k=3, sweep=[], baselines="none")
        >>> result.verdict.outcome
        'predicts'
    """

    outcome: Outcome
    words: str
    added_value: dict[str, AddedValue] = field(default_factory=dict, repr=False)

    def record(self) -> dict[str, str]:
        """What is kept of it in JSON."""
        return {"outcome": self.outcome, "words": self.words}


def verdict_of(
    tested: Tested,
    where: str,
    covariates: Sequence[str],
    added: dict[str, AddedValue],
    random: Scores | None,
    added_p_value: float | None = None,
) -> Verdict:
    """`where` names the test, and `random` has the scores of random panels in it, if they were tried."""
    metrics, judged = tested.scores.metrics, tested.scores.compared
    if random is not None and np.allclose([[lead.low, lead.high] for lead in random.lead.values()], 0):
        random = None  # With nothing to choose, the random panels are the panel.
    above_chance = [each for each in judged if metrics[each].low > tested.chance[each]]
    name = (above_chance or judged)[0]
    figure = f"{METRICS[name]} {metrics[name].value:z.2f} {where} ({_interval(metrics[name])})"
    chance = f"chance is {tested.chance[name]:.2f}"
    adjusted_for = few(covariates, 5)
    doubt = "Its features may be noise, or the samples too few to tell."
    if added_p_value is not None and added_p_value > 0.05:
        words = f"This panel is not shown to add to {adjusted_for}: {where}, {_gain(added, name)}; {chance}."
        return Verdict("covariates", f"{words} {_test(added_p_value)} {doubt}", added)
    if added:
        figure += f", up from {added[name].alone.value:z.2f} with {adjusted_for} alone"
    elif covariates:
        figure += f", together with {adjusted_for}"
    if not above_chance:
        words = "This panel does no better than chance, as far as these samples show"
        return Verdict("chance", f"{words}: {figure}, where {chance}. {doubt}", added)
    if random is not None and _serve_as_well(random, tested, added):
        words = (
            f"This panel predicts, but no better than random panels of its size, as far as these samples "
            f"show: {figure}, against their {random.metrics[name].value:z.2f}; {chance}. Other features may "
            "serve as well."
        )
        return Verdict("random", words, added)
    if added_p_value is not None:
        gains = [each for each in added if added[each].difference.low > 0]
        gain = _gain(added, gains[0] if gains else judged[-1])
        words = f"This panel adds to {adjusted_for}: {where}, {gain}. {_test(added_p_value)}"
        if not gains:
            words += " The size of the gain is uncertain, and a smaller panel may gain more."
        return Verdict("predicts", words, added)
    against = "" if random is None else f" and random panels reach {random.metrics[name].value:z.2f}"
    return Verdict("predicts", f"This panel predicts: {figure}, where {chance}{against}.")


def _serve_as_well(random: Scores, tested: Tested, added: dict[str, AddedValue]) -> bool:
    """Whether random panels beat chance too, or the covariates alone, and are not shown to do worse."""
    judged = tested.scores.compared
    floors = {name: added[name].alone.value if added else tested.chance[name] for name in judged}
    is_led = any(random.lead[name].low > 0 for name in judged)
    return not is_led and any(random.metrics[name].low > floors[name] for name in judged)


def _test(p_value: float) -> str:
    written = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return f"The adjusted test of association gives {written}."


def _gain(by_metric: dict[str, AddedValue], metric: str) -> str:
    added = by_metric[metric]
    return (
        f"{METRICS[metric]} is {added.alone.value:z.3f} without the panel and "
        f"{added.with_panel.value:z.3f} with it, a difference of {added.difference.value:+z.3f} "
        f"({_interval(added.difference, 3)})"
    )


def _interval(estimate: Estimate, decimals: int = 2) -> str:
    return f"95% interval {estimate.low:z.{decimals}f} to {estimate.high:z.{decimals}f}"
