"""The last lines that `select` and `evaluate` print."""

from typing import TYPE_CHECKING

from kofn.cli.fit_options import FitOptions
from kofn.runtime.sections import Code, Section

if TYPE_CHECKING:
    from kofn.report.study import Study


def next_steps(study: "Study", fit: FitOptions, is_verbose: bool) -> Section:
    """What is worth doing after this result, as a command or an option with its purpose."""
    if not study.training.selection.names:
        return Section("")
    evaluation, verdict = study.evaluation, study.verdict
    is_sound = verdict is None or verdict.outcome in ("predicts", "random")
    steps = {}
    if not is_sound:
        steps["more samples"] = "are needed before any of these markers is followed up"
    elif evaluation is None:
        steps["kofn evaluate"] = "with the same arguments, tests the panel on held-out samples"
    elif evaluation.external is None:
        steps["--external FILE"] = "tests the panel in another cohort"
    if is_sound and evaluation and evaluation.sweep.smallest_k < len(evaluation.panel.features):
        steps[f"-k {evaluation.sweep.smallest_k}"] = (
            "did about as well in cross-validation, with fewer markers"
        )
    if is_sound and fit.save:
        steps["kofn predict"] = f"scores new samples with {fit.save}"
    elif is_sound:
        steps["--save FILE"] = "keeps the panel, for kofn predict"
    if not fit.writes_page:
        steps["--report FILE"] = "writes a page with the tables, figures and methods for a paper"
    elif not fit.export:
        steps["--export FOLDER"] = "writes each figure as SVG and PDF, and each table as CSV"
    if not is_verbose:
        steps["--verbose"] = "shows near copies of the markers, the solver's proof and the longer tables"
    width = max(map(len, steps), default=0)
    lines = [f"{step:<{width}}  {purpose}" for step, purpose in steps.items()]
    return Section("Next", [Code(lines)], is_brief=True)
