"""A real Dask scheduler and worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import kofn
from kofn.runtime.cluster import finished_tasks, map_tasks, on_worker

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Each worker is handed two tasks at the start, and without stealing it keeps them.
ENVIRONMENT = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False"}
DIE_AT_THE_SECOND_TASK = """
import os, signal
from distributed import WorkerPlugin

class Doom(WorkerPlugin):
    started = 0

    def transition(self, key, start, finish, **rest):
        self.started += finish == "executing" and key.startswith("call")
        if self.started == 2:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Doom())
"""


@contextmanager
def dask_process(folder, program, *arguments):
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *arguments]
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, stack):
        self.folder, listing = folder, folder / "scheduler.json"
        self.scheduler = stack.enter_context(
            dask_process(folder, "scheduler", "--port", "0", "--scheduler-file", listing)
        )
        deadline = time.monotonic() + 120
        while not (listing.exists() and listing.read_text().endswith("}")):
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads(listing.read_text())["address"]
        stack.enter_context(self.worker())

    def worker(self, *arguments):
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        return dask_process(self.folder, "worker", self.address, *options, *arguments)

    @contextmanager
    def losing_a_worker(self):
        (self.folder / "doom.py").write_text(DIE_AT_THE_SECOND_TASK)
        with self.worker("--preload", self.folder / "doom.py") as doomed:
            with Client(self.address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield
            assert doomed.wait(10) == -signal.SIGKILL


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def table(tmp_path, rng):
    labels = rng.integers(2, size=60)
    values = rng.normal(size=(60, 120)) + labels[:, None] * np.linspace(0, 1, 120)
    frame = pd.DataFrame(values).add_prefix("gene").assign(label=np.array(["a", "b"])[labels])
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def without(value, *names):
    if isinstance(value, dict):
        return {key: without(inner, *names) for key, inner in value.items() if key not in names}
    return [without(inner, *names) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "command",
    [["evaluate", "--folds", 6, "--pool-size", 20], ["select", "--strategy", "groups", "--pool-size", 12]],
    ids=lambda command: command[0],
)
def test_folds_and_groups_give_the_local_result_though_a_worker_dies(cli, cluster, table, command):
    arguments = [*command, table, "--target", "label", "-k", 3, "--json"]
    with cluster.losing_a_worker():
        remote = cli(*arguments, "--scheduler", cluster.address).json
    assert without(remote, "seconds") == without(cli(*arguments).json, "seconds")


def test_bench_gives_the_local_rows_though_a_worker_dies(cli, cluster, table, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text(
        'solvers = ["exact", {name = "tabu", walks = 1, moves = 1}]\nseeds = 2\n'
        '[[instances]]\ntable = "table.csv"\ntarget = "label"\nsizes = [12]'
    )
    with cluster.losing_a_worker():
        assert cli("bench", spec, "--scheduler", cluster.address, "--json").json["runs"] == 12
    remote = pd.read_json(tmp_path / "spec.jsonl", lines=True)
    kofn.bench.run_bench(spec, tmp_path / "local.jsonl")
    local = pd.read_json(tmp_path / "local.jsonl", lines=True)
    assert remote["energy"].notna().all()
    measured = ["seconds", "cpu_seconds", "peak_gb", "finished", "trace"]
    pd.testing.assert_frame_equal(
        *(rows.set_index("key").sort_index().drop(columns=measured) for rows in (remote, local))
    )


def test_tasks_run_elsewhere_and_come_back_in_order(cluster):
    with kofn.use_scheduler(cluster.address):
        outcomes = map_tasks(lambda base, item: (base + item, os.getpid()), range(5), "Adding", shared=(10,))
        assert map_tasks(abs, [], "Nothing") == []
    assert [total for total, _ in outcomes] == [10, 11, 12, 13, 14]
    assert os.getpid() not in [pid for _, pid in outcomes]


def test_errors_on_a_worker_reach_the_caller(cluster):
    with kofn.use_scheduler(cluster.address):
        with pytest.raises(kofn.InputError, match="Cannot choose k = 9"):
            map_tasks(kofn.Problem, [9], "Refused", shared=(kofn.Hamiltonian(2),))
        with pytest.raises(kofn.InputError, match="A worker lacks a package"):
            map_tasks(__import__, ["kofn_absent"], "Lacking")


def test_paid_hardware_is_refused_since_workers_share_no_budget(cluster, table, tmp_path):
    """Were it not refused, the budget of one shot would stop it, with another message."""
    spec = tmp_path / "spec.toml"
    spec.write_text(
        'solvers = [{name = "qiskit-hrqaoa", device = "ibm_fez", max_shots = 1}]\nseeds = 1\n'
        '[[instances]]\ntable = "table.csv"\ntarget = "label"\nsizes = [4]\nsubsets = 1'
    )
    with kofn.use_scheduler(cluster.address):
        (reason,) = kofn.bench.run_bench(spec)["reason"]
    assert "each spend max_shots" in reason


def test_a_worker_in_this_process_leaves_no_mark():
    options = {"processes": False, "n_workers": 1, "protocol": "tcp", "host": "127.0.0.1"}
    options["dashboard_address"] = "127.0.0.1:0"
    with LocalCluster(**options) as threads, kofn.use_scheduler(threads.scheduler_address):
        assert map_tasks(lambda item: on_worker(), range(3), "Asking") == [True] * 3
    assert not on_worker()


def test_losing_the_scheduler_is_an_error_and_no_hang(tmp_path):
    with ExitStack() as stack:
        own = Cluster(tmp_path, stack)
        stack.enter_context(kofn.use_scheduler(own.address))
        tasks = finished_tasks(time.sleep, [0.2] * 500, "Sleeping")
        next(tasks)
        own.scheduler.kill()
        with pytest.raises(kofn.KofnError, match="connection to the scheduler was lost"):
            list(tasks)


def test_a_wrong_address_is_named(monkeypatch):
    monkeypatch.setattr("kofn.runtime.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"ftp://127.0.0.1:{port}", ""):
            with pytest.raises(kofn.InputError, match=address or "tcp://HOST"), kofn.use_scheduler(address):
                pass
