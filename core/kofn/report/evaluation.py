"""The sections on an evaluation: its tests, the sweep over k, and the panel's stability."""

from dataclasses import asdict, replace
from functools import partial

from kofn.evaluation.baselines import KOFN
from kofn.evaluation.pooling import PooledValidation
from kofn.evaluation.results import Evaluation
from kofn.report.evaluation_pictures import draw_stability, draw_sweep
from kofn.report.panel_pictures import MOST_FEATURES_DRAWN
from kofn.report.text import without_empty_columns
from kofn.report.validation import pooled_sections, subsets_data, under, validation_sections
from kofn.runtime.sections import Figure, Paragraph, Section, Table
from kofn.runtime.wording import counted, listed
from kofn.targets.scorer import METRICS

_MOST_OTHERS_DRAWN = 10


def evaluation_sections(evaluation: Evaluation) -> list[Section]:
    data = {
        "scored_on": "external" if evaluation.external else "cross_validation",
        "n_groups": evaluation.n_groups,
        "folds": int(evaluation.folds.max()) + 1,
        "repeats": len(evaluation.folds),
        "external": None,
        **subsets_data(evaluation.cross_validation),
    }
    sections = [Section("", data=data)]
    if isinstance(evaluation.external, PooledValidation):
        sections += pooled_sections(evaluation.external)
    elif evaluation.external:
        size = counted(len(evaluation.external.truth), "sample")
        words = f"The saved panel, fitted on the first cohort alone, scored {size}."
        sections += under(
            "external", validation_sections(evaluation.external, "In the external cohort", words)
        )
    words = (
        f"The scores are from {describe_folds(evaluation)}. Each fold chose and fitted its own panel, so "
        "they estimate how the panel above does on new samples of this kind."
    )
    own = validation_sections(evaluation.cross_validation, "In cross-validation", words)
    if evaluation.external:
        own = [replace(section, is_brief=False) for section in own]
    sections += under("cross_validation", own)
    return [*sections, _null_section(evaluation), _sweep_section(evaluation), _stability_section(evaluation)]


def describe_folds(evaluation: Evaluation) -> str:
    count = int(evaluation.folds.max()) + 1
    tested = counted(len(evaluation.cross_validation.truth), "sample")
    if evaluation.cohorts:
        return f"leaving out one cohort at a time, with {tested} tested in {counted(count, 'cohort')}"
    words = f"{count}-fold cross-validation on {tested}"
    if len(evaluation.folds) > 1:
        words += f", repeated {len(evaluation.folds)} times"
    if evaluation.n_groups:
        words += f", with each of {evaluation.n_groups:,} groups kept whole"
    return words


def _null_section(evaluation: Evaluation) -> Section:
    null = evaluation.null
    if null is None:
        return Section("", data={"permutation_null": None})
    words = (
        f"With the labels shuffled {counted(len(null.scores), 'time')}, cross-validation scored "
        f"{sum(null.scores) / len(null.scores):.3f} on average and {max(null.scores):.3f} at best: "
        f"p = {null.p_value:.3g}, where {1 / (1 + len(null.scores)):.3g} is the smallest possible."
    )
    return Section("", [Paragraph(words)], {"permutation_null": asdict(null)}, is_brief=True)


def _sweep_section(evaluation: Evaluation) -> Section:
    sweep = evaluation.sweep
    curve = sweep.curves[KOFN]
    data = {"sweep": asdict(sweep)}
    if len(curve) == 1:
        return Section("", data=data)
    metric = METRICS[next(iter(evaluation.validation.scores.metrics))]
    words = (
        f"The best {metric} is at k = {sweep.best_k}, and the smallest k within one standard error of it is "
        f"{sweep.smallest_k}. A k that is picked from this table will score a little lower on new samples."
    )
    if sweep.smallest_k == max(curve):
        words += " No larger panel was tried."
    rows = [[str(k), score.written(), f"{score.standard_error:.3f}"] for k, score in curve.items()]
    table = Table(["k", metric, "standard error"], rows, ">>>", words, list(curve).index(sweep.smallest_k))
    caption = "With kofn's 95% interval. The ring marks the smallest k within one standard error of the best."
    picture = Figure("Score against k", caption, partial(draw_sweep, evaluation, metric), (6, 4))
    return Section("How many features are needed", [picture, table], data)


def _stability_section(evaluation: Evaluation) -> Section:
    stability, panel = evaluation.stability, evaluation.panel.features
    n_folds = len(stability.panels)
    distinct = {name for chosen in stability.panels for name in chosen}
    words = f"The {n_folds} folds chose {counted(len(distinct), 'different feature')}."
    if stability.index is not None:
        words += f" The stability index is {stability.index:z.2f}, where 1 is full agreement and 0 is chance."
    words += " A stand-in is a near copy of a feature, or a correlated one that a fold chose in its place."
    rows = []
    for name, stand_ins in stability.stand_ins.items():
        others = listed([f"{other.name} ({other.correlation:.2f})" for other in stand_ins], 3)
        rows.append([name, f"{stability.frequency[name] * n_folds:.0f} of {n_folds}", others])
    header = ["feature", "chosen in folds", "stand-ins (rank correlation)"]
    table = Table(*without_empty_columns(header, rows, "<><"), words)
    own = [name for name in stability.frequency if name in panel[:MOST_FEATURES_DRAWN]]
    rest = [name for name in stability.frequency if name not in panel][:_MOST_OTHERS_DRAWN]
    picture = Figure(
        "How often each feature is chosen",
        f"Up to {MOST_FEATURES_DRAWN} of the panel's features, and up to ten others that folds chose most.",
        partial(draw_stability, stability.frequency, own, rest),
        (7, 0.9 + 0.21 * (len(own) + len(rest))),
    )
    return Section("Stability", [picture, table], {"stability": asdict(stability)})
