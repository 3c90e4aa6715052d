"""The sections on a panel's held-out scores: overall, by cohort and site, and beside the baselines."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from kofn.evaluation.baselines import KOFN
from kofn.evaluation.pooling import PooledValidation
from kofn.evaluation.subsets import SubsetScores
from kofn.evaluation.validation import Validation
from kofn.evaluation.verdict import AddedValue, Verdict
from kofn.report.decisions import decision_section, stated_risks
from kofn.report.evaluation_pictures import draw_baselines, draw_forest, method_title
from kofn.report.participants import cohort_section, flow_section, losses_in
from kofn.report.text import as_data
from kofn.runtime.sections import Block, Figure, Headlines, Paragraph, Section, Table
from kofn.runtime.wording import counted, joined, listed
from kofn.targets.kinds import KINDS
from kofn.targets.scorer import METRICS, Estimate, Scores

# With fewer cohorts, a prediction interval spans nearly every possible score.
_FEWEST_TO_FORETELL = 5
# Predictions that separate the outcomes perfectly have no finite calibration slope.
_WIDEST_SLOPE = 100


def saved_panel_sections(validation: Validation, features: list[str] | None = None) -> list[Section]:
    """The report of `kofn validate`."""
    panel = f"The panel of {listed(features, 10)}" if features else "The panel"
    words = f"{panel} scored {counted(len(validation.truth), 'sample')}."
    return [
        verdict_section(validation.verdict),
        replace(headline_section(validation), on_screen=False),
        Section("", data={"features": features, "n_samples": len(validation.truth)}),
        *under("validation", validation_sections(validation, "In these samples", words)),
    ]


def verdict_section(verdict: Verdict) -> Section:
    words = Paragraph(verdict.words, "lead" if verdict.outcome == "predicts" else "warning")
    return Section("", [words], {"verdict": verdict.record()}, is_brief=True)


def headline_section(validation: Validation) -> Section:
    """The main figures: large on a page, and at the top level of JSON."""

    def entry(name: str, score: Estimate, remark: str = "") -> tuple[str, str, str]:
        return name, f"{score.value:z.3f}", f"95% CI {score.low:z.3f} to {score.high:z.3f}{remark}"

    entries = []
    for name in validation.scores.compared:
        remark = f"; chance {validation.chance[name]:.2f}"
        if name in validation.added_value:
            remark += f"; covariates alone {validation.added_value[name].alone.value:z.3f}"
        entries.append(entry(METRICS[name], validation.scores.metrics[name], remark))
    if test := validation.diagnostics:
        entries.append(entry("sensitivity", test.sensitivity, f"; for {test.positive}"))
        entries.append(entry("specificity", test.specificity))
    if test and stated_risks(validation):  # Else the design has fixed the prevalence.
        entries.append(entry("PPV", test.ppv, f"; at a prevalence of {test.prevalence:.1%}"))
        entries.append(entry("NPV", test.npv))
    data: dict[str, Any] = validation.figures | added_value_data(
        validation.covariates, validation.added_value
    )
    if validation.diagnostics:
        data |= {
            name: getattr(validation.diagnostics, name) for name in ("positive", "cut_off", "prevalence")
        }
    return Section("", [Headlines(entries)], data, is_brief=True)


def added_value_data(covariates: Any, added: dict[str, AddedValue]) -> dict[str, Any]:
    by_metric = {metric: asdict(each) for metric, each in added.items()}
    return {"covariates": list(covariates), "added_value": by_metric or None}


def subsets_data(validation: Validation) -> dict[str, Any]:
    def records(subsets: dict[str, SubsetScores]) -> dict[str, Any]:
        return {
            name: {
                "n_samples": scores.n_samples,
                **asdict(scores)["metrics"],
                "added_value": asdict(scores)["added"] or None,
            }
            for name, scores in subsets.items()
        }

    sites = {column: records(each) for column, each in validation.sites.items()}
    return {"cohorts": records(validation.cohorts) or None, "sites": sites}


def validation_sections(validation: Validation, title: str, introduction: str) -> list[Section]:
    """All that one test found."""
    sections = [
        _scores_section(validation, title, introduction),
        Section("", [Paragraph(" ".join(validation.notes), "aside")], is_brief=True),
    ]
    if validation.losses is not None:
        losses = losses_in(validation.account) + Counter(validation.losses)
        statistics = validation.statistics
        sections += [flow_section(losses, statistics), cohort_section(validation.samples, statistics)]
    return [
        *sections,
        _added_value_section(validation),
        *_subset_sections(validation),
        *KINDS[validation.target.kind].sections(validation),
        decision_section(validation),
        _baselines_section(validation),
        account_section("How these samples were read", validation.account),
    ]


def pooled_sections(pooled: PooledValidation) -> list[Section]:
    """The external cohorts side by side, and then each in full."""
    metric = _by_rank(pooled)
    spread = pooled.heterogeneity[metric]
    caption = (
        f"Pooled with random effects. Heterogeneity of {METRICS[metric]}: I² = {spread.i_squared:.0%}, "
        f"τ² = {spread.tau_squared:.3g}, Q = {spread.q:.3g} (p = {spread.p_value:.2g})."
    )
    if spread.new_cohort and len(pooled.each) >= _FEWEST_TO_FORETELL:
        low, high = spread.new_cohort
        caption += f" A further cohort should score from {low:z.2f} to {high:z.2f} (95% prediction interval)."
    else:
        caption += " So few cohorts say little about how a further one would do."
    blocks = _subset_blocks("external cohort", pooled.cohorts, "pooled", caption, pooled)
    cohorts_by_note = defaultdict(list)
    for name, test in pooled.each.items():
        for note in test.notes:
            cohorts_by_note[note].append(name)
    by_reach = sorted(cohorts_by_note.items(), key=lambda pair: len(pair[1]))
    notes = [f"{joined(names)}: {note}" for note, names in by_reach]
    blocks.append(Paragraph(" ".join(notes), "aside"))
    heterogeneity = {name: asdict(each) for name, each in pooled.heterogeneity.items()}
    data = _validation_data(pooled) | {"heterogeneity": heterogeneity}
    overview = Section("In the external cohorts", blocks, data, is_brief=True)
    sections = under("external", [overview, _added_value_section(pooled), _baselines_section(pooled)])
    records = {}
    for name, test in pooled.each.items():
        words = f"The saved panel scored {counted(len(test.truth), 'sample')}."
        own = validation_sections(test, f"In {name}", words)
        records[name] = as_data(own)
        sections += [replace(section, data={}, is_brief=False) for section in own]
    return [*sections, Section("", data={"externals": records})]


def under(key: str, sections: list[Section]) -> list[Section]:
    """With their JSON under `key`."""
    return [replace(section, data={key: section.data}) for section in sections]


def account_section(title: str, lines: tuple[str, ...]) -> Section:
    """The terminal has shown these lines already, before any result."""
    return Section(title, [Paragraph(line, "aside") for line in lines], is_minor=True, on_screen=False)


def _scores_section(validation: Validation, title: str, introduction: str) -> Section:
    names = validation.scores.metrics
    rows = [
        [validation.predictor.titles[kind], *(score.written() for score in scores.metrics.values())]
        for kind, scores in validation.classifiers.items()
    ]
    blocks: list[Block] = [
        Paragraph(f"{introduction} Intervals are 95%."),
        Table(["model", *(METRICS[name] for name in names)], rows, "<" + ">" * len(names)),
    ]
    if validation.calibration:
        rows = [
            [METRICS[name], "no estimate" if each.high - each.low > _WIDEST_SLOPE else each.written()]
            for name, each in validation.calibration.items()
        ]
        caption = ""
        if "calibration_slope" in validation.calibration:
            caption = (
                "A slope of 1 is right. Below 1, the predictions are too extreme; above 1, too cautious."
            )
        blocks.append(Table(["calibration", "estimate"], rows, "<>", caption))
    return Section(title, blocks, _validation_data(validation))


def _validation_data(validation: Validation) -> dict[str, Any]:
    return {
        "n_samples": len(validation.truth),
        "classes": list(map(str, validation.predictor.classes)),
        **_scores_data(validation.scores),
        **{name: asdict(estimate) for name, estimate in validation.calibration.items()},
        **subsets_data(validation),
        "classifiers": {kind: _scores_data(scores) for kind, scores in validation.classifiers.items()},
        "notes": validation.notes,
    }


def _scores_data(scores: Scores) -> dict[str, Any]:
    fields = asdict(scores)
    return fields.pop("metrics") | {name: value for name, value in fields.items() if value}


def _added_value_section(validation: Validation) -> Section:
    added = validation.added_value
    data = added_value_data(validation.covariates, added)
    if not added:
        return Section("", data=data)
    p_value = data["added_p_value"] = validation.added_p_value
    rows = [
        ["covariates alone", *(each.alone.written() for each in added.values())],
        ["with the panel", *(each.with_panel.written() for each in added.values())],
        ["added by the panel", *(each.difference.written("+") for each in added.values())],
    ]
    caption = (
        f"Every model here holds {joined(validation.covariates)}, including each baseline's. What the panel "
        "adds is a paired difference on the same held-out samples."
    )
    if p_value is not None:
        written = "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
        caption += f" For its association with the outcome, given the covariates, p {written}."
    table = Table(["model", *(METRICS[name] for name in added)], rows, "<" + ">" * len(added), caption)
    return Section("What the panel adds to the covariates", [table], data, is_minor=True)


def _subset_sections(validation: Validation) -> list[Section]:
    sections = []
    if validation.cohorts:
        caption = (
            "Each was scored by a panel that was chosen and fitted without it, and was brought to that "
            "panel's scale without its labels. The mean's interval is for these cohorts; a new one may "
            "differ from the mean as much as they do. Figures by class or risk group pool them all."
        )
        blocks = _subset_blocks("cohort left out", validation.cohorts, "mean", caption, validation)
        sections.append(Section("Cohort by cohort", blocks, is_minor=True))
    for column, sites in validation.sites.items():
        caption = (
            "The same held-out predictions, where there are enough to score: "
            f"{sum(site.n_samples for site in sites.values()):,} of {len(validation.truth):,} samples."
        )
        blocks = _subset_blocks(column, sites, "overall", caption, validation)
        sections.append(Section(f"By {column}", blocks, is_minor=True))
    return sections


def _by_rank(validation: Validation) -> str:
    """The metric that needs no cut-off, and so compares cohorts best."""
    return next(name for name in validation.scores.compared if name != "balanced_accuracy")


def _subset_blocks(
    heading: str, subsets: dict[str, SubsetScores], summary: str, caption: str, validation: Validation
) -> list[Block]:
    """A forest plot and a table, each ending in the validation's own score, which is called `summary`."""
    compared = validation.scores.compared
    metric = _by_rank(validation)
    added = {name: each.difference for name, each in validation.added_value.items()}
    whole = SubsetScores(len(validation.truth), validation.scores.metrics, added)
    with_summary = [*subsets.items(), (summary, whole)]
    header = [heading, "samples", *(METRICS[name] for name in compared)]
    rows = [
        [name, f"{scores.n_samples:,}", *(scores.metrics[each].written() for each in compared)]
        for name, scores in with_summary
    ]
    if added:
        header.append(f"{METRICS[metric]} added")
        for row, (_, scores) in zip(rows, with_summary, strict=True):
            row.append(scores.added[metric].written("+"))
    forest = Figure(
        "Forest plot",
        "With 95% intervals. A square grows with the samples, and the dashed line is chance.",
        partial(draw_forest, with_summary, metric, validation.chance[metric]),
        (7.5, 1.1 + 0.3 * len(with_summary)),
    )
    return [forest, Table(header, rows, "<" + ">" * len(header[1:]), caption)]


