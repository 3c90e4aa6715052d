"""`kofn select`."""

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Scheduler
from kofn.cli.next_steps import next_steps
from kofn.cli.output import AsJson, Verbose, audited, note_target, show_sections
from kofn.cli.search_options import PanelOptions, RunOptions


def select(
    source: DataOptions,
    panel: PanelOptions,
    run: RunOptions,
    fit: FitOptions,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Choose a panel of k features from a table."""
    import kofn
    from kofn.evaluation.null_check import check_against_null
    from kofn.panel.procedure import Procedure
    from kofn.report.study import Study

    fit.check([*source.files, *panel.files])
    selector = panel.selector(run)
    model = Procedure(selector=selector, **fit.model)
    with kofn.use_threads(run.jobs), kofn.use_scheduler(scheduler):
        dataset = audited(source.load(panel.bins), selector)
        if model.operating_point:  # A cut-off is shown with the held-out rates that it gives.
            study = Study.of(
                kofn.evaluate(dataset, selector=selector, baselines="random", sweep=[], **fit.model)
            )
        else:
            training = model.select(dataset)
            verdict = check_against_null(model, training)
            study = Study(training, verdict, positive=fit.positive)
            shows_model = training.target.is_censored and (verbose or as_json)  # It holds the hazard ratios.
            if fit.outputs or fit.export or shows_model:
                if not hasattr(model, "panel_"):
                    model.fit_predictor(training)
                study = Study(training, verdict, model.panel_, positive=fit.positive)
    sections = study.sections(for_page=fit.writes_page)
    if study.panel:
        fit.write(study.panel, sections, study.title)
    note_target(study.training.target)
    show_sections([*sections, next_steps(study, fit, verbose)], as_json, verbose)
