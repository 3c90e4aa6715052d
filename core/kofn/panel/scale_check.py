"""Whether new samples are on the scale that a panel was fitted to. docs/panels.md states the rules.

No rule assumes a mix of classes: a batch of one class, or one sample, must pass.
"""

import numpy as np

from kofn.panel.alignment import Profile
from kofn.panel.encoding import Encoding, quantiles

_OUTSIDE_DEVIATIONS = 0.5
_LONE_OUTSIDE_DEVIATIONS = 3.0
_FAR_RANGES = 10.0
_FLAT_SHARE = 0.1
_FEWEST_IN_BATCH = 10
_SHIFT_DEVIATIONS = 0.75
_SPREAD_RATIO = 3.0
_QUARTILES = np.array([0.25, 0.5, 0.75])


def off_scale(values: np.ndarray, profile: Profile, encoding: Encoding) -> np.ndarray:
    """Which samples are unlike any training sample. Each is judged alone."""
    outside = _outside(values, profile)
    widths = np.where(profile.high > profile.low, profile.high - profile.low, np.inf)
    is_off = np.count_nonzero(outside > _FAR_RANGES * widths, axis=1) > 0
    coded = np.array(profile.coded)
    is_below_floor = (values < 0) & (profile.low == 0) & (profile.quantiles[:, 0] == 0).any(axis=0)
    for columns in (coded, ~coded):
        measured = (~np.isnan(values[:, columns])).sum(axis=1)
        margins = np.where(measured > 2, _OUTSIDE_DEVIATIONS, _LONE_OUTSIDE_DEVIATIONS)[:, None]
        beyond = ((outside / encoding.scale > margins) | is_below_floor)[:, columns].sum(axis=1)
        is_off |= (beyond > 0) & (2 * beyond >= measured)
    if (~coded).sum() > 2:
        is_off |= np.ptp(values[:, ~coded], axis=1) < _FLAT_SHARE * profile.least_spread
    return is_off


def mismatch(values: np.ndarray, profile: Profile, encoding: Encoding, known: str = "training") -> str | None:
    """What shows that these samples as a whole are on another scale, if anything does.

    `known` names the samples behind `profile`.
    """
    is_off = off_scale(values, profile, encoding)
    middle = np.where(np.isnan(values).all(axis=0), encoding.fill, quantiles(values, _QUARTILES)[1])
    if 2 * is_off.sum() >= len(values):
        cause = f"{is_off.sum():,} of {len(values):,} are unlike any {known} sample"
    else:
        distinct = np.unique(np.where(np.isnan(values), encoding.fill, values)[~is_off], axis=0)
        cause = _batch_fault(distinct, profile, encoding) if len(distinct) >= _FEWEST_IN_BATCH else ""
    if not cause:
        return None
    worst = np.lexsort(
        (abs(middle - encoding.fill) / encoding.scale, _outside(middle, profile) / encoding.scale)
    )[-1]
    return (
        f"{cause}. For example, {encoding.owners[worst]!r} has the median {middle[worst]:.4g} here; in the "
        f"{known} samples it had {encoding.fill[worst]:.4g}, and ran from {profile.low[worst]:.4g} to "
        f"{profile.high[worst]:.4g}"
    )


def _outside(values: np.ndarray, profile: Profile) -> np.ndarray:
    return np.nan_to_num(np.maximum(profile.low - values, values - profile.high)).clip(min=0)


def _batch_fault(values: np.ndarray, profile: Profile, encoding: Encoding) -> str:
    lower, middle, upper = quantiles(values, _QUARTILES)
    outside = _outside(middle, profile) / encoding.scale
    if outside.max() > _OUTSIDE_DEVIATIONS or np.mean(outside > 0) > 0.5:
        return "most values of a feature lie outside its known range"
    measured = ~np.array(profile.coded)
    if not measured.any():
        return ""
    chance = 1 / np.sqrt(len(values))
    by_class = np.quantile(profile.quantiles, _QUARTILES, axis=1)
    residuals = ((values[:, None] - by_class[1]) / encoding.scale)[..., measured]
    nearest = residuals[np.arange(len(values)), abs(residuals).sum(axis=2).argmin(axis=1)]
    shift = np.median(abs(np.median(nearest, axis=0)))
    if shift > _SHIFT_DEVIATIONS + 2 * chance:
        return f"the typical feature lies {shift:.1f} standard deviations from the nearest class"
    ratio = _SPREAD_RATIO * (1 + 2 * chance)
    spread, class_spreads = (upper - lower)[measured], (by_class[2] - by_class[0])[:, measured]
    widest = np.maximum(class_spreads.max(axis=0), 1.35 * encoding.scale[measured])
    if np.mean(spread > ratio * widest) > 0.5:
        return "most features vary far more than they should"
    if np.mean(ratio * spread < class_spreads.min(axis=0)) > 0.5:
        return "most features vary far less than in any class"
    return ""
