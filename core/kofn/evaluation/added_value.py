"""Whether a panel says anything of the outcome that its covariates do not.

A gain in AUC is a weak test of that, so association is tested instead (Pepe et al. 2013).
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kofn.dataset.dataset import Dataset
from kofn.matrices.correlation import normal_scores, standardised
from kofn.panel.training import Training
from kofn.targets.association import KnownCauses
from kofn.targets.scorer import Scorer


def added_p_value(
    margins: np.ndarray, alone: np.ndarray, tested: Dataset, scorer: Scorer, training: Training | None
) -> float:
    """That the panel is unrelated to the outcome, given the covariates, by one test or two.

    One is of the held-out `margins`, which sees many weak markers. The other, where the tested samples are
    the `training` ones, is of the best single feature, which sees one marker among noise.

    Args:
        alone: The outputs of the covariates' own model for the `tested` samples.
    """
    known = [alone]
    if tested.covariates is not None:
        known.append(np.asarray(tested.covariate_design()))
    if tested.origins is not None:
        known.append(pd.get_dummies(pd.DataFrame(tested.origins).astype(str)).to_numpy(float))
    outcomes = scorer.target.design
    scores = margins[:, : outcomes.shape[1]]  # A competing event has a margin too.
    z = KnownCauses(np.hstack(known), scorer.target).covariance_z(scores, outcomes, scorer.groups)
    p_value = 2 * scorer.one_sided_p(z)
    if training is not None:
        p_value = 2 * min(p_value, best_feature_p_value(training))
    return min(1.0, p_value)


def best_feature_p_value(training: Training) -> float:
    """That noise has a feature as good as the panel's best, among all the table's (Bonferroni's bound).

    Each covariate is taken out as a curve, so that a feature gains nothing by being a function of one.
    """
    table = training.search.table
    causes = table.known_causes().T
    curves = normal_scores(causes)
    known = KnownCauses(np.vstack([causes, curves, curves**2]).T, training.target)
    panel = training.search.X.columns.get_indexer(training.selection.names).tolist()
    features = normal_scores(table.columns.read(panel)).T
    outcomes = training.target.design
    likeliest = np.abs(standardised(known.residuals(outcomes).T) @ features).argmax(axis=0)
    pairs = zip(features.T, outcomes.T[likeliest], strict=True)
    z = [known.covariance_z(feature[:, None], outcome[:, None], table.groups) for feature, outcome in pairs]
    best = np.abs(z).max(initial=0)
    return min(1.0, 2 * float(ndtr(-best)) * training.dataset.X.shape[1] * outcomes.shape[1])
