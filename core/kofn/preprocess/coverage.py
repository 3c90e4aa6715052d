"""The coverage screen of samples (Q4Bio Sec. 2.1)."""

from typing import Any

import numpy as np

from kofn.matrices.frames import total
from kofn.runtime.wording import option

LOW_COVERAGE = 5_000
HIGH_COVERAGE = 12_000
COVERED_ABOVE = 10
# Gene panels and single cells never reach the thresholds, which were set for whole bulk transcriptomes.
_BULK_MEDIAN = 6_000


def screen_coverage(counts: Any, minimum: int | None) -> tuple[np.ndarray, int, str]:
    """Which samples pass, the threshold that was applied, and a sentence about the three bands."""
    covered = total(counts > COVERED_ABOVE, axis=1)
    low, middle, high = np.bincount(np.digitize(covered, [LOW_COVERAGE, HIGH_COVERAGE]), minlength=3)
    note = (
        f"Samples by their genes with more than {COVERED_ABOVE} counts: {low:,} low (under "
        f"{LOW_COVERAGE:,}), {middle:,} mid, {high:,} high ({HIGH_COVERAGE:,} or more)."
    )
    if minimum is None:
        minimum = LOW_COVERAGE if np.median(covered) >= _BULK_MEDIAN else 0
        if not minimum:
            note += (
                f" With a median of {np.median(covered):,.0f} this is no whole bulk transcriptome, so low "
                f"samples stay; {option('min_coverage')} sets a threshold."
            )
    return covered >= minimum, minimum, note
