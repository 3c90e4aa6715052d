"""`kofn solve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kofn.cli.output import AsJson, show
from kofn.cli.search_options import RunOptions
from kofn.errors import InputError


def solve(
    file: Annotated[Path, Argument(help="A problem: from `kofn build`, or .lp, .opb, .qs, .qubo or G-set.")],
    run: RunOptions,
    format: Annotated[
        str | None, Option(help="lp, opb, qs, qubo, gset or json.", show_default="by the file's ending")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="Also say what the sparsifier kept, and whether the optimum moved.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Solve a problem from a file."""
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
        solved, result = chain.solve(problem, run.seed)
        kept = summary and kofn.sparsity_summary(problem, solved, time_limit=chain.time_limit, seed=run.seed)
    original = problem.hamiltonian.energy_of(result.selected) if run.sparsifier else None
    text, data = result_text(problem, result, original), result_json(problem, result, original)
    if kept:
        text, data = f"{text}\n\n{sparsity_text(kept)}", data | {"summary": sparsity_json(kept)}
    show(text, data, as_json)
