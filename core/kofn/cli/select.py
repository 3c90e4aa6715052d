"""`kofn select`."""

from dataclasses import replace

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Scheduler
from kofn.cli.output import AsJson, note_target, show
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
    from kofn.panel.fitting import fit_panel
    from kofn.report.selection import selection_json, selection_text
    from kofn.runtime.cluster import use_scheduler
    from kofn.runtime.threads import use_threads

    fit.check(source.files)
    selector = panel.selector(run)
    with use_threads(run.jobs), use_scheduler(scheduler):
        dataset = replace(source.load(panel.bins), files=tuple(source.files))
        if fit.save or fit.report:
            fitted = fit_panel(dataset, selector=selector, classifier=fit.classifier)
            fit.write(fitted)
            assert fitted.training is not None
            selection = fitted.training.selection
        else:
            selection = selector.fit(dataset).selection_
    note_target(selection.target)
    show(selection_text(selection), selection_json(selection) | {"n_samples": len(dataset.y)}, as_json)
