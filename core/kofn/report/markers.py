"""The sections on a panel's markers: what each does, and how they were chosen."""

from dataclasses import asdict

from kofn.panel.training import Training
from kofn.report.effects import MarkerEffect, marker_effects, statistics_of
from kofn.report.text import without_empty_columns
from kofn.runtime.sections import Block, Paragraph, Section, Table
from kofn.runtime.wording import joined, listed
from kofn.selection.outcome import ChosenFeature
from kofn.targets.continuous import Continuous
from kofn.targets.target import Label

_IMPORTANCE = (
    "Importance is the share of the outcome's variance that the marker explains; redundant markers split "
    "theirs. It is near 0 if pure noise, in a table this wide, could give a marker as strong."
)
_MOST_TOGETHER = 30
# An interval whose ends are this many times apart shows only the direction.
_VAGUE = 1e4


def were_given(training: Training) -> bool:
    """Whether nothing was left to choose, as in a refit."""
    return all(feature.included for feature in training.selection.features)


def markers_section(training: Training, positive: Label | None) -> Section:
    """Each marker's direction and effect, the most important first."""
    selection = training.selection
    effects = marker_effects(training, positive)
    shown_tags = () if were_given(training) else ("included", "reserved")
    rows = []
    for feature, effect in _by_importance(training, effects):
        tags = [f"({tag})" for tag in shown_tags if getattr(feature, tag)]
        fold_change = "" if effect.fold_change is None else rounded(effect.fold_change)
        difference = "" if effect.difference is None else rounded(effect.difference)
        name = " ".join([feature.name, *tags])
        direction = effect.direction or "unclear alone"
        rows.append(
            [name, feature.symbol or "", direction, fold_change, difference, written(effect), effect.step]
        )
    measure = f"{statistics_of(training).effect} (95% CI)"
    header = ["marker", "symbol", "direction", "fold change", "difference", measure, "for a step of"]
    blocks: list[Block] = [
        Table(*without_empty_columns(header, rows, "<<<>>><"), _caption(training, effects))
    ]
    remarks = [f"{joined(members)} act together." for members in training.interactions]
    is_ratio = statistics_of(training).is_ratio
    if vague := [e.feature for e in effects if is_ratio and e.low and (e.high or 0) > _VAGUE * e.low]:
        remarks.append(f"The ratio is very uncertain for {listed(vague)}: the outcomes barely overlap.")
    if references := _references(training):
        remarks.append(f"Also measure the reference features: {listed(references, 20)}.")
    if selection.details.get("stopped_by_clock"):
        remarks.append("The time limit stopped the search, so another run may differ.")
    if remarks:
        blocks.append(Paragraph(" ".join(remarks)))
    return Section("The panel", blocks, {"effects": [asdict(effect) for effect in effects]}, is_brief=True)


def together_section(training: Training, positive: Label | None) -> Section:
    """The multivariable model, without the panel's shrinkage, where the samples can bear it."""
    statistics, n_markers = statistics_of(training), len(training.selection.names)
    if not 1 < n_markers <= min(_MOST_TOGETHER, statistics.events()[0] / 2):
        return Section("")
    rows = [
        [effect.feature, effect.direction or "unclear", written(effect), effect.step]
        for _, effect in _by_importance(training, marker_effects(training, positive, together=True))
    ]
    caption = (
        f"By {statistics.model} of all the markers and any covariates, in the samples that chose them. "
        "The panel's own model shrinks these effects."
    )
    table = Table(
        ["marker", "direction", f"{statistics.effect} (95% CI)", "for a step of"], rows, "<<><", caption
    )
    return Section("Each marker beside the others", [table], is_minor=True, on_screen=False)


def written(effect: MarkerEffect) -> str:
    if effect.value is None or effect.low is None or effect.high is None:
        return "no estimate"
    return f"{rounded(effect.value)} ({rounded(effect.low)} to {rounded(effect.high)})"


def choice_section(training: Training) -> Section:
    """What the objective and the solver made of the markers."""
    selection = training.selection
    rows = []
    for feature in sorted(selection.features, key=lambda feature: -(feature.importance or 0)):
        relevance = "" if feature.relevance is None else f"{feature.relevance:.3f}"
        importance = f"{feature.importance or 0:z.3f}"
        rows.append([feature.name, importance, relevance, listed(feature.interchangeable, 3)])
    header = ["marker", "importance", "relevance (bits)", "interchangeable with"]
    energy = "" if selection.energy is None else f"Energy {selection.energy:.6g}. "
    remarks = [energy + selection.proof, *selection.notes]
    if selection.n_constant:
        remarks.append(f"Features that never vary: {selection.n_constant:,}.")
    blocks: list[Block] = [Table(*without_empty_columns(header, rows, "<>><"), _IMPORTANCE)]
    blocks += [Paragraph(remark, "aside") for remark in remarks]
    data = {
        "features": selection.names,
        "references": _references(training),
        "energy": selection.energy,
        "status": selection.status,
        "bound": selection.bound,
        "proof": selection.proof,
        "sparsified_energy": selection.sparsified_energy,
        "panel": [asdict(feature) for feature in selection.features],
        "n_samples": len(training.target),
        "n_candidates": len(selection.candidates),
        "n_features": selection.n_features,
        "n_constant": selection.n_constant,
        "classes": training.target.counts,
        "continuous_target": isinstance(training.target, Continuous),
        "interactions": selection.interactions,
        "notes": list(selection.notes),
        "details": selection.details,
    }
    return Section("How the markers were chosen", blocks, data)


def _by_importance(
    training: Training, effects: list[MarkerEffect]
) -> list[tuple[ChosenFeature, MarkerEffect]]:
    pairs = zip(training.selection.features, effects, strict=True)
    return sorted(pairs, key=lambda pair: -(pair[0].importance or 0))


def _references(training: Training) -> list[str]:
    normaliser = training.selector.normaliser_
    return normaliser.state(training.selection.names).references if normaliser else []


def _caption(training: Training, effects: list[MarkerEffect]) -> str:
    dataset = training.dataset
    adjusted_for = [] if dataset.covariates is None else list(dataset.covariates.columns)
    if dataset.cohorts is not None:
        adjusted_for.append("cohort")
    words = f"Each marker adjusted for {joined(adjusted_for)}" if adjusted_for else "Each marker alone"
    if were_given(training):
        words += "."
    else:
        words += ", in the samples that chose it, so effects are overstated and intervals test nothing."
    if any(effect.fold_change is not None for effect in effects):
        words += " A fold change is a ratio of geometric means; those markers' SDs are in log2 units."
    if any(effect.difference is not None for effect in effects):
        words += " A difference is between means. If the file holds log2 values, it is the log2 fold change."
    return f"{words} {statistics_of(training).remark}".strip()


def rounded(number: float) -> str:
    """To three digits, with no exponent in the usual range."""
    if 100 <= abs(number) < 1e6:
        return f"{float(f'{number:.3g}'):,.0f}"
    return f"{number:z#.3g}".rstrip(".")
