"""The sections on a panel itself: its model, and the samples behind it."""

from collections import Counter
from functools import partial

import numpy as np

from kofn.panel.known_scales import describe_scale, share_one_scale
from kofn.panel.panel import Panel
from kofn.panel.training import Training
from kofn.report import panel_pictures as pictures
from kofn.report.formula import CAPTION, formula_code
from kofn.runtime.sections import Block, Code, Figure, Paragraph, Section, Table
from kofn.runtime.wording import joined

_SETTINGS_SHOWN = ("objective", "estimator", "solver", "sparsifier", "strategy", "seed")


def model_sections(panel: Panel) -> list[Section]:
    stored, predictor = panel.stored, panel.predictor
    words = [f"The panel predicts by {predictor.title}."]
    if panel.covariates:
        words.append(f"The model also holds {joined(panel.covariates)}.")
    if stored.interactions:
        terms = "; ".join(joined(term.features) for term in stored.interactions)
        words.append(f"It has a term for each of these interactions: {terms}.")
    if predictor.slope != 1:
        words.append(f"Its scores were multiplied by {predictor.slope:.2f} to calibrate them.")
    blocks: list[Block] = [
        Paragraph(" ".join([*words, *predictor.describe()])),
        Paragraph(CAPTION, "aside"),
        Code(formula_code(panel)),
    ]
    if stored.cohorts:
        blocks.append(Paragraph(describe_scale(stored)))
    model = Section("The model", blocks, {"classifier": predictor.kind, "slope": predictor.slope})
    return [model, _coefficients_section(panel), *predictor.sections(), _cohort_scales_section(panel)]


def values_section(training: Training) -> Section:
    names = training.selection.names
    n_drawn = min(len(names), pictures.MOST_FEATURES_DRAWN)
    drawn = f" The first {n_drawn} features are shown." if n_drawn < len(names) else ""
    ranks = Figure(
        "The panel's features in each sample",
        "A column is a sample, sorted by its label, and the colour is its rank in that feature. These "
        f"samples chose the panel, so new ones will separate less cleanly.{drawn}",
        partial(pictures.draw_samples, training),
        (9, 1 + 0.24 * n_drawn),
    )
    blocks: list[Block] = [ranks]
    numbers = training.values.iloc[:, :n_drawn].select_dtypes(["number", "bool"]).astype(float)
    if training.dataset.covariates is not None:
        covariates = training.dataset.covariates.select_dtypes("number")
        numbers = numbers.assign(**{name: column.to_numpy() for name, column in covariates.items()})
    if numbers.shape[1] > 1:
        caption = f"Spearman's correlations among the markers and any covariates that are numbers.{drawn}"
        side = min(7, 1.2 + 0.4 * numbers.shape[1])
        draw = partial(pictures.draw_correlations, numbers)
        blocks.append(Figure("Correlations", caption, draw, (side + 1.2, side)))
    owners = training.dataset.feature_facts["modality"]
    if owners.nunique() > 1:
        chosen = Counter(owners[names])
        rows = [[name, f"{count:,}", str(chosen[name])] for name, count in Counter(owners).items()]
        blocks.append(Table(["modality", "features read", "in the panel"], rows, "<>>"))
    return Section("The markers in these samples", blocks, is_minor=True, on_screen=False)


def provenance_section(panel: Panel) -> Section:
    stored = panel.stored
    settings = {name: stored.settings.get(name) for name in _SETTINGS_SHOWN}
    lines = [
        " ".join(f"{name.capitalize()}: {value}." for name, value in settings.items() if value is not None),
        f"SHA-256 of the table as read: {stored.input.sha256}",
        *(f"SHA-256 of {name}: {digest}" for name, digest in stored.input.files.items()),
    ]
    return Section("Settings", [Paragraph(line, "aside") for line in lines], on_screen=False)


def _coefficients_section(panel: Panel) -> Section:
    """A linear model, term by term."""
    predictor, design = panel.predictor, panel.stored.model.design
    if predictor.support is not None:
        return Section("")
    terms = []
    for encoding in filter(None, [design.encoding, design.covariates]):
        terms += [name for name in encoding.features if name not in encoding.categories]
        terms += [f"{name}: {level}" for name, levels in encoding.categories.items() for level in levels]
    terms += [f"interaction of {joined(term.features)}" for term in design.interactions]
    centres, scales = design.centres_and_scales()
    weights = predictor.weights / scales
    coefficients = np.vstack([predictor.intercepts - weights @ centres, weights.T])
    rows = [
        [term, *(f"{value:z.6g}" for value in values)]
        for term, values in zip(["intercept", *terms], coefficients, strict=True)
    ]
    titles = [f"for {name}" if name else "coefficient" for name in predictor.margin_names]
    caption = (
        "For one unit of each value after preprocessing, with shrinkage. They give the score that the "
        "formula turns into a prediction."
    )
    table = Table(["term", *titles], rows, "<" + ">" * len(titles), caption)
    return Section("Coefficients", [table], is_minor=True, on_screen=False)


def _cohort_scales_section(panel: Panel) -> Section:
    """What the formula leaves out for the other cohorts."""
    cohorts = panel.stored.cohorts
    rows = [
        [cohort.name, name, cohort.kinds.get(name, "as-is"), f"{offset:.6g}", f"{slope:.6g}"]
        for cohort in cohorts
        for name, offset, slope in zip(cohort.features, cohort.offset, cohort.slope, strict=True)
        if name in panel.features
    ]
    if not rows or share_one_scale(cohorts, panel.features):
        return Section("")
    caption = (
        f"After its own cohort's preprocessing, a value becomes offset + slope x value. It is then on the "
        f"scale of {cohorts[0].name}."
    )
    table = Table(["cohort", "feature", "measured as", "offset", "slope"], rows, "<<<>>", caption)
    return Section("From each cohort's scale to the panel's", [table], is_minor=True, on_screen=False)
