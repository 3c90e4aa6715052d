"""A verdict on a selection that nobody asked to evaluate. It cross-validates only where there is doubt."""

import numpy as np

from kofn.errors import KofnError
from kofn.evaluation.added_value import best_feature_p_value
from kofn.evaluation.verdict import Verdict
from kofn.matrices.blocks import one_blas_thread
from kofn.panel.procedure import Procedure
from kofn.panel.training import Training
from kofn.runtime.checks import checked_seed
from kofn.selection.importance import LinearModel
from kofn.selection.interactions import FALSE_ALARM_RATE

_RANDOM_PANELS = 5
# A panel is flattered by the samples that chose it, so random ones need only come this near. It decides
# only whether to cross-validate.
_NEAR = 0.75


def check_against_null(model: Procedure, training: Training) -> Verdict | None:
    """The verdict on the features that `model` chose in `training`, if it is a bad one.

    With covariates there always is one, as what the panel adds to them is the result. Where the check had
    to cross-validate, it leaves `model` fitted.
    """
    search, selection = training.search, training.selection
    is_adjusted = training.dataset.covariates is not None
    is_given = len(search.included) == len(selection.names) and not training.in_folds
    if search.table.target is None or (is_given and not is_adjusted):
        return None
    if not is_adjusted and is_plain(training):
        return None
    from kofn.evaluation.evaluating import cross_validate  # Its imports take longer than a small selection.
    from kofn.evaluation.trials import Plan

    plan = Plan(
        len(selection.names), checked_seed(training.selector.random_state), baselines={"random": "random"}
    )
    try:
        verdict = cross_validate(model, training, plan, fold_model=model.for_tuning(training)).verdict
    except KofnError as error:
        return Verdict("chance", f"This panel may be no better than chance, and cannot be tested. {error}")
    return None if verdict.outcome == "predicts" and not is_adjusted else verdict


def is_plain(training: Training) -> bool:
    """Whether an interaction beats chance; or a feature does, and random panels explain far less."""
    search, selection = training.search, training.selection
    if selection.interactions_in_panel:
        return True
    panel = search.X.columns.get_indexer(selection.names).tolist()
    with one_blas_thread():
        if best_feature_p_value(training) > FALSE_ALARM_RATE:
            return False
        if len(search.free) <= len(panel):
            return True
        generator = np.random.default_rng(0)
        drawn = [generator.choice(search.free, len(panel), replace=False) for _ in range(_RANDOM_PANELS)]
        own = LinearModel(search.table, training.target, panel).explained()
        others = [LinearModel(search.table, training.target, each.tolist()).explained() for each in drawn]
    return bool(np.mean(others) < _NEAR * own)
