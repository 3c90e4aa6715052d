"""Columns that count the rows, which give the label away in a file that was sorted by it."""

from collections.abc import Iterator

import numpy as np

from kofn.audit.evidence import FEWEST_SAMPLES, Evidence
from kofn.dataset.finding import Finding
from kofn.runtime.wording import option

# A run of numbers may have lost this share, with the samples that failed.
_MOST_DROPPED = 0.2


def find_counters(evidence: Evidence) -> Iterator[Finding]:
    """Distinct whole numbers that rise or fall with the rows, or that form a run in any order."""
    if (n := len(evidence.target)) < FEWEST_SAMPLES:
        return
    distinct = evidence.whole.index[evidence.whole.levels == len(evidence.probed_rows)]
    suspects = distinct[evidence.is_open[distinct] & _could_count(evidence.probe[distinct].to_numpy(), n)]
    for column in suspects:
        values = evidence.read(column)
        if len(np.unique(values)) == n and _could_count(values, n):
            name = evidence.name(column)
            yield Finding(
                "counter",
                f"Set aside {name!r}, which numbers the samples. {option('include', [name])} overrules that.",
                (name,),
            )


def _could_count(values: np.ndarray, n_samples: int) -> np.ndarray:
    steps = np.diff(values, axis=0)
    is_sorted = (steps > 0).all(axis=0) | (steps < 0).all(axis=0)
    return is_sorted | (np.ptp(values, axis=0) * (1 - _MOST_DROPPED) < n_samples)
