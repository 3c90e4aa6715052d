"""`kofn solve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kofn.cli.output import AsJson, show
from kofn.cli.search_options import RunOptions
from kofn.errors import InputError


def solve(
    file: Annotated[Path, Argument(help="A problem: from `kofn build`, or a published instance.")],
    run: RunOptions,
    format: Annotated[
        str | None,
        Option(help="lp, mps, opb, qs, qubo, gset, mdplib or json.", show_default="by the file's ending"),
    ] = None,
    pool: Annotated[int, Option(metavar="N", help="List the N best distinct selections.")] = 1,
    summary: Annotated[
        bool, Option("--summary", help="Also say what the sparsifier kept, and whether the optimum moved.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Minimise a problem that is stored in a file."""
    import kofn
    from kofn.report.problems import result_json, result_text
    from kofn.report.sparsity import sparsity_json, sparsity_text
    from kofn.solvers.chain import SolverChain

    options = run.options_by_part()
    if options["objective"]:
        raise InputError("A stored problem is already built. Give objective options to `kofn build`.")
    if summary and not run.sparsifier:
        raise InputError("--summary needs a --sparsifier.")
    chain = SolverChain(run.solver, options["solver"], run.sparsifier, options["sparsifier"])
    problem = kofn.load_problem(file, format)
    with kofn.use_threads(run.jobs):
        solved, result = chain.solve(problem, run.seed, pool)
        kept = summary and kofn.sparsity_summary(problem, solved, time_limit=chain.time_limit, seed=run.seed)
    is_sparsified = run.sparsifier is not None
    text = result_text(problem, result, is_sparsified)
    data = result_json(problem, result, is_sparsified)
    if kept:
        text, data = f"{text}\n\n{sparsity_text(kept)}", data | {"summary": sparsity_json(kept)}
    show(text, data, as_json)
