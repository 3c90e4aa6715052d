"""The methods paragraph of a report, filled in from the run."""

from kofn.evaluation.results import Evaluation
from kofn.panel.panel import Panel
from kofn.report.evaluation import describe_folds
from kofn.report.evaluation_pictures import method_title
from kofn.runtime.wording import counted, joined, listed
from kofn.targets.kinds import KINDS


def methods_paragraph(panel: Panel, evaluation: Evaluation | None) -> str:
    stored, read = panel.stored, panel.stored.input
    assert panel.training is not None
    missing = int(panel.training.values.isna().any(axis=1).sum())
    method = panel.training.selection.chosen_by or (
        f"minimising the {stored.settings['objective']} objective with the {stored.settings['solver']} solver"
    )
    sentences = [
        f"We analysed {counted(read.n_samples, 'sample')} and "
        f"{counted(read.n_features, 'candidate feature')}, with {read.target} as the outcome, using kofn "
        f"{stored.kofn_version} (seed {stored.settings['seed']}).",
        *_preprocessing_sentences(panel),
        f"A panel of {counted(len(panel.features), 'feature')} was chosen by {method}.",
        f"The model was {stored.classifier.title} on standardised values, with no tuned hyperparameter.",
        f"{counted(missing, 'sample')} lacked a value for a feature of the panel, which the training median "
        "replaced."
        if missing
        else "No value of the panel's features was missing.",
    ]
    sentences += KINDS[panel.training.target.kind].methods(panel.training.target)
    sentences += _tuning_sentences(panel)
    if panel.covariates:
        sentences += _covariate_sentences(panel, evaluation is not None)
    if set_aside := [name for finding in stored.findings for name in finding.set_aside]:
        sentences.append(f"An audit of the table ruled out {listed(set_aside)}.")
    if evaluation is None:
        return " ".join([*sentences, "Performance was not estimated."])
    sentences.append(
        f"Performance was estimated by {describe_folds(evaluation)}; preprocessing, feature selection and "
        "model fitting were repeated inside each training set."
    )
    if evaluation.cohorts:
        sentences.append(
            "Where the cohort left out was on another scale, its ranks were mapped to the training values "
            "without its labels. Scores are unweighted means over the cohorts."
        )
    if external := evaluation.external:
        sentences.append(
            f"The panel was then tested on an external cohort of {len(external.truth):,} samples."
        )
    if baselines := [method_title(name) for name in evaluation.validation.baselines]:
        sentences.append(
            f"The comparators, on the same samples and with the same model, were {joined(baselines)}."
        )
    sentences.append(
        "95% intervals come from a Bayesian bootstrap of the held-out predictions, widened for the overlap "
        "of the training sets."
    )
    return " ".join(sentences)


def _tuning_sentences(panel: Panel) -> list[str]:
    stored, sentences = panel.stored, []
    if stored.interactions:
        sentences.append(
            f"It had a product term for each of {counted(len(stored.interactions), 'interaction')}."
        )
    if stored.classifier.slope != 1:
        sentences.append(
            f"Its linear predictor was multiplied by {stored.classifier.slope:.2f}, the calibration slope of "
            "cross-validated predictions."
        )
    for metric in ("specificity", "sensitivity"):
        if level := stored.settings.get(metric):
            sentences.append(
                f"The cut-off was set for a {metric} of {level} on the cross-validated predictions."
            )
    return sentences


def _preprocessing_sentences(panel: Panel) -> list[str]:
    state, cohorts = panel.stored.preprocessing.normaliser, panel.stored.cohorts
    if not cohorts:
        return state.describe() if state else []
    return [
        f"The samples came from {joined([f'{each.name} (n = {each.n_samples:,})' for each in cohorts])}.",
        *(
            f"In {each.name}: {' '.join(steps)}"
            for each in cohorts
            if each.normaliser and (steps := each.normaliser.describe())
        ),
        f"Where a cohort's scale differed, it was brought linearly to that of {cohorts[0].name}, allowing "
        "for its mix of outcomes. Features were compared within cohorts.",
    ]


def _covariate_sentences(panel: Panel, is_evaluated: bool) -> list[str]:
    assert panel.training is not None
    sentences = [
        f"The model was adjusted for {joined(panel.covariates)}, with little shrinkage, and features were "
        "chosen for what they add."
    ]
    if missing := panel.training.dataset.covariates.isna().any(axis=1).sum():  # type: ignore[union-attr]
        sentences.append(
            f"{counted(missing, 'sample')} lacked a covariate, which the training median or mix of "
            "categories replaced."
        )
    if is_evaluated:
        sentences.append("Added value is the paired difference from a model of the covariates alone.")
    return sentences
