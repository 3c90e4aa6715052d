"""Whether a panel does better than chance, and than random panels: the first thing that a user is told."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from kofn.evaluation.scores import METRICS, Scores

if TYPE_CHECKING:
    from kofn.evaluation.results import Validation

Outcome = Literal["chance", "random", "predicts"]


@dataclass(frozen=True)
class Verdict:
    """`outcome` is "chance" or "random" if the panel was not shown to beat those, and else "predicts"."""

    outcome: Outcome
    words: str


def verdict_of(validation: "Validation", where: str, random: Scores | None) -> Verdict:
    """`where` names the test, and `random` has the scores of random panels in it, if they were tried."""
    metrics = validation.scores.metrics
    judged = validation.scores.compared
    name = judged[0]
    score = metrics[name]
    figure = (
        f"{METRICS[name]} {score.value:z.2f} {where} (95% interval {score.low:z.2f} to {score.high:z.2f})"
    )
    chance = f"chance is {validation.chance[name]:.2f}"
    if all(metrics[each].low <= validation.chance[each] for each in judged):
        return Verdict(
            "chance",
            f"This panel does no better than chance, as far as these samples show: {figure}, where {chance}. "
            "Its features may be noise.",
        )
    if random is not None and all(random.lead[each].low <= 0 for each in judged):
        return Verdict(
            "random",
            f"This panel predicts, but no better than random panels of its size, as far as these samples "
            f"show: {figure}, against their {random.headline.value:z.2f}; {chance}. Other features would "
            "serve as well.",
        )
    against = "" if random is None else f" and random panels reach {random.headline.value:z.2f}"
    return Verdict("predicts", f"This panel predicts: {figure}, where {chance}{against}.")
