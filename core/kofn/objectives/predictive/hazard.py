"""Survival, where each sample says so little that features have to vouch for one another."""

import numpy as np
from scipy.special import chdtri

from kofn.matrices.blocks import map_blocks
from kofn.objectives.predictive.contrasts import Moments, Slope

_LEADING_FEATURES = 100
# In units of a feature's variance: heavy enough that only what many of them share is fitted.
_RIDGE = 3.0
_FALSE_ALARM_RATE = 0.05


class Hazard(Slope):
    """The slope on the null model's martingale residual, which is the Cox score.

    A slope that could be chance gives way to the slope on a ridge fit of the leading features
    (preconditioning: Paul, Bair, Hastie and Tibshirani 2008). One that beats chance stands.
    """

    def doubt(self, n_samples: float) -> float:
        return 600 / n_samples

    def settled(self, moments: Moments, trust: np.ndarray) -> Moments:
        inputs, n_samples = self._inputs, len(self._outcome)
        slopes, varying = moments.effects[0], inputs.varying
        leading = varying[np.argsort(-np.abs(slopes * trust)[varying], kind="stable")[:_LEADING_FEATURES]]
        rows = inputs.read(leading)
        ridged = rows @ rows.T / n_samples + _RIDGE * np.eye(len(rows))
        fitted = np.linalg.solve(ridged, slopes[leading]) @ rows
        if not fitted.any():
            return moments
        pooled = np.zeros_like(slopes)
        pooled[varying] = np.concatenate(
            map_blocks(lambda block: inputs.read(block) @ fitted, varying, n_samples, "Pooling evidence")
        )
        pooled *= pooled[leading] @ slopes[leading] / (pooled[leading] @ pooled[leading])
        chance = chdtri(1, _FALSE_ALARM_RATE / len(varying)) / inputs.independent_samples
        return moments._replace(effects=np.where(moments.explained > chance, slopes, pooled)[None])
