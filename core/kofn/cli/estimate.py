"""`kofn estimate`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kofn.cli.output import AsJson, show
from kofn.errors import InputError
from kofn.qaoa.costs import Growth, QuantumCost


@dataclass
class CostOptions:
    gate_time: Annotated[float, Option(help="Seconds for one gate.")] = QuantumCost.gate_time
    depth: Annotated[int, Option("--depth", "-p", help="QAOA layers.")] = QuantumCost.depth
    tolerance: Annotated[float, Option(help="The error allowed in a correlation.")] = QuantumCost.tolerance
    failure: Annotated[float, Option(help="The accepted chance that any error is larger.")] = (
        QuantumCost.failure
    )
    layer_factor: Annotated[float, Option(help="A layer is factor x N^power gates deep.")] = (
        QuantumCost.layer_factor
    )
    layer_power: Annotated[float, Option(help="That power: 3 for dense cubic terms, one gate at a time.")] = (
        QuantumCost.layer_power
    )
    shot_overhead: Annotated[float, Option(help="Seconds to reset and measure.")] = QuantumCost.shot_overhead
    round_overhead: Annotated[float, Option(help="Classical seconds in a round.")] = (
        QuantumCost.round_overhead
    )
    evaluations: Annotated[int, Option(help="Circuits in a round.")] = QuantumCost.evaluations


def estimate(
    machine: CostOptions,
    results: Annotated[
        Path | None, Argument(help="A table from `kofn bench`, to fit the classical solver's growth.")
    ] = None,
    variables: Annotated[
        list[int] | None,
        Option(
            "--variables",
            "-n",
            metavar="N",
            help="A problem size; repeatable.",
            show_default="20, 40, ... 100",
        ),
    ] = None,
    rounds: Annotated[
        int | None, Option(help="Rounds, each of which removes a variable.", show_default="4")
    ] = None,
    cutoff: Annotated[int | None, Option(help="Instead of --rounds: stop at this many variables.")] = None,
    scale: Annotated[float | None, Option(help="A classical solver takes scale x exp(rate N) s.")] = None,
    rate: Annotated[float | None, Option(help="The rate in that formula.")] = None,
    series: Annotated[
        list[str] | None,
        Option(
            "--series",
            "--solver",
            metavar="NAME",
            help="The solver, family, objective or sparsifier to fit in the table; repeatable.",
        ),
    ] = None,
    clock: Annotated[str, Option(help="Which of the table's times to fit: wall or cpu.")] = "wall",
    as_json: AsJson = False,
) -> None:
    """Estimate the shots and time of quantum edge fixing. Say where it overtakes a classical solver."""
    from kofn.qaoa import estimates
    from kofn.report.estimates import Forecast, fitted_growth

    if (scale is None) != (rate is None) or (results and scale is not None):
        raise InputError("Give the classical solver's growth as both --scale and --rate, or as a table.")
    if series and not results:
        raise InputError("--series chooses within a table from `kofn bench`, and none was given.")
    cost = QuantumCost(**dataclasses.asdict(machine))
    growth, source = fitted_growth(results, series or [], clock) if results else (None, None)
    if scale is not None and rate is not None:
        growth = Growth(scale, rate)
    sizes = [
        estimates.estimate(n, cost, growth, rounds=rounds, cutoff=cutoff)
        for n in variables or range(20, 101, 20)
    ]
    first = estimates.crossover(cost, growth, rounds=rounds, cutoff=cutoff) if growth else None
    at_crossover = estimates.estimate(first, cost, growth, rounds=rounds, cutoff=cutoff) if first else None
    forecast = Forecast(cost, growth, source, sizes, at_crossover)
    show(forecast.text(), forecast.json(), as_json)
