"""`kofn select`."""

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Scheduler
from kofn.cli.output import AsJson, audited, note_target, show_sections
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
    from kofn.evaluation.null_check import check_against_null
    from kofn.report.study import Study

    fit.check(source.files)
    selector = panel.selector(run)
    model = kofn.PanelModel(selector=selector, **fit.model)
    with kofn.use_threads(run.jobs), kofn.use_scheduler(scheduler):
        dataset = audited(source.load(panel.bins), selector)
        if model.operating_point:  # A cut-off is shown with the held-out rates that it gives.
            study = Study.of(
                kofn.evaluate(dataset, selector=selector, baselines="random", sweep=[], **fit.model)
            )
        else:
            training = model.select(dataset)
            verdict = check_against_null(model, training)
            study = Study(training, verdict)
            if fit.outputs or training.target.is_censored:  # Hazard ratios come with the model.
                if not hasattr(model, "panel_"):
                    model.fit_predictor(training)
                study = Study(training, verdict, model.panel_)
    sections = study.sections()
    if study.panel:
        fit.write(study.panel, sections, study.title)
    note_target(study.training.target)
    show_sections(sections, as_json)
