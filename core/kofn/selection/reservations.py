"""Which interactions are worth places, in the pool or the panel, that they would not win unaided.

A three-way interaction is one term in 120 of a ten-feature entropy-cubo, while a single marker is in 36,
so a few weak markers would push out even a perfect one.
"""

import math
from collections.abc import Iterable, Sequence

from kofn.matrices.columns import Columns
from kofn.matrices.correlation import correlations, standardised
from kofn.selection.interactions import Interaction, halves

_ECHO_CORRELATION = 0.3


def deserving(
    found: Iterable[Interaction], columns: Columns, included: Sequence[int], rivals: Iterable[float]
) -> list[Interaction]:
    """The interactions that are worth more than the features they would displace.

    `rivals` holds, for each free place, the relevance of the single feature that could have it.
    """
    weakest_first = sorted(rivals)
    kept: list[Interaction] = []
    for interaction in found:
        new = set(interaction.columns).difference(included, members(kept))
        if len(new) > len(weakest_first) or interaction.synergy <= sum(weakest_first[: len(new)]):
            continue
        if not any(_echoes(columns, interaction, earlier) for earlier in kept):
            kept.append(interaction)
            del weakest_first[: len(new)]
    return kept


def members(interactions: Iterable[Interaction]) -> list[int]:
    return list(dict.fromkeys(column for interaction in interactions for column in interaction.columns))


def _echoes(columns: Columns, interaction: Interaction, earlier: Interaction) -> bool:
    """Whether it is the earlier interaction again, seen through correlated features."""
    own, others = (standardised(halves(columns, one.columns) * 1.0) for one in (interaction, earlier))
    least = max(_ECHO_CORRELATION, 3 / math.sqrt(columns.n_samples))
    return all(correlations(others, row).max() >= least for row in own)
