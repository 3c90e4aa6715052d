"""The kinds of measurement, and how each is read on a log scale."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from kofn.errors import InputError
from kofn.runtime.wording import option

Kind = Literal["counts", "intensities", "log-intensities", "abundances", "ct", "as-is"]
KINDS: tuple[Kind, ...] = get_args(Kind)
UNLOGGED = ("counts", "intensities", "abundances")
WITH_DETECTION_LIMIT = ("intensities", "log-intensities", "ct")

# Instruments write the last cycle, or a larger code, for a well that never rose.
LAST_CYCLE = 40


@dataclass(frozen=True)
class Assay:
    """Features that were measured together, in a kind other than counts.

    Attributes:
        unmeasured: Those whose gaps fill whole batches, and so do not mean "undetected".
        is_levelled: Whether each sample is scaled by its own overall level, as counts are by their depth.
        takes_references: Whether it is scaled by the stable features that a normaliser is asked to pick.
    """

    kind: Kind
    features: tuple[str, ...]
    unmeasured: tuple[str, ...] = ()
    is_levelled: bool = False
    takes_references: bool = False


def checked_kind(kind: object) -> Kind:
    if kind not in KINDS:
        raise InputError(f"{option('measurement')} must be one of {', '.join(KINDS)}; got {kind!r}.")
    return kind


def detected_logs(kind: Kind, values: np.ndarray) -> np.ndarray:
    """log2 of each amount, up to a constant; NaN where nothing was detected."""
    if kind in UNLOGGED:
        return np.log2(np.where(values > 0, values, np.nan))
    if kind == "ct":
        return np.where((values < LAST_CYCLE) & (values != 0), -values, np.nan)
    return np.where(values != 0, values, np.nan) if kind == "log-intensities" else values
