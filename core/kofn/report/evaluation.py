"""An evaluation as text and as JSON. The page shows the same tables and sentences."""

from dataclasses import asdict
from typing import Any

from kofn.evaluation.baselines import KOFN
from kofn.evaluation.diagnostics import Diagnostics
from kofn.evaluation.results import Evaluation, Validation
from kofn.evaluation.scores import METRICS, Scores
from kofn.evaluation.stability import StandIn
from kofn.panel.cohorts import describe_scale
from kofn.panel.predictors import PREDICTORS
from kofn.report.added_value import added_value_json, added_value_tables
from kofn.report.formula import formula_text
from kofn.report.model import model_json, model_tables
from kofn.report.selection import selection_json, selection_text
from kofn.report.subsets import cohort_tables, site_tables, subsets_json
from kofn.report.survival import risk_group_tables
from kofn.report.text import TextTable, captioned, joined, listed, table, with_interval, wrapped
from kofn.runtime.wording import counted

METHODS = {
    "all-features": "all features",
    "random": "random panels",
    "mutual-information": "mutual information",
    "extra-trees": "extra trees",
    "mifs-nd": "MIFS-ND",
    "mrmr": "greedy mRMR",
    "jmi": "greedy JMI",
    "lasso": "Lasso",
    "univariate-cox": "univariate Cox",
    "lasso-cox": "lasso Cox",
    KOFN: "kofn",
}


def method_title(name: str) -> str:
    return METHODS.get(name, name)


def headline_name(evaluation: Evaluation) -> str:
    return METRICS[next(iter(evaluation.validation.scores.metrics))]


def classifier_table(validation: Validation) -> TextTable:
    titles = PREDICTORS[type(validation.target)].titles
    rows = [
        [titles[kind], *map(with_interval, scores.metrics.values())]
        for kind, scores in validation.classifiers.items()
    ]
    return (
        ["model", *(METRICS[name] for name in validation.scores.metrics)],
        rows,
        "<" + ">" * len(rows[0][1:]),
    )


def recall_table(validation: Validation) -> TextTable:
    sizes = validation.truth.map(str).value_counts()
    rows = [
        [name, f"{sizes[name]:,}", with_interval(found)] for name, found in validation.scores.recall.items()
    ]
    return ["class", "samples", "recall"], rows, "<>>"


def ranked_baselines(validation: Validation) -> dict[str, Scores]:
    return dict(sorted(validation.baselines.items(), key=lambda pair: -pair[1].headline.value))


def baseline_table(validation: Validation) -> TextTable:
    header, metrics = ["features from"], validation.scores.compared
    for metric in metrics:
        header += [METRICS[metric], "kofn's lead"]
    rows = []
    for name, scores in {KOFN: validation.scores, **ranked_baselines(validation)}.items():
        rows.append([method_title(name)])
        for metric in metrics:
            lead = with_interval(scores.lead[metric], "+") if scores.lead else ""
            rows[-1] += [f"{scores.metrics[metric].value:z.3f}", lead]
    return header, rows, "<" + ">" * len(header[1:])


def diagnostics_table(found: Diagnostics) -> TextTable:
    rates = {
        "sensitivity": found.sensitivity,
        "specificity": found.specificity,
        "PPV": found.ppv,
        "NPV": found.npv,
    }
    return ["", "estimate"], [[name, with_interval(rate)] for name, rate in rates.items()], "<>"


def describe_diagnostics(found: Diagnostics) -> str:
    call = "that is its class" if found.cut_off is None else f"its probability is {found.cut_off:.3g} or more"
    return (
        f"As a test for {found.positive}, a sample is positive if {call}. Probabilities, PPV and NPV hold "
        f"at a prevalence of {found.prevalence:.1%}."
    )


def sweep_table(evaluation: Evaluation) -> TextTable:
    rows = [
        [str(k), with_interval(score), f"{score.standard_error:.3f}"]
        for k, score in evaluation.sweep.curves[KOFN].items()
    ]
    return ["k", headline_name(evaluation), "standard error"], rows, ">>>"


