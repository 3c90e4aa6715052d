from typing import ClassVar

from kofn.testing import SolverConformance, SparsifierConformance


class TestAnneal(SolverConformance):
    solver = "dwave-anneal"
    options: ClassVar = {"reads": 64, "anneal_time": 1}


class TestDimod(SolverConformance):
    solver = "dimod"


class TestPegasus(SparsifierConformance):
    sparsifier = "pegasus"
    options: ClassVar = {"keep": 0.5}
