"""The straight line that carries each feature from one cohort's scale to another's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kofn.preprocess.detection import are_codes

_STANDARD_ERRORS = 4
# A cohort is on another scale if this share of its features differ so, or all by this mean square.
_MOST_DIFFERING, _MOST_SQUARED_ERRORS = 0.01, 2
_LEAST_SLOPE_SPREAD = 0.1
# A lowest value that this share of the samples have means "not detected", whatever the scale.
LEAST_AT_FLOOR = 0.25


class LinearMap(NamedTuple):
    """For each column: whether it differs from the first cohort's, and what mends that."""

    differs: np.ndarray
    offset: np.ndarray
    slope: np.ndarray


@dataclass(frozen=True)
class _Size:
    """How large each column's differences are, with the variance of that size's log. NaN where unknown."""

    value: np.ndarray
    log_variance: np.ndarray


def linear_maps(cohorts: list[np.ndarray], designs: list[np.ndarray]) -> list[LinearMap]:
    """From each cohort's samples x columns to the first one's. `designs` holds their labels as numbers."""
    floors = [np.fmin.reduce(values) for values in cohorts]
    at_floor = np.array(
        [(values == floor).sum(axis=0) for values, floor in zip(cohorts, floors, strict=True)]
    )
    has_floor = (at_floor > 1).all(axis=0) & (at_floor.sum(axis=0) > LEAST_AT_FLOOR * sum(map(len, cohorts)))
    is_measured = ~np.all([are_codes(values) for values in cohorts], axis=0)
    offsets, slopes = np.zeros((2, len(cohorts), len(has_floor)))
    errors = np.zeros((len(cohorts), 2, len(has_floor)))
    if (own := is_measured & has_floor).any():
        offsets[:, own], slopes[:, own], errors[:, 1, own] = _from_floors(
            [values[:, own] for values in cohorts]
        )
    if (own := is_measured & ~has_floor).any():
        parts = [values[:, own] for values in cohorts]
        offsets[:, own], slopes[:, own], errors[:, 0, own], errors[:, 1, own] = _from_means(parts, designs)
    maps = []
    for offset, slope, error, floor in zip(offsets, slopes, np.nan_to_num(errors), floors, strict=True):
        differs = is_measured & (
            (abs(error) > _STANDARD_ERRORS).any(axis=0) | (has_floor & (floor != floors[0]))
        )
        if count := is_measured.sum():
            is_shifted = (error**2).sum(axis=1).max() / count > _MOST_SQUARED_ERRORS + 10 / count
            differs = is_measured if is_shifted or differs.sum() > _MOST_DIFFERING * count else differs
        maps.append(LinearMap(differs, offset, slope))
    return maps


def _from_floors(cohorts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is undetected stays so, and the amounts that are detected get the same mean."""
    floors, sizes = np.array([np.fmin.reduce(values) for values in cohorts]), []
    for values, floor in zip(cohorts, floors, strict=True):
        amounts = np.nan_to_num(values - floor)
        count = np.where((count := (amounts > 0).sum(axis=0)) > 2, count, np.nan)
        mean = amounts.sum(axis=0) / count
        relative_variance = ((amounts / mean) ** 2).sum(axis=0) / count - 1
        sizes.append(_Size(mean, relative_variance.clip(min=_LEAST_SLOPE_SPREAD) / (count - 2)))
    slopes, errors = _slopes(sizes)
    return floors[0] - slopes * floors, slopes, errors


def _from_means(
    cohorts: list[np.ndarray], designs: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Samples with the same label get the same mean and spread. Also how many errors off each was."""
    centred = [design - design.mean(axis=0) for design in designs]
    counts = np.array([(values == values).sum(axis=0).clip(min=1) for values in cohorts])
    means = np.array([np.nansum(values, axis=0) for values in cohorts]) / counts
    sizes, products = zip(*map(_beside_label, cohorts, means, counts, centred), strict=True)
    slopes, slope_errors = _slopes(list(sizes))
    precision = np.linalg.pinv(sum(design.T @ design for design in centred), rtol=1e-9)
    mixes = np.array([design.mean(axis=0) - designs[0].mean(axis=0) for design in designs])
    levels = means[0] + np.einsum(
        "cd,df->cf", mixes @ precision, (np.array(products) * slopes[:, None]).sum(axis=0)
    )
    spreads = np.fmax(sizes[0].value, [size.value for size in sizes])
    errors = spreads * np.sqrt(1 / counts + 1 / counts[0] + (mixes @ precision * mixes).sum(axis=1)[:, None])
    return levels - slopes * means, slopes, (levels - means) / errors, slope_errors


def _beside_label(
    values: np.ndarray, mean: np.ndarray, count: np.ndarray, design: np.ndarray
) -> tuple[_Size, np.ndarray]:
    """The spread that the centred `design` leaves of each column, and the products of the two."""
    is_there = (values == values) & (np.fmax.reduce(values) > np.fmin.reduce(values))
    centred = np.where(is_there, values - mean, 0)
    # No BLAS: its sums depend on the thread count.
    products = np.einsum("sd,sf->df", design, centred) * len(values) / count
    effects = np.einsum("de,ef->df", np.linalg.pinv(design.T @ design, rtol=1e-9), products)
    squares = np.where(is_there, centred - np.einsum("sd,df->sf", design, effects), 0) ** 2
    variance = squares.sum(axis=0) / (count - 1 - np.linalg.matrix_rank(design)).clip(min=1)
    variance = np.where(variance > 1e-20 * (centred**2).mean(axis=0), variance, np.nan)
    kurtosis = ((squares / variance) ** 2).sum(axis=0) / count
    return _Size(np.sqrt(variance), (kurtosis.clip(min=3) - 1) / (4 * count)), products


def _slopes(sizes: list[_Size]) -> tuple[np.ndarray, np.ndarray]:
    """The first size over each, drawn towards the typical ratio where it is noisy; and its errors from 1."""
    slopes, errors = np.ones((len(sizes), len(sizes[0].value))), np.zeros((len(sizes), len(sizes[0].value)))
    for cohort, own in enumerate(sizes):
        logs, variances = np.log(sizes[0].value / own.value), sizes[0].log_variance + own.log_variance
        if (is_known := np.isfinite(logs)).any():
            typical = np.median(logs[is_known])
            between = max(np.mean(((logs - typical) ** 2 - variances)[is_known]), _LEAST_SLOPE_SPREAD**2)
            slopes[cohort] = np.exp(
                typical + np.nan_to_num((logs - typical) * between / (between + variances))
            )
            errors[cohort] = logs / np.sqrt(variances)
    return slopes, errors
