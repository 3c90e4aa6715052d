"""How much the panel changes from one training set to the next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from kofn.matrices.columns import Columns
from kofn.matrices.correlation import centred_ranks, rank_correlations
from kofn.selection.outcome import Selection

LEAST_CORRELATION = 0.5


@dataclass(frozen=True)
class StandIn:
    """`folds` is how often it took the feature's place; a near copy is listed even if it never did."""

    name: str
    correlation: float
    folds: int


@dataclass(frozen=True)
class Stability:
    """The panels of the folds.

    Attributes:
        frequency: The share of folds that chose each feature: the panel's, and all that any fold chose.
        stand_ins: For each feature of the panel, those that can take its place.
        index: Nogueira's: 1 if all folds agree, about 0 for random panels; None if there was no choice.
        panels: Each fold's panel.
    """

    frequency: dict[str, float]
    stand_ins: dict[str, list[StandIn]]
    index: float | None
    panels: list[list[str]]


def measure_stability(
    panels: Sequence[list[str]], selection: Selection, X: pd.DataFrame, n: int
) -> Stability:
    """`X` is the samples after preprocessing, and `n` the number of features that could be chosen."""
    counts = Counter(dict.fromkeys(selection.names, 0))
    counts.update(name for panel in panels for name in panel)
    frequency = {name: count / len(panels) for name, count in counts.most_common()}
    k = sum(map(len, panels)) / len(panels)
    index = None
    if 0 < k < n:
        variance = sum(share * (1 - share) for share in frequency.values()) * len(panels) / (len(panels) - 1)
        index = 1 - variance / (k * (1 - k / n))
    return Stability(frequency, _stand_ins(panels, selection, X), index, list(panels))


def _stand_ins(
    panels: Sequence[list[str]], selection: Selection, X: pd.DataFrame
) -> dict[str, list[StandIn]]:
    if not selection.features:
        return {}
    copies = [name for feature in selection.features for name in feature.interchangeable]
    seen = dict.fromkeys([*selection.names, *copies, *(name for panel in panels for name in panel)])
    names = [name for name in seen if name in X.columns]
    ranks = centred_ranks(Columns(X[names]).read(slice(None), fill=False))
    found = {}
    for place, feature in enumerate(selection.features):
        closeness = dict(
            zip(names, rank_correlations(ranks, ranks[:, [place]]).clip(max=1).tolist(), strict=True)
        )
        folds = Counter(dict.fromkeys(feature.interchangeable, 0))
        for panel in panels:
            others = [
                n for n in panel if n not in selection.names and closeness.get(n, 0) >= LEAST_CORRELATION
            ]
            if others and feature.name not in panel:
                folds[max(others, key=closeness.__getitem__)] += 1
        closest = sorted(folds.items(), key=lambda pair: -closeness[pair[0]])
        found[feature.name] = [StandIn(name, closeness[name], count) for name, count in closest]
    return found
