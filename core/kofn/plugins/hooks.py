"""The hooks that a plugin implements under `@kofn.hookimpl`. Each returns a list of classes."""

import pluggy

from kofn.model.objective import Estimator, Objective
from kofn.model.reader import Reader
from kofn.model.solver import Solver
from kofn.model.sparsifier import Sparsifier

hookspec = pluggy.HookspecMarker("kofn")
hookimpl = pluggy.HookimplMarker("kofn")


@hookspec
def register_solvers() -> list[type[Solver]]:
    """Return this plugin's `kofn.Solver` classes."""
    raise NotImplementedError


@hookspec
def register_objectives() -> list[type[Objective]]:
    """Return this plugin's `kofn.Objective` classes."""
    raise NotImplementedError


@hookspec
def register_sparsifiers() -> list[type[Sparsifier]]:
    """Return this plugin's `kofn.Sparsifier` classes."""
    raise NotImplementedError


@hookspec
def register_estimators() -> list[type[Estimator]]:
    """Return this plugin's `kofn.Estimator` classes."""
    raise NotImplementedError


@hookspec
def register_readers() -> list[type[Reader]]:
    """Return this plugin's `kofn.Reader` classes, in the order in which they are asked."""
    raise NotImplementedError
