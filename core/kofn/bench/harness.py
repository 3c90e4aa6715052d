"""Runs what a spec still lacks, and stores each row as it finishes."""

import logging
import os
import secrets
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path

import pandas as pd

from kofn.bench.instances import Instance, input_files
from kofn.bench.plan import Run, plan
from kofn.bench.rows import Row, as_frame, earlier_path, open_table
from kofn.bench.spec import load_spec
from kofn.bench.station import close_stations, execute
from kofn.errors import InputError
from kofn.runtime.checks import whole_number
from kofn.runtime.cluster import finished_tasks, on_cluster
from kofn.runtime.files import check_output
from kofn.runtime.progress import track


def table_path(spec: Path, output: str | os.PathLike[str] | None) -> Path:
    return spec.with_suffix(".jsonl") if output is None else Path(output)


def files_read(spec: Path) -> list[Path]:
    return [spec, *(file for part in load_spec(spec).instances for file in input_files(part, spec.parent))]


def run_bench(
    spec: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    jobs: int = 1,
    retry: bool = False,
) -> pd.DataFrame:
    """Run a spec, here or inside `kofn.use_scheduler`, and return one row for each of its runs.

    Args:
        spec: The TOML file.
        output: The table, by default the spec's name with .jsonl. The rows that it has are not run again.
        jobs: Runs at a time on this machine. Runs that share cores or caches slow each other.
        retry: Repeat the runs that ended without an answer.

    Returns:
        The rows, as `read_rows` gives them.

    Raises:
        InputError: If the spec or one of its files is faulty, or another command is writing the table.
        LimitError: If the spec has too many runs.

    Example:
        >>> _ = Path("pair.qs").write_text("2 2\\n1 1 -3\\n1 2 1\\n")
        >>> _ = Path("pair.toml").write_text('solvers = "tabu"\\ninstances = [{files = "pair.qs"}]')
        >>> run_bench("pair.toml")[["solver", "status", "value"]].values.tolist()
        [['tabu', 'feasible', -3.0]]
    """
    if not hasattr(os, "fork"):
        raise InputError("The benchmark harness needs Linux or macOS. On Windows, use WSL.")
    if whole_number("jobs", jobs, 1, 1024) > 1 and on_cluster():
        raise InputError("jobs has no effect with a scheduler, whose workers take one run on each thread.")
    spec = Path(spec)
    inputs, path = files_read(spec), table_path(spec, output)
    for written in (path, earlier_path(path)):
        check_output(written, inputs)
    instances, runs = plan(load_spec(spec), spec.parent)
    with open_table(path, {run.key: instances[run.instance].annotations for run in runs}, retry) as table:
        missing = [run for run in runs if run.key not in table.rows]
        if table.rows:
            logging.getLogger("kofn").warning(
                "%s has %d of the %d runs already.", path, len(table.rows), len(runs)
            )
        with closing(_finished(instances, missing, jobs)) as rows:
            for row in rows:
                table.add(row)
        return as_frame(table.rows[run.key] for run in runs)


def _finished(instances: Sequence[Instance], runs: list[Run], jobs: int) -> Generator[Row, None, None]:
    command = secrets.token_hex(8)
    if on_cluster():
        with closing(finished_tasks(execute, runs, "Runs", shared=(command, instances))) as finished:
            yield from (row for _, row in finished)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = as_completed([pool.submit(execute, command, instances, run) for run in runs])
        yield from (future.result() for future in track(futures, "Runs", len(runs)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        close_stations(command)
