"""`kofn select`."""

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Scheduler
from kofn.cli.output import AsJson, audited, note_target, show
from kofn.cli.search_options import PanelOptions, RunOptions


def select(
    source: DataOptions,
    panel: PanelOptions,
    run: RunOptions,
    fit: FitOptions,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Choose a panel of k features from a table."""
    import kofn
    from kofn.evaluation.doubt import doubt_about
    from kofn.panel.cohorts import describe_scale
    from kofn.report.added_value import added_value_json
    from kofn.report.formula import formula_text
    from kofn.report.model import has_model_tables, model_json, model_tables
    from kofn.report.selection import selection_json, selection_text
    from kofn.report.text import captioned, wrapped
    from kofn.targets.reading import as_target

    fit.check(source.files)
    selector, fitted, evaluation = panel.selector(run), None, None
    with kofn.use_threads(run.jobs), kofn.use_scheduler(scheduler):
        dataset = audited(source.load(panel.bins), selector)
        target = as_target(dataset.y, len(dataset.y), selector.target_type)
        if any(level is not None for level in fit.aim.values()):  # A cut-off takes held-out predictions.
            evaluation = kofn.evaluate(
                dataset, selector=selector, baselines="random", sweep=[], **fit.model, **fit.aim
            )
            fitted = evaluation.panel
        elif fit.save or fit.report or fit.formula or has_model_tables(target):
            fitted = kofn.fit_panel(dataset, selector=selector, **fit.model)
        if fitted and fitted.training:
            dataset, selector = fitted.training.dataset, fitted.training.selector
        else:
            selector.fit(dataset)
        verdict = evaluation.verdict if evaluation else doubt_about(dataset, selector)
    if fitted:
        fit.write(fitted, evaluation, verdict)
    selection = selector.selection_
    note_target(selection.target)
    if evaluation:
        from kofn.report.evaluation import evaluation_json, evaluation_text

        show(evaluation_text(evaluation), evaluation_json(evaluation), as_json)
        return
    blocks = [wrapped(verdict.words) if verdict else "", selection_text(selection)]
    blocks += [*map(captioned, model_tables(fitted)), formula_text(fitted)] if fitted else []
    blocks.append(wrapped(describe_scale(fitted.stored)) if fitted else "")
    sizes = {} if dataset.cohorts is None else dataset.cohorts.value_counts(sort=False).to_dict()
    normaliser = selector.normaliser_
    data = selection_json(selection) | {
        "n_samples": len(dataset.y),
        "cohorts": {name: {"n_samples": size} for name, size in sizes.items()} or None,
        "references": normaliser.state(selection.names).references if normaliser else [],
        **(model_json(fitted) if fitted else {}),
        "verdict": verdict and verdict.record(),
        **added_value_json(
            [] if dataset.covariates is None else dataset.covariates, verdict.added_value if verdict else {}
        ),
        "findings": [finding.record() for finding in selector.findings_],
    }
    show("\n\n".join(filter(None, blocks)), data, as_json)
