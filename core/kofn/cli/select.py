"""`kofn select`."""

from kofn.cli.data_options import DataOptions
from kofn.cli.fit_options import FitOptions, Scheduler
from kofn.cli.output import AsJson, note, show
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
    from kofn.report.selection import describe_target, selection_json, selection_text
    from kofn.runtime.cluster import use_scheduler
    from kofn.runtime.threads import use_threads
    from kofn.selection.inputs import prepare

    fit.check(source.files)
    settings, kind = panel.settings(run), None
    with use_threads(run.jobs), use_scheduler(scheduler):
        dataset = source.load(panel.bins)
        if fit.save or fit.report:
            from kofn.panel.classifier import checked_kind

            kind = checked_kind(fit.classifier, len(dataset.X))
        prepared = prepare(dataset, settings)
        if (target := prepared.search.table.target) and target.continuous:
            note(describe_target(target))
        selection = prepared.select(settings.k)
    show(selection_text(selection), selection_json(selection) | {"n_samples": len(dataset.y)}, as_json)
    if kind:
        from kofn.panel.fitting import panel_from

        fit.write(panel_from(dataset, settings, prepared, selection, kind, source.files))
