"""Whether a panel beats its covariates, chance and random panels: the first thing a user is told."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from kofn.evaluation.added_value import AddedValue
from kofn.evaluation.scores import METRICS, Estimate, Scores
from kofn.runtime.wording import few

if TYPE_CHECKING:
    from kofn.evaluation.results import Validation

Outcome = Literal["covariates", "chance", "random", "predicts"]


@dataclass(frozen=True)
class Verdict:
    """`outcome` is "covariates", "chance" or "random" if it was not shown to beat those; else "predicts".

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


def verdict_of(validation: "Validation", where: str, random: Scores | None) -> Verdict:
    """`where` names the test, and `random` has the scores of random panels in it, if they were tried."""
    return replace(_judged(validation, where, random), added_value=validation.added_value)


def _judged(validation: "Validation", where: str, random: Scores | None) -> Verdict:
    metrics = validation.scores.metrics
    judged = validation.scores.compared
    name = judged[0]
    score = metrics[name]
    figure = f"{METRICS[name]} {score.value:z.2f} {where} ({_interval(score)})"
    chance = f"chance is {validation.chance[name]:.2f}"
    added, covariates = validation.added_value, few(validation.covariates, 5)
    if added and all(each.difference.low <= 0 for each in added.values()):
        return Verdict(
            "covariates",
            f"This panel adds nothing to {covariates}, as far as these samples show: {where}, "
            f"{_gain(validation, name)}; {chance}. Its features may be noise.",
        )
    if added:
        figure += f", up from {added[name].alone.value:z.2f} with {covariates} alone"
    if all(metrics[each].low <= validation.chance[each] for each in judged):
        return Verdict(
            "chance",
            f"This panel does no better than chance, as far as these samples show: {figure}, where {chance}. "
            "Its features may be noise, or the samples too few to tell.",
        )
    if random is not None and all(random.lead[each].low <= 0 for each in judged):
        return Verdict(
            "random",
            f"This panel predicts, but no better than random panels of its size, as far as these samples "
            f"show: {figure}, against their {random.headline.value:z.2f}; {chance}. Other features would "
            "serve as well.",
        )
    against = "" if random is None else f" and random panels reach {random.headline.value:z.2f}"
    if added:
        shown = next(each for each in added if added[each].difference.low > 0)
        return Verdict("predicts", f"This panel adds to {covariates}: {where}, {_gain(validation, shown)}.")
    return Verdict("predicts", f"This panel predicts: {figure}, where {chance}{against}.")


def _gain(validation: "Validation", metric: str) -> str:
    added = validation.added_value[metric]
    return (
        f"{METRICS[metric]} is {added.alone.value:z.3f} without the panel and "
        f"{added.with_panel.value:z.3f} with it, a difference of {added.difference.value:+z.3f} "
        f"({_interval(added.difference, 3)})"
    )


def _interval(estimate: Estimate, decimals: int = 2) -> str:
    return f"95% interval {estimate.low:z.{decimals}f} to {estimate.high:z.{decimals}f}"
