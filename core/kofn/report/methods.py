"""The methods paragraph of a report, filled in from the run."""

import platform
from importlib.metadata import version

from kofn.evaluation.results import Evaluation
from kofn.panel.panel import Panel
from kofn.panel.training import Training
from kofn.report.decisions import stated_risks
from kofn.report.effects import statistics_of
from kofn.report.evaluation import describe_folds
from kofn.report.evaluation_pictures import method_title
from kofn.report.participants import losses_in
from kofn.report.references import with_citations
from kofn.runtime.sections import Paragraph, Section
from kofn.runtime.wording import counted, joined, listed
from kofn.targets.kinds import KINDS
from kofn.targets.scorer import METRICS

_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn", "Numba")


def methods_sections(panel: Panel, evaluation: Evaluation | None) -> list[Section]:
    assert panel.training is not None
    sentences = [*_sample_sentences(panel), *_model_sentences(panel, panel.training)]
    sentences += _evaluation_sentences(evaluation) if evaluation else ["Performance was not estimated."]
    libraries = joined([f"{name} {version(name)}" for name in _LIBRARIES])
    sentences.append(
        f"We used kofn {panel.stored.kofn_version} with the seed {panel.stored.settings['seed']}, on Python "
        f"{platform.python_version()} with {libraries}."
    )
    paragraph, references = with_citations(" ".join(sentences))
    works = [Paragraph(reference, "aside") for reference in references]
    return [
        Section("Methods", [Paragraph(paragraph)], on_screen=False),
        Section("References", works, is_minor=True, on_screen=False),
    ]


def _sample_sentences(panel: Panel) -> list[str]:
    assert panel.training is not None
    read = panel.stored.input
    sentences = [
        f"We analysed {counted(read.n_samples, 'sample')} and "
        f"{counted(read.n_features, 'candidate feature')}, with {read.target} as the outcome."
    ]
    if losses := losses_in(panel.training.dataset.notes):
        lost = [f"{counted(count, 'sample')} {reason}" for reason, count in losses.items()]
        sentences.append(f"We left out {'; '.join(lost)}.")
    sentences += _preprocessing_sentences(panel)
    if set_aside := [name for finding in panel.stored.findings for name in finding.set_aside]:
        sentences.append(f"An audit of the table ruled out {listed(set_aside)}.")
    return sentences


def _model_sentences(panel: Panel, training: Training) -> list[str]:
    selection, settings = training.selection, panel.stored.settings
    choice = f"A panel of {counted(len(panel.features), 'feature')} was chosen by "
    if selection.chosen_by:
        choice += f"{selection.chosen_by}."
    else:
        candidates = (
            "screened candidates" if len(selection.candidates) < selection.n_features else "candidates"
        )
        meaning = f", {selection.energy_is}," if selection.energy_is else ""
        choice += (
            f"minimising kofn's {settings['objective']} objective{meaning} among "
            f"{len(selection.candidates):,} {candidates}, with its {settings['solver']} solver."
        )
    if included := [feature.name for feature in selection.features if feature.included]:
        choice += f" It had to hold {listed(included, 10)}."
    if selection.false_discovery_rate:
        choice += (
            " Its size was set by rank tests of each feature at a false-discovery rate of "
            f"{selection.false_discovery_rate:.0%}, and a forward selection among those that passed."
        )
    if settings.get("budget") is not None:
        choice += f" It cost {selection.cost:g}, within a budget of {settings['budget']:g}."
    if len(included) == len(panel.features):
        choice = f"The panel's features were given: {listed(included, 20)}."
    sentences = [
        choice,
        f"The model was {panel.predictor.title} on standardised values, with a fixed penalty and no tuned "
        "hyperparameter.",
        *KINDS[training.target.kind].methods(training.target),
        *_tuning_sentences(panel),
    ]
    if missing := int(training.values.isna().any(axis=1).sum()):
        sentences.append(
            f"{counted(missing, 'sample')} lacked a value for a feature of the panel, which the training "
            "median replaced."
        )
    if panel.covariates:
        sentences += _covariate_sentences(panel)
    statistics = statistics_of(training)
    sentences.append(
        f"Each marker's {statistics.effect} is from {statistics.model}, with a Wald interval that does not "
        "allow for its selection."
    )
    return sentences


def _evaluation_sentences(evaluation: Evaluation) -> list[str]:
    validation = evaluation.validation
    metrics = joined([METRICS[name] for name in validation.scores.compared])
    sentences = [
        f"We estimated {metrics} by {describe_folds(evaluation)}; preprocessing, feature selection and "
        "model fitting were repeated inside each training set.",
        "95% intervals come from a Bayesian bootstrap (Rubin 1981) of the held-out predictions, widened for "
        "the overlap of the training sets (Nadeau and Bengio 2003).",
    ]
    if evaluation.cohorts:
        sentences.append(
            "Where the cohort left out was on another scale, its ranks were mapped to the training values "
            "without its labels. Scores are unweighted means over the cohorts."
        )
    if externals := evaluation.externals:
        cohorts = joined([f"{name} (n = {len(each.truth):,})" for name, each in externals.items()])
        sentences.append(
            f"Without refitting, the panel was then tested on {cohorts}, whose labels had no part in "
            "choosing it or in aligning the scales."
        )
    if len(externals) > 1:
        scale = " on the logit scale" if min(validation.chance.values()) > 0 else ""
        sentences.append(
            f"The cohorts' scores were pooled{scale} with random effects (DerSimonian and Laird 1986), and "
            "their heterogeneity is given as I² (Higgins and Thompson 2002)."
        )
    if validation.added_value:
        combined = ", combined over the cohorts by Fisher's method" if len(externals) > 1 else ""
        sentences.append(
            "Added value is the paired difference from a model of the covariates alone. It was tested as the "
            f"panel's association with the outcome given the covariates{combined}."
        )
    if stated_risks(evaluation.cross_validation):
        sentences.append("Clinical benefit was assessed by decision curve analysis (Vickers and Elkin 2006).")
    if baselines := [method_title(name) for name in validation.baselines]:
        sentences.append(
            f"The comparators, on the same samples and with the same model, were {joined(baselines)}."
        )
    return sentences


def _tuning_sentences(panel: Panel) -> list[str]:
    stored, sentences = panel.stored, []
    if stored.interactions:
        sentences.append(
            f"The model had a product term for each of {counted(len(stored.interactions), 'interaction')}."
        )
    if stored.classifier.slope != 1:
        sentences.append(
            f"The linear predictor was multiplied by {stored.classifier.slope:.2f}, the calibration slope of "
            "cross-validated predictions, extrapolated to the full sample."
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


def _covariate_sentences(panel: Panel) -> list[str]:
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
    return sentences