def stability_table(evaluation: Evaluation) -> TextTable:
    stability, folds = evaluation.stability, len(evaluation.stability.panels)
    rows = [
        [name, f"{stability.frequency[name] * folds:.0f} of {folds}", describe_stand_ins(stand_ins)]
        for name, stand_ins in stability.stand_ins.items()
    ]
    return ["feature", "chosen in folds", "stand-ins (rank correlation)"], rows, "<><"


def describe_stand_ins(stand_ins: list[StandIn]) -> str:
    return listed([f"{other.name} ({other.correlation:.2f})" for other in stand_ins], 3)


def describe_folds(evaluation: Evaluation) -> str:
    repeats, count = len(evaluation.folds), int(evaluation.folds.max()) + 1
    words = f"{count}-fold cross-validation on {counted(len(evaluation.cross_validation.truth), 'sample')}"
    if evaluation.cohorts:
        tested = counted(len(evaluation.cross_validation.truth), "sample")
        return f"leaving out one cohort at a time, with {tested} tested in {counted(count, 'cohort')}"
    if repeats > 1:
        words += f", repeated {repeats} times"
    if evaluation.n_groups:
        words += f", with each of {evaluation.n_groups:,} groups kept whole"
    return words


def describe_baselines(validation: Validation) -> str:
    """Which differences are beyond chance. It never claims a lead that the interval does not bear out."""
    if not validation.baselines:
        return ""
    sentences = []
    for metric in validation.scores.compared:
        leads = {
            method_title(name): scores.lead[metric] for name, scores in ranked_baselines(validation).items()
        }
        verdicts = {
            "is ahead of": [name for name, lead in leads.items() if lead.low > 0],
            "is behind": [name for name, lead in leads.items() if lead.high < 0],
        }
        said = [f"{verdict} {joined(names)}" for verdict, names in verdicts.items() if names]
        if not said:
            said = ["cannot be told apart from any of them"]
        elif sum(map(len, verdicts.values())) < len(leads):
            said.append("cannot be told apart from the others")
        sentences.append(f"On {METRICS[metric]}, kofn's panel {'; it '.join(said)}.")
    return " ".join(sentences)


def describe_sweep(evaluation: Evaluation) -> str:
    sweep = evaluation.sweep
    words = (
        f"The best {headline_name(evaluation)} is at k = {sweep.best_k}, and the smallest k within one "
        f"standard error of it is {sweep.smallest_k}."
    )
    return f"{words} No larger panel was tried." if sweep.smallest_k == max(sweep.curves[KOFN]) else words


def describe_stability(evaluation: Evaluation) -> str:
    stability = evaluation.stability
    distinct = len({name for panel in stability.panels for name in panel})
    words = f"The {len(stability.panels)} folds chose {counted(distinct, 'different feature')}."
    if stability.index is None:
        return words
    return (
        f"{words} The stability index is {stability.index:z.2f}, where 1 is full agreement and 0 is chance."
    )


def describe_null(evaluation: Evaluation) -> str:
    if not (null := evaluation.null):
        return ""
    return (
        f"With the labels shuffled {counted(len(null.scores), 'time')}, cross-validation scored "
        f"{sum(null.scores) / len(null.scores):.3f} on average and {max(null.scores):.3f} at best: "
        f"p = {null.p_value:.3g}, where {1 / (1 + len(null.scores)):.3g} is the least possible."
    )