def _baselines_section(validation: Validation) -> Section:
    data = {"baselines": {name: _scores_data(scores) for name, scores in validation.baselines.items()}}
    if not validation.baselines:
        return Section("", data=data)
    ranked = dict(sorted(validation.baselines.items(), key=lambda pair: -pair[1].headline.value))
    methods = {KOFN: validation.scores, **ranked}
    compared = validation.scores.compared
    header = ["features from"]
    rows = [[method_title(name)] for name in methods]
    for metric in compared:
        header += [METRICS[metric], "kofn's lead"]
        for row, scores in zip(rows, methods.values(), strict=True):
            row.append(f"{scores.metrics[metric].value:z.3f}")
            row.append(scores.lead[metric].written("+") if scores.lead else "")
    caption = " ".join(_comparison(ranked, metric) for metric in compared)
    caption += " A lead is a paired difference on the same samples."
    picture = Figure(
        "Scores beside the baselines",
        "With 95% intervals, for the same k, samples and model.",
        partial(draw_baselines, methods),
        (5, 0.9 + 0.3 * len(methods)),
    )
    table = Table(header, rows, "<" + ">" * len(header[1:]), caption, marked=0)
    return Section("Against other selectors", [picture, table], data, is_minor=True)


def _comparison(baselines: dict[str, Scores], metric: str) -> str:
    """Which differences are beyond chance. It never claims a lead that the interval does not bear out."""
    leads = {method_title(name): scores.lead[metric] for name, scores in baselines.items()}
    behind_kofn = [name for name, lead in leads.items() if lead.low > 0]
    ahead_of_kofn = [name for name, lead in leads.items() if lead.high < 0]
    said = []
    if behind_kofn:
        said.append(f"is ahead of {joined(behind_kofn)}")
    if ahead_of_kofn:
        said.append(f"is behind {joined(ahead_of_kofn)}")
    if len(behind_kofn) + len(ahead_of_kofn) < len(leads):
        said.append(f"cannot be told apart from {'the others' if said else 'any of them'}")
    return f"On {METRICS[metric]}, kofn's panel {'; it '.join(said)}."
