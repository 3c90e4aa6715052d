"""What a run can be told. A message names an option as `keyword`, which the command respells as its flag."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import kofn

Precision = Literal["float32", "bfloat16", "float16"]

DEFAULT_MODEL = "owkin/phikon"
# The microns per pixel that an option may have.
FINEST_SCAN, COARSEST_SCAN = 0.05, 25.0


@dataclass(frozen=True)
class Tiling:
    """Which tiles a slide gives."""

    mpp: float
    min_tissue: float
    max_tiles: int | None
    keep_ink: bool


def check_range(name: str, value: Any, lowest: float, highest: float) -> None:
    if not (isinstance(value, Real) and lowest <= float(value) <= highest):
        raise kofn.InputError(f"`{name}` must be a number from {lowest:g} to {highest:g}; got {value!r}.")


def check_count(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
        raise kofn.InputError(f"`{name}` must be a whole number of at least 1; got {value!r}.")


def check_precision(precision: str) -> None:
    if precision not in get_args(Precision):
        raise kofn.InputError(f"`precision` must be one of {get_args(Precision)}; got {precision!r}.")
