import json
import os
import subprocess
import sys

import numpy as np
import pytest

import kofn

PLUGIN = """
from __future__ import annotations
import kofn

class First(kofn.Solver):
    name = {name!r}
    def __init__(self, skip: int = 0, device: NotImportedYet | None = None):
        self.skip = skip
    def solve(self, problem, *, time_limit, seed):
        return kofn.Answer(range(self.skip, self.skip + problem.k))

@kofn.hookimpl
def register_solvers():
    return [First]
"""


@pytest.fixture
def run_with_plugins(tmp_path):
    sources = {
        "a_broken": "import a_missing_sdk",
        "b_good": PLUGIN.format(name="first"),
        "c_twin": PLUGIN.format(name="twin"),
        "d_twin": PLUGIN.format(name="twin"),
        "e_usurper": PLUGIN.format(name="exact"),
        "f_misspelt": PLUGIN.format(name="lost").replace("register_solvers", "register_solver"),
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
        metadata = tmp_path / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[kofn]\n{name} = {name}\n")
    kofn.save_problem(kofn.Problem(kofn.Hamiltonian.from_binary({(3,): -1}), 1), tmp_path / "p.json")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-m", "kofn", *arguments, "--json"]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_faulty_plugins_are_explained_and_the_rest_work(run_with_plugins):
    listing = json.loads(run_with_plugins("plugins").stdout)
    faults = {plugin["name"]: " ".join(plugin["faults"]) for plugin in listing["plugins"]}
    assert faults["kofn"] == faults["b_good"] == ""
    assert "a_missing_sdk" in faults["a_broken"]
    assert "c_twin and d_twin" in faults["c_twin"]
    assert "belongs to the core" in faults["e_usurper"]
    assert "register_solver" in faults["f_misspelt"]

    def solve(*arguments):
        return run_with_plugins("solve", "p.json", "--solver", *arguments)

    assert json.loads(solve("first", "-o", "skip=2", "-o", "device=x").stdout)["selected"] == [2]
    assert json.loads(solve("exact").stdout)["selected"] == [3]
    assert (solve("twin").returncode, "Uninstall one" in solve("twin").stderr) == (2, True)


def test_an_objective_without_labels_gets_raw_values(register, rng):
    class Spread(kofn.Objective):
        name = "spread"
        needs_labels = False

        def build(self, candidates):
            assert candidates.codes.shape == candidates.values.shape
            spreads = candidates.values.std(axis=0)
            return kofn.Hamiltonian(candidates.n, [(kofn.all_subsets(candidates.n, 1), -spreads)])

    register(objectives=[Spread])
    X = rng.normal(size=(200, 30)) * np.where(np.isin(range(30), [4, 20]), 9, 1)
    for options in ({}, {"strategy": "groups", "pool_size": 8}):
        selector = kofn.SelectKofN(2, objective="spread", **options).fit(X)
        assert selector.get_support(indices=True).tolist() == [4, 20]


def test_every_public_name_resolves():
    assert all(getattr(kofn, name) for name in kofn.__all__)
