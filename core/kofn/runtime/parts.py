"""NumPy arrays as fields of pydantic models, so that a fitted part is its own stored form."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator
from scipy import sparse


def _finite(values: Any) -> Any:
    if sparse.issparse(values):
        return values
    try:
        array = np.asarray(values, float, order="C")  # Sums round alike before and after saving.
    except (TypeError, OverflowError) as error:
        raise ValueError("it must hold numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("it must hold finite numbers")
    return array


Array = Annotated[np.ndarray, PlainValidator(_finite), PlainSerializer(np.ndarray.tolist)]


class Part(BaseModel, strict=True, allow_inf_nan=False):
    def require_shapes(self, **shapes: tuple[int, ...]) -> None:
        for name, shape in shapes.items():
            if (found := getattr(self, name).shape) != shape:
                raise ValueError(f"{name} has the shape {found}, and must have {shape}")
