"""The core's own parts, which register through its entry point like any plugin's."""

from kofn.model.objective import Objective
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier
from kofn.objectives.entropy_cubo import EntropyCubo
from kofn.objectives.quadratic import FullQubo, Miqubo, Mrmr
from kofn.objectives.reconstruction import Reconstruction
from kofn.plugins.hooks import hookimpl
from kofn.qaoa.controls import RandomFixing, WeightFixing
from kofn.qaoa.simulated import Hrqaoa, Rqaoa
from kofn.solvers.auto import Auto
from kofn.solvers.exact import Exact
from kofn.solvers.tabu import Tabu
from kofn.sparsifiers.random_tail import RandomTail
from kofn.sparsifiers.truncate import Truncate


@hookimpl
def register_solvers() -> list[type[Solver]]:
    return [Auto, Exact, Tabu, Hrqaoa, Rqaoa, RandomFixing, WeightFixing]


@hookimpl
def register_objectives() -> list[type[Objective]]:
    return [EntropyCubo, Mrmr, Miqubo, FullQubo, Reconstruction]


@hookimpl
def register_sparsifiers() -> list[type[Sparsifier]]:
    return [Truncate, RandomTail]
