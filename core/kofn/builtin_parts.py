"""The core's own parts, which register through its entry point like any plugin's.

Each hook imports its own, so that asking for one kind loads no other. A search by name stops at its part, so
a classical solver loads no QAOA.
"""

from collections.abc import Iterator

from kofn.model.objective import Estimator, Objective
from kofn.model.reader import Reader
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.plugins.hooks import hookimpl


@hookimpl
def register_solvers() -> Iterator[type[Solver]]:
    from kofn.solvers.anneal import Anneal
    from kofn.solvers.auto import Auto
    from kofn.solvers.exact import Exact
    from kofn.solvers.tabu import Tabu
    from kofn.solvers.uniform import Uniform

    yield from (Auto, Exact, Tabu, Anneal, Uniform)

    from kofn.qaoa.controls import RandomFixing, WeightFixing
    from kofn.qaoa.plain import Qaoa
    from kofn.qaoa.simulated import Hrqaoa, Rqaoa

    yield from (Qaoa, Hrqaoa, Rqaoa, RandomFixing, WeightFixing)


@hookimpl
def register_objectives() -> list[type[Objective]]:
    from kofn.objectives.entropy_cubo import EntropyCubo
    from kofn.objectives.predictive.objective import Predictive
    from kofn.objectives.quadratic import FullQubo, Miqubo, Mrmr
    from kofn.objectives.reconstruction import Reconstruction

    return [Predictive, EntropyCubo, Mrmr, Miqubo, FullQubo, Reconstruction]


@hookimpl
def register_sparsifiers() -> list[type[Sparsifier]]:
    from kofn.sparsifiers.random_tail import RandomTail
    from kofn.sparsifiers.truncate import Truncate

    return [Truncate, RandomTail]


@hookimpl
def register_estimators() -> list[type[Estimator]]:
    from kofn.information.estimators import Binned, Blend

    return [Binned, Blend]


@hookimpl
def register_readers() -> list[type[Reader]]:
    from kofn.io.read.formats import READERS

    return READERS
