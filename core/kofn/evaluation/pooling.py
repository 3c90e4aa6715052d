"""One figure for several external cohorts, by a random-effects meta-analysis of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import special

from kofn.evaluation.subsets import SubsetScores
from kofn.evaluation.validation import Validation
from kofn.evaluation.verdict import AddedValue
from kofn.targets.scorer import Z_95, Estimate, Scores

# A bootstrap sees no error in a perfect score. As in Haldane's correction, it is given half a mistake,
# which is about this share of its interval's width, and has this variance on the logit scale.
_HALF_A_MISTAKE = 1 / 8
_PERFECT_VARIANCE = 2.0
_LEAST_ERROR = 1e-9
ONLY_COHORT = "the external cohort"


@dataclass(frozen=True)
class Heterogeneity:
    """How far the cohorts differ beyond chance, on the scale on which they were pooled.

    Attributes:
        i_squared: The share of their variance that chance does not explain (Higgins and Thompson 2002).
        tau_squared: The variance of their true scores.
        q, p_value: Cochran's test that those are all the same.
        new_cohort: The 95% prediction interval for the true score in a further cohort. It takes three.

    Example:
        >>> from kofn.evaluation.pooling import pool
        >>> alike = kofn.evaluation.Estimate(0.8, low=0.7, high=0.9, standard_error=0.05)
        >>> pool([alike, alike], is_share=True)[1].i_squared
        0.0
    """

    i_squared: float
    tau_squared: float
    q: float
    p_value: float
    new_cohort: tuple[float, float] | None


@dataclass(frozen=True)
class PooledValidation(Validation):
    """Its scores, leads and added value are pooled over `each`. Its predictions are theirs, end to end."""

    each: dict[str, Validation] = field(default_factory=dict, repr=False)
    heterogeneity: dict[str, Heterogeneity] = field(default_factory=dict)


def pool(estimates: Sequence[Estimate], is_share: bool = False) -> tuple[Estimate, Heterogeneity]:
    """DerSimonian and Laird's (1986) mean. Shares, such as AUCs, are pooled as logits."""
    values = np.array([each.value for each in estimates])
    variances = np.array([max(each.standard_error, _LEAST_ERROR) ** 2 for each in estimates])
    effects = values
    if is_share:
        effects, variances = np.transpose([_as_logit(each) for each in estimates])
    weights = 1 / variances
    freedom = len(effects) - 1
    q = float(weights @ (effects - np.average(effects, weights=weights)) ** 2)
    excess = max(0.0, q - freedom)
    # This is sum(w) - sum(w²) / sum(w), without its rounding where one weight dwarfs the rest.
    spread = 2 * np.triu(np.outer(weights, weights), 1).sum() / weights.sum()
    tau_squared = float(excess / spread)
    weights = 1 / (variances + tau_squared)
    mean = Estimate.normal(float(np.average(effects, weights=weights)), float(weights.sum() ** -0.5))

    def unscaled(effect: float) -> float:
        return float(special.expit(effect) if is_share else effect)

    new_cohort = None
    if freedom > 1:
        reach = special.stdtrit(freedom - 1, 0.975) * np.sqrt(tau_squared + mean.standard_error**2)
        new_cohort = unscaled(mean.value - reach), unscaled(mean.value + reach)
    value = float(np.clip(unscaled(mean.value), values.min(), values.max()))
    error = mean.standard_error * (value * (1 - value) if is_share else 1)
    return (
        Estimate(value, min(value, unscaled(mean.low)), max(value, unscaled(mean.high)), error),
        Heterogeneity(excess / (q or 1), tau_squared, q, float(special.chdtrc(freedom, q)), new_cohort),
    )


def _as_logit(share: Estimate) -> tuple[float, float]:
    """Its logit, and the variance of that by the delta method."""
    margin = _HALF_A_MISTAKE * (share.high - share.low)
    value = np.clip(share.value, margin, 1 - margin)
    if value != share.value:
        return special.logit(value), _PERFECT_VARIANCE
    error = share.standard_error
    if error < _LEAST_ERROR:  # All its samples got one score or one call.
        error = (share.high - share.low) / (2 * Z_95)
    return special.logit(value), (error / (value * (1 - value))) ** 2


def pooled_validation(each: Mapping[str, Validation]) -> PooledValidation:
    """The tests of one panel in several cohorts, as one."""
    tests = list(each.values())
    first = tests[0]
    chance = {name: max(test.chance[name] for test in tests) for name in first.chance}

    def pooled(name: str, estimates: list[Estimate]) -> tuple[Estimate, Heterogeneity]:
        return pool(estimates, is_share=chance[name] > 0)

    def pooled_scores(scores: list[Scores]) -> Scores:
        metrics = {name: pooled(name, [one.metrics[name] for one in scores])[0] for name in chance}
        lead = {name: pool([one.lead[name] for one in scores])[0] for name in scores[0].lead}
        return Scores(metrics, lead=lead)

    scores = pooled_scores([test.scores for test in tests])
    added_value = {}
    for name in first.added_value:
        added = [test.added_value[name] for test in tests]
        alone = pooled(name, [one.alone for one in added])[0]
        added_value[name] = AddedValue(
            alone, scores.metrics[name], pool([one.difference for one in added])[0]
        )
    in_all = [name for name in first.baselines if all(name in test.baselines for test in tests)]
    whole = replace(
        _end_to_end(each),
        scores=scores,
        chance=chance,
        where=f"pooled over {len(tests)} external cohorts",
        classifiers={kind: pooled_scores([t.classifiers[kind] for t in tests]) for kind in first.classifiers},
        baselines={name: pooled_scores([test.baselines[name] for test in tests]) for name in in_all},
        added_value=added_value,
        added_p_value=_combined([test.added_p_value for test in tests if test.added_p_value is not None]),
        cohorts={name: _summary(test) for name, test in each.items()},
    )
    heterogeneity = {name: pooled(name, [test.scores.metrics[name] for test in tests])[1] for name in chance}
    return PooledValidation(**vars(whole), each=dict(each), heterogeneity=heterogeneity)


def _combined(p_values: list[float]) -> float | None:
    """By Fisher's method."""
    if not p_values:
        return None
    return float(special.chdtrc(2 * len(p_values), -2 * np.log(np.maximum(p_values, 1e-300)).sum()))


def _summary(test: Validation) -> SubsetScores:
    added = {name: each.difference for name, each in test.added_value.items()}
    return SubsetScores(len(test.truth), test.scores.metrics, added)


def _end_to_end(each: Mapping[str, Validation]) -> Validation:
    """All the cohorts' samples and predictions, without what only one cohort can have."""
    tests = list(each.values())
    predictor = tests[0].predictor
    truth = pd.concat([test.truth for test in tests])
    sets = None
    if tests[0].samples.sets is not None:
        sets = pd.concat([f"{name}:" + test.samples.sets.map(str) for name, test in each.items()])  # type: ignore[union-attr]
    margins = np.vstack([test.predictions[0].margins for test in tests])
    remarks = [remark for test in tests for remark in test.predictions[0].remarks]
    return replace(
        tests[0],
        predictions=[predictor.predictions(margins, truth.index, remarks)],
        truth=truth,
        target=predictor.read_outcomes(truth, sets)[1],
        diagnostics=None,
        calibration={},
        notes=(),
        sites={},
        account=(),
        left_out=None,
        losses=None,
        covariates_alone=None,
    )
