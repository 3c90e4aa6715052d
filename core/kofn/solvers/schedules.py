"""Temperatures that suit a problem, from what its moves cost at a local minimum."""

import numpy as np

_GRID = 64
_MOST_COSTS = 2048
_ROUNDING = 1e-6


def cooling(costs: np.ndarray, first: float, last: float, sweeps: int) -> np.ndarray:
    """Temperatures at which the share of uphill `costs` accepted falls geometrically from `first` to `last`.

    That is linear in 1 / T where the costs have a least step, and geometric in T where they reach zero.
    """
    uphill = costs[costs > 0]
    if not len(uphill):
        return np.ones(sweeps)
    uphill = uphill[:: 1 + len(uphill) // _MOST_COSTS]
    uphill = uphill[uphill > _ROUNDING * np.quantile(uphill, 0.5, method="lower")]
    grid = np.geomspace(uphill.min() / 20, uphill.max(), _GRID)
    accepted = np.exp(-uphill / grid[:, None]).mean(axis=1)
    wanted = np.linspace(np.log(first), np.log(last), sweeps)
    return np.exp(np.interp(wanted, np.log(accepted), np.log(grid)))
