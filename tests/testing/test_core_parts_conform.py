import pytest

import kofn
from kofn import builtin_parts


class TestAuto(kofn.testing.SolverConformance):
    solver = "auto"
    proves = True


class TestExact(kofn.testing.SolverConformance):
    solver = "exact"
    proves = True
    slow_size = 120


class TestTabu(kofn.testing.SolverConformance):
    solver = "tabu"


class TestAnneal(kofn.testing.SolverConformance):
    solver = "anneal"


def core_parts(kind):
    return [part.name for part in getattr(builtin_parts, f"register_{kind}s")()]


class TestEveryObjective(kofn.testing.ObjectiveConformance):
    @pytest.fixture(autouse=True, params=core_parts("objective"))
    def _each(self, request):
        self.objective = request.param


class TestEverySparsifier(kofn.testing.SparsifierConformance):
    @pytest.fixture(autouse=True, params=core_parts("sparsifier"))
    def _each(self, request):
        self.sparsifier = request.param
