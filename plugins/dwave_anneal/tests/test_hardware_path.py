"""The path to D-Wave's hardware, with the vendor's mock in the place of `DWaveSampler`."""

import time

import dwave.graphs
import dwave.system
import numpy as np
import pytest
from dwave.system.coupling_groups import coupling_groups
from dwave.system.testing import MockDWaveSampler
from kofn_dwave_anneal import searches

import kofn
from reference import minimum, random_terms

TERMS = random_terms(np.random.default_rng(0), 7, 2)
PROBLEM = kofn.Problem(kofn.Hamiltonian.from_binary(TERMS), 3)


@pytest.fixture(autouse=True)
def annealer(monkeypatch):
    class Annealer(MockDWaveSampler):
        opened, jobs = [], []

        def __init__(self, **config):
            self.opened.append(config)
            super().__init__(
                topology_type="pegasus", topology_shape=[3], broken_nodes=[4, 5, 20], parameter_warnings=False
            )

        def sample(self, bqm, **parameters):
            self.jobs.append((bqm, parameters))
            return super().sample(bqm, **parameters)

        def close(self):
            pass

    monkeypatch.setattr(dwave.system, "DWaveSampler", Annealer)
    return Annealer


def test_hardware_is_opened_only_when_named(annealer):
    assert kofn.solve(PROBLEM, "dwave-anneal", reads=8, anneal_time=1).details["simulated"]
    assert annealer.opened == []


def test_the_device_is_left_to_the_users_configuration_and_gets_only_coefficients_in_range(annealer):
    named = kofn.Problem(PROBLEM.hamiltonian, 3, names=[f"gene{i}" for i in range(7)])
    result = kofn.solve(named, "dwave-anneal", device="qpu", reads=100, anneal_time=30)
    assert annealer.opened == [{}]
    assert result.energy == pytest.approx(minimum(TERMS, 7, 3))
    assert (result.details["simulated"], result.details["reproducible"]) == (True, False)
    assert result.details["submissions"] == len(annealer.jobs)
    assert annealer.jobs[-1][1] == {"num_reads": 100, "annealing_time": 30, "auto_scale": False}
    for bqm, _ in annealer.jobs:
        assert all(type(qubit) is int and qubit not in (4, 5, 20) for qubit in bqm.variables)
        assert all(abs(field) <= 4 for field in bqm.linear.values())
        assert all(-2 <= coupling <= 1 for coupling in bqm.quadratic.values())


def test_given_strengths_cost_one_submission_split_to_fit_the_run_time(annealer):
    given = {"chain_strength": 2.0, "linear_penalty": 0.0, "quadratic_penalty": 2.0}
    result = kofn.solve(PROBLEM, "dwave-anneal", device="qpu", reads=6000, anneal_time=2000, **given)
    reads = [parameters["num_reads"] for _, parameters in annealer.jobs]
    assert (result.details["submissions"], len(reads), sum(reads)) == (1, 2, 6000)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("API token not defined", "API token not defined"),
        ("Invalid character(s) in header value: 'made-up\\n'", r"header value: \[token\]"),
        (f"No access for DEV-{'0a' * 20}", r"for \[token\]"),
    ],
)
def test_a_device_that_cannot_be_opened_gives_a_plain_message_without_the_token(
    annealer, monkeypatch, said, shown
):
    def refuse(self, **config):
        raise ValueError(said)

    monkeypatch.setattr(annealer, "__init__", refuse)
    with pytest.raises(kofn.SolverError, match=f"{shown}. Run `dwave config create`"):
        kofn.solve(PROBLEM, "dwave-anneal", device="qpu")


def test_the_time_limit_ends_the_wait_in_a_queue(annealer, monkeypatch):
    monkeypatch.setattr(annealer, "sample", lambda *arguments, **parameters: time.sleep(30))
    with pytest.raises(kofn.SolverError, match="time limit ran out"):
        kofn.solve(PROBLEM, "dwave-anneal", device="qpu", time_limit=0.5)


def test_a_chip_is_named_only_by_the_user(annealer):
    kofn.solve(PROBLEM, "dwave-anneal", device="qpu", chip="Advantage2_system1", reads=8)
    assert annealer.opened == [{"solver": "Advantage2_system1"}]
    with pytest.raises(kofn.InputError, match="needs device='qpu'"):
        kofn.solve(PROBLEM, "dwave-anneal", chip="Advantage2_system1")


def test_a_zephyr_chip_gets_programs_within_its_coupling_groups(monkeypatch):
    chip, sent = MockDWaveSampler(topology_type="zephyr", topology_shape=[2, 4], parameter_warnings=False), []
    del chip.properties["per_qubit_coupling_range"]
    chip.properties["per_group_coupling_range"] = [-0.5, 0.4]
    sample = chip.sample
    monkeypatch.setattr(chip, "sample", lambda bqm, **given: sent.append(bqm) or sample(bqm, **given))
    assert kofn.solve(PROBLEM, "dwave-anneal", device=chip, reads=20).energy == pytest.approx(
        minimum(TERMS, 7, 3)
    )
    for group in coupling_groups(chip.to_networkx_graph()):
        assert all(-0.5 <= sum(bqm.quadratic.get(coupler, 0) for coupler in group) <= 0.4 for bqm in sent)


def test_a_slow_clique_search_keeps_the_time_limit_and_is_run_once(monkeypatch):
    broken = list(dwave.graphs.pegasus_graph(8).edges)[::300]
    started, search = [], searches.Search
    monkeypatch.setattr(searches, "Search", lambda *request: started.append(request[1]) or search(*request))

    def solve(**options):
        chip = MockDWaveSampler(
            topology_type="pegasus", topology_shape=[8], broken_edges=broken, parameter_warnings=False
        )
        return kofn.solve(PROBLEM, "dwave-anneal", device=chip, reads=8, **options)

    with pytest.raises(kofn.SolverError, match="ran out while embedding"):
        solve(time_limit=0)
    assert solve().energy == solve().energy == pytest.approx(minimum(TERMS, 7, 3))
    assert started == [7]
