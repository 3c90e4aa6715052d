"""Gurobi reads the LP and OPB files that kofn writes, and kofn reads what Gurobi writes of them."""

import gurobipy
import numpy as np
import pytest

import kofn
from reference import minimum, random_terms


@pytest.mark.parametrize(("file", "maximise"), [("a.lp", False), ("a.lp.gz", True), ("a.opb", False)])
def test_both_find_the_same_optimum_in_each_others_files(tmp_path, file, maximise):
    terms = {term: round(100 * c) for term, c in random_terms(np.random.default_rng(0), 7, 2).items()}
    if file.endswith("opb"):  # The constant would travel in a comment.
        del terms[()]
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), 3, maximise=maximise)
    kofn.save_problem(problem, tmp_path / file)
    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(str(tmp_path / file), env) as model:
        model.optimize()
        assert model.ObjVal == pytest.approx(problem.value_of(minimum(terms, 7, 3)))
        if ".lp" in file:
            model.write(str(tmp_path / "theirs.lp"))
            back = kofn.load_problem(tmp_path / "theirs.lp")
            assert (back.hamiltonian.binary_terms(), back.k) == (problem.hamiltonian.binary_terms(), 3)
