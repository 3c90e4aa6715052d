"""Test suites for plugin authors. Subclass one in a test file and run pytest."""

from kofn.testing.objectives import ObjectiveConformance
from kofn.testing.solvers import SolverConformance
from kofn.testing.sparsifiers import SparsifierConformance

__all__ = ["ObjectiveConformance", "SolverConformance", "SparsifierConformance"]
