"""A verdict on a selection that nobody asked to evaluate. It cross-validates only where there is doubt."""

import numpy as np
from scipy import special

from kofn.audit.evidence import residuals
from kofn.errors import KofnError
from kofn.evaluation.verdict import Verdict
from kofn.matrices.blocks import one_blas_thread
from kofn.matrices.correlation import normal_scores, standardised
from kofn.objectives.candidates import FeatureTable
from kofn.panel.model import PanelModel
from kofn.panel.training import Training
from kofn.runtime.checks import checked_seed
from kofn.selection.importance import LeaveOneOut
from kofn.selection.outcome import Selection

_FALSE_ALARM_RATE = 1e-4
_RANDOM_PANELS = 5
# A panel is flattered by the samples that chose it, so random ones need only come this near.
_NEAR = 0.75


def check_against_null(model: PanelModel, training: Training) -> Verdict | None:
    """The verdict on the features that `model` chose in `training`, if it is a bad one.

    With covariates there always is one, as what the panel adds to them is the result. Where the check had
    to cross-validate, it leaves `model` fitted.
    """
    search, selection = training.search, training.selection
    is_adjusted = training.dataset.covariates is not None
    if search.table.target is None or (len(search.included) == len(selection.names) and not is_adjusted):
        return None
    panel = search.X.columns.get_indexer(selection.names).tolist()
    with one_blas_thread():
        is_plain = not is_adjusted and _beats_chance(search.table, panel, selection)
        if is_plain and _beats_random(search.table, panel, search.free, selection):
            return None
    from kofn.evaluation.evaluating import cross_validate  # Its imports take longer than a small selection.
    from kofn.evaluation.trials import Plan

    plan = Plan(len(panel), checked_seed(training.selector.random_state), baselines={"random": "random"})
    try:
        verdict = cross_validate(model, training, plan, fold_model=model.for_tuning(training)).verdict
    except KofnError as error:
        return Verdict("chance", f"This panel may be no better than chance, and cannot be tested. {error}")
    return None if verdict.outcome == "predicts" and not is_adjusted else verdict


def _beats_chance(table: FeatureTable, panel: list[int], selection: Selection) -> bool:
    """Whether some feature, or an interaction, passes a test that allows for every feature that was tried."""
    assert table.target is not None
    if selection.interactions:
        return True
    known = table.known_causes()
    features = standardised(residuals(normal_scores(table.columns.read(panel)).T, known).T)
    correlations = features @ standardised(residuals(table.target.design, known).T).T
    units = len(table.target) if table.groups is None else table.groups.max() + 1
    looks = table.usable.sum() * correlations.shape[1]
    spread = 1 / np.sqrt(max(1, units - 2 - known.shape[1]))
    return bool(np.abs(correlations).max() > np.tanh(-special.ndtri(_FALSE_ALARM_RATE / looks) * spread))


def _beats_random(table: FeatureTable, panel: list[int], free: np.ndarray, selection: Selection) -> bool:
    assert table.target is not None
    if selection.interactions or len(free) <= len(panel):
        return True
    generator = np.random.default_rng(0)
    drawn = [generator.choice(free, len(panel), replace=False).tolist() for _ in range(_RANDOM_PANELS)]
    own, *others = (LeaveOneOut(table, table.target, columns).explained() for columns in (panel, *drawn))
    return bool(np.mean(others) < _NEAR * own)
