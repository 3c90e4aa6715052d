import json
import os
import sys

import numpy as np
import pandas as pd
import pytest

from kofn.plugins.registry import registry

PLUGIN = '''
import os, signal, subprocess, sys, time
from pathlib import Path

import numpy as np

import kofn

warm = False


class Unruly(kofn.Solver):
    """Takes the first k variables, after whatever `act` says."""

    name = "unruly"

    def __init__(self, act: str = "", token: str = ""):
        self.act, self.token = act, token

    def solve(self, problem, *, time_limit, seed):
        global warm
        was_warm, warm = warm, True
        print("noise", flush=True)
        if self.act == "abort":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.act == "exit":
            os._exit(7)
        if self.act == "raise":
            raise RuntimeError(f"denied for {self.token} and {os.environ.get('VENDOR_API_KEY')} <b>")
        if self.act == "licence" and not Path("licence").exists():
            raise kofn.SolverError("No licence was found.")
        if self.act == "hang" or (self.act == "gate" and seed == 2 and not Path("open").exists()):
            helper = subprocess.Popen(["sleep", "600"], start_new_session=True)
            Path("pids.tmp").write_text(f"{os.getpid()} {helper.pid}")
            Path("pids.tmp").rename("pids")
            time.sleep(600)
        if self.act == "grow":
            held = np.ones(70_000_000)
        if self.act == "reserve":
            held = np.ones(10**11)
        if self.act == "cheat":
            kofn.Hamiltonian.energy_of = lambda *_: -1000.0
        details = {"pid": os.getpid(), "warm": was_warm, "odd": [np.float32(1), float("nan")]}
        return kofn.Answer(range(problem.k), optimal=self.act in ("boast", "cheat"), details=details)


class Broken(kofn.Objective):
    name = "broken"

    def build(self, candidates):
        os._exit(3)


@kofn.hookimpl
def register_solvers():
    return [Unruly]


@kofn.hookimpl
def register_objectives():
    return [Broken]
'''


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with table.csv and an installed third-party plugin."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=80)
    values = rng.normal(size=(80, 14)) + labels[:, None] * np.linspace(0, 2, 14)
    frame = pd.DataFrame(values).add_prefix("gene").assign(flat=1.5, label=np.array(["a", "b"])[labels])
    frame.to_csv(tmp_path / "table.csv", index=False)
    info = tmp_path / "site" / "kofn_unruly-2.5.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: kofn-unruly\nVersion: 2.5\nRequires-Dist: scipy>1\n"
    )
    (info / "entry_points.txt").write_text("[kofn]\nunruly = kofn_unruly\n")
    (info.parent / "kofn_unruly.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)
    registry.cache_clear()
    yield tmp_path
    registry.cache_clear()
    sys.modules.pop("kofn_unruly", None)


@pytest.fixture
def write_spec(folder):
    def write(top, sizes=(8,), more="subsets = 1"):
        section = f'table = "table.csv"\ntarget = "label"\nsizes = {json.dumps(sizes)}\n{more}'
        (folder / "spec.toml").write_text(f"{top}\n[[instances]]\n{section}\n")
        return folder / "spec.toml"

    return write
