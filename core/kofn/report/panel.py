"""The sections on a panel itself: its model, and the samples behind it."""

from collections import Counter
from functools import cache, partial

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
        words.append(f"Its scores were multiplied by {predictor.slope:.2f}, their slope in held-out samples.")
    blocks: list[Block] = [
        Paragraph(" ".join([*words, *predictor.describe()])),
        Paragraph(CAPTION, "aside"),
        Code(formula_code(panel)),
    ]
    if stored.cohorts:
        blocks.append(Paragraph(describe_scale(stored)))
    model = Section("The model", blocks, {"classifier": predictor.kind, "slope": predictor.slope})
    return [model, *predictor.sections(), _cohort_scales_section(panel)]


def samples_sections(training: Training) -> list[Section]:
    target, names = training.target, training.selection.names
    n_drawn = min(len(names), pictures.MOST_FEATURES_DRAWN)
    drawn = f" The first {n_drawn} features are shown." if n_drawn < len(names) else ""
    ranks = Figure(
        "The panel's features in each sample",
        "A column is a sample, sorted by its label, and the colour is its rank in that feature. These "
        f"samples chose the panel, so new ones will separate less cleanly.{drawn}",
        partial(pictures.draw_samples, training),
        (9, 1 + 0.24 * n_drawn),
    )
    rows = [[name, f"{count:,}", f"{count / len(target):.0%}"] for name, count in target.counts.items()]
    outcomes = Table([str(training.dataset.y.name or "y"), "samples", "share"], rows, "<>>")
    owners = training.dataset.feature_facts["modality"]
    chosen = Counter(owners[names])
    rows = [[name, f"{count:,}", str(chosen[name])] for name, count in Counter(owners).items()]
    modalities = Table(["modality", "features read", "in the panel"], rows, "<>>")
    sections = [Section("The samples behind it", [ranks, outcomes, modalities], on_screen=False)]
    if len(names) > 1:
        sections.append(_pairs_section(training, drawn))
    return sections


def provenance_section(panel: Panel) -> Section:
    stored = panel.stored
    settings = {name: stored.settings.get(name) for name in _SETTINGS_SHOWN}
    lines = [
        " ".join(f"{name.capitalize()}: {value}." for name, value in settings.items() if value is not None),
        f"SHA-256 of the table as read: {stored.input.sha256}",
        *(f"SHA-256 of {name}: {digest}" for name, digest in stored.input.files.items()),
    ]
    return Section("Settings", [Paragraph(line, "aside") for line in lines], on_screen=False)


def _pairs_section(training: Training, drawn: str) -> Section:
    information = cache(partial(pictures.pair_tables, training))
    size = (5.2, 4.4 if len(training.selection.names) > 3 else 3.2)
    caption = f"Redundancy: the information that two features share, beyond chance.{drawn}"
    blocks = [Figure("Redundancy", caption, partial(pictures.draw_redundancy, information), size)]
    if not training.target.is_censored:  # Bins of censored times give no synergy.
        caption = (
            "Synergy: above zero (green), two features say more about the label together than the sum of "
            "what each says. Below zero (brown), they repeat each other."
        )
        blocks.append(Figure("Synergy", caption, partial(pictures.draw_synergy, information), size))
    return Section("Pairs of features", blocks, on_screen=False)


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
