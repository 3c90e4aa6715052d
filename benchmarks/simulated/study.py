"""What a design draws, and the pieces that designs share."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

NEW_SAMPLES = 2000


@dataclass(frozen=True)
class Study:
    """One simulated study, as its user would hand it over.

    Attributes:
        table: Samples x columns, with the outcome and whatever `reading` names.
        reading: The options of `load_dataset`. The target is "status" unless they name another.
        options: Those of `evaluate`, such as `k`.
        new: Further samples, laid out like `table`, on which the saved panel's true AUC and slope are found.
        scoring: The options of `validate` for those.
        markers: The features that do bear on the outcome, where importance is to be judged.
        interacting: Features that do interact.
    """

    table: pd.DataFrame
    reading: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    new: pd.DataFrame | None = None
    scoring: dict = field(default_factory=dict)
    markers: tuple[str, ...] = ()
    interacting: tuple[str, ...] = ()


@dataclass(frozen=True)
class Design:
    """A kind of study.

    Attributes:
        draw: From a generator, and whether there is to be a signal, to a `Study`.
        in_ci: How many studies with a signal, and as many without, the tests draw.
    """

    name: str
    description: str
    draw: Callable[[np.random.Generator, bool], Study]
    in_ci: int = 3


def frame(values, **columns):
    """The features g0, g1 and so on, and then these columns."""
    names = [f"g{number}" for number in range(values.shape[1])]
    ids = [f"s{number}" for number in range(len(values))]
    return pd.DataFrame(values, ids, names).assign(**columns)


def status(is_case):
    return np.where(is_case, "case", "control")


def first_features(count):
    return tuple(f"g{number}" for number in range(count))
