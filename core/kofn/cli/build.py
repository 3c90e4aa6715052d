"""`kofn build`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kofn.cli.data_options import DataOptions
from kofn.cli.output import AsJson, audited, note, note_target, show
from kofn.cli.search_options import PanelOptions, RunOptions
from kofn.runtime.files import check_output


def build(
    source: DataOptions,
    output: Annotated[Path, Option("--output", "--out", help="The problem file to write.")],
    panel: PanelOptions,
    run: RunOptions,
    as_json: AsJson = False,
) -> None:
    """Write the problem that `select` would solve to a file."""
    from kofn.model.problem_file import save_problem
    from kofn.report.problems import problem_json, problem_text
    from kofn.runtime.threads import use_threads

    check_output(output, [*source.files, *panel.files])
    selector = panel.selector(run)
    with use_threads(run.jobs):
        search = selector.search(audited(source.load(panel.bins), selector))
        note_target(search.target)
        problem = search.problem()
    save_problem(problem, output)
    if selector.include:
        note(f"Included, so fixed and not among the variables: {', '.join(selector.include)}.")
    show(f"Wrote {output}: {problem_text(problem)}.", problem_json(problem) | {"file": str(output)}, as_json)
