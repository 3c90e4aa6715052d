"""What a panel adds to the covariates."""

from dataclasses import dataclass

from kofn.evaluation.scores import Estimate, Scores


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