def evaluation_text(evaluation: Evaluation) -> str:
    blocks = [
        wrapped(evaluation.verdict.words),
        f"The panel, chosen on all {counted(evaluation.panel.stored.input.n_samples, 'sample')}:",
        selection_text(evaluation.selection),
        *map(captioned, model_tables(evaluation.panel)),
        formula_text(evaluation.panel),
        wrapped(describe_scale(evaluation.panel.stored)),
        table(*stability_table(evaluation)),
        wrapped(describe_stability(evaluation)),
    ]
    if len(evaluation.sweep.curves[KOFN]) > 1:
        blocks += [table(*sweep_table(evaluation)), wrapped(describe_sweep(evaluation))]
    folds = describe_folds(evaluation)
    title = f"{folds[0].upper()}{folds[1:]}. Each fold chose its own panel."
    blocks += [*_validation_text(title, evaluation.cross_validation), wrapped(describe_null(evaluation))]
    if external := evaluation.external:
        blocks += _validation_text(
            f"The external cohort of {counted(len(external.truth), 'sample')}.", external
        )
    return "\n\n".join(filter(None, blocks))


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    validation, sweep = evaluation.validation, evaluation.sweep
    return {
        **{name: estimate.value for name, estimate in validation.scores.metrics.items()},
        **_diagnostics_json(validation.diagnostics, values_only=True),
        **added_value_json(validation.covariates, validation.added_value),
        **subsets_json(evaluation.cross_validation),
        "verdict": evaluation.verdict.record(),
        "findings": [finding.record() for finding in evaluation.findings],
        "scored_on": "external" if evaluation.external else "cross_validation",
        **selection_json(evaluation.selection),
        **model_json(evaluation.panel),
        "references": evaluation.panel.references,
        "n_samples": evaluation.panel.stored.input.n_samples,
        "n_groups": evaluation.n_groups,
        "folds": int(evaluation.folds.max()) + 1,
        "repeats": len(evaluation.folds),
        "classifier": evaluation.panel.stored.classifier.kind,
        "cross_validation": _validation_json(evaluation.cross_validation),
        "external": evaluation.external and _validation_json(evaluation.external),
        "sweep": asdict(sweep),
        "stability": asdict(evaluation.stability),
        "permutation_null": evaluation.null and asdict(evaluation.null),
    }


def _validation_text(title: str, validation: Validation) -> list[str]:
    blocks = [wrapped(f"{title} Intervals are 95%."), table(*classifier_table(validation))]
    blocks += map(
        captioned, [*added_value_tables(validation), *cohort_tables(validation), *site_tables(validation)]
    )
    if validation.scores.recall:
        blocks.append(table(*recall_table(validation)))
    blocks += map(captioned, risk_group_tables(validation))
    if found := validation.diagnostics:
        blocks += [wrapped(describe_diagnostics(found)), table(*diagnostics_table(found))]
    if validation.baselines:
        blocks += [table(*baseline_table(validation)), wrapped(describe_baselines(validation))]
    return [*blocks, "\n".join(map(wrapped, validation.notes))]


def _validation_json(validation: Validation) -> dict[str, Any]:
    return {
        "n_samples": len(validation.truth),
        "classes": list(map(str, validation.predictions[0].probabilities.columns)),
        **_scores_json(validation.scores),
        **_diagnostics_json(validation.diagnostics),
        **added_value_json(validation.covariates, validation.added_value),
        **subsets_json(validation),
        "classifiers": {kind: _scores_json(scores) for kind, scores in validation.classifiers.items()},
        "baselines": {name: _scores_json(scores) for name, scores in validation.baselines.items()},
        "notes": validation.notes,
    }


def _scores_json(scores: Scores) -> dict[str, Any]:
    fields = asdict(scores)
    return fields.pop("metrics") | {name: value for name, value in fields.items() if value}


def _diagnostics_json(found: Diagnostics | None, values_only: bool = False) -> dict[str, Any]:
    if found is None:
        return {}
    fields = asdict(found)
    roc = dict(zip(("false_positive_rate", "true_positive_rate"), fields.pop("roc").tolist(), strict=True))
    if values_only:
        return {name: value["value"] if isinstance(value, dict) else value for name, value in fields.items()}
    return fields | {"roc": roc}
