"""`kofn bench`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kofn.cli.output import AsJson, note, show_sections
from kofn.errors import InputError
from kofn.runtime.sections import Section


def bench(
    spec: Annotated[Path, Argument(help="A TOML file that lists the instances and the solvers.")],
    output: Annotated[
        Path | None, Option("--output", "--out", help="The results, a row a run.", show_default="SPEC.jsonl")
    ] = None,
    report: Annotated[Path | None, Option(help="The HTML report.", show_default="OUTPUT.html")] = None,
    jobs: Annotated[int, Option(help="Runs in parallel. More than one makes the times less exact.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    retry: Annotated[bool, Option("--retry", help="Repeat the runs that ended without an answer.")] = False,
    clock: Annotated[Literal["wall", "cpu"], Option(help="Which times to report.")] = "wall",
    as_json: AsJson = False,
) -> None:
    """Compare solvers on many problems. The same command resumes after any interruption."""
    import kofn
    from kofn.bench.harness import files_read, table_path
    from kofn.bench.rows import earlier_path
    from kofn.runtime.files import check_output

    inputs, table = files_read(spec), table_path(spec, output)
    page = report or table.with_suffix(".html")
    if page.resolve() in (table.resolve(), earlier_path(table).resolve()):
        raise InputError(f"The table and the report would both be {page}. Give each its own file.")
    check_output(page, inputs)
    with kofn.use_scheduler(scheduler):
        rows = kofn.bench.run_bench(spec, table, jobs=jobs, retry=retry)

    from kofn.report.bench_page import bench_sections
    from kofn.report.html import repeat_command, write_sections

    files = Section("", data={"table": str(table), "report": str(page)})
    sections = [files, *bench_sections(kofn.bench.summarise(rows, clock))]
    write_sections(sections, f"Benchmark: {spec.name}", page, repeat_command())
    show_sections(sections, as_json)
    note(f"Wrote {table} and {page}.")
