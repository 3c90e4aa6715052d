"""`kofn refit`."""

from kofn.cli.fit_options import FitOptions
from kofn.cli.output import AsJson, Verbose, note, show_sections
from kofn.cli.saved_panel import LabelledOptions, PanelFile
from kofn.errors import InputError


def refit(
    panel_file: PanelFile,
    reading: LabelledOptions,
    fit: FitOptions,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Fit a saved panel again on a laboratory's own samples. Only its coefficients and cut-off change."""
    import kofn
    from kofn.report.study import Study

    if not fit.save:
        raise InputError("Name the new panel's file with --save.")
    fit.check([panel_file, *reading.files(), *(reading.labels or ())])
    panel = kofn.load_panel(panel_file)
    refitted = kofn.refit(panel, reading.labelled(panel), **fit.model)
    assert refitted.training is not None
    study = Study(refitted.training, None, refitted, positive=refitted.predictor.positive)
    sections = study.sections(for_page=fit.writes_page)
    fit.write(refitted, sections, study.title)
    for line in refitted.predictor.describe():
        note(line)
    show_sections(sections, as_json, verbose)
