"""For the formats that are also passed around after their values were logged."""

import numpy as np

_HIGHEST_LOG = 100


def unless_logged(measurement: str, values: np.ndarray) -> str | None:
    """The format's own measurement, or None where the values cannot be that."""
    is_unlogged = np.any(values > _HIGHEST_LOG) and not np.any(values < 0)
    return measurement if is_unlogged else None
