"""The paid path, with IBM's own fake device and local service behind an account that keeps their jobs."""

import json
import math
from pathlib import Path
from unittest import mock

import pytest
import qiskit_ibm_runtime
from kofn_qiskit_hrqaoa import hardware
from kofn_qiskit_hrqaoa.ledger import read_ledger
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import kofn


class Account:
    def __init__(self):
        self.device = FakeManilaV2()
        self.sent, self.shots = {}, 0
        self.before_sending = self.after_sending = lambda *job: None

    def backend(self, name):
        return self.device

    def job(self, job_id):
        for job in self.sent.values():
            if job.job_id() == job_id:
                return job
        raise RuntimeJobNotFound(f"Job not found: {job_id}")

    def jobs(self, job_tags):
        return [self.sent[tag] for tag in job_tags if tag in self.sent]


@pytest.fixture(autouse=True)
def account(monkeypatch, tmp_path):
    account, run = Account(), qiskit_ibm_runtime.Executor.run

    def send(executor, program, **options):
        account.before_sending()
        job = account.sent[executor.options.environment.job_tags[0]] = run(executor, program, **options)
        account.shots += program.shots * sum(math.prod(item.shape) for item in program.items)
        account.after_sending(job)
        return job

    monkeypatch.setattr(qiskit_ibm_runtime, "QiskitRuntimeService", lambda: account)
    monkeypatch.setattr(qiskit_ibm_runtime.Executor, "run", send)
    monkeypatch.setattr(hardware, "_POLL_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    return account


@pytest.fixture
def solve(cubic):
    usual = {"device": "ibm_manila", "rounds": 2, "shots": 1000, "sparsifier": "heavy-hex"}
    return lambda **options: kofn.solve(cubic(5, 2), "qiskit-hrqaoa", **usual | {"donors": 1} | options)


def on_job(number, account, error):
    def interrupt(*job):
        if len(account.sent) == number:
            raise error

    return interrupt


@pytest.mark.parametrize("route", ["sampler", "estimator"])
@pytest.mark.parametrize("mitigation", ["none", "trex+zne"])
def test_a_run_states_its_cost_first_and_sends_just_that(solve, account, capsys, route, mitigation):
    said = []
    account.before_sending = lambda: said.append(capsys.readouterr().err)
    details = solve(route=route, mitigation=mitigation, rounds=1).details
    assert f"Jobs: at most 1, with 0 sent before. Shots: {account.shots:,} a job" in said[0]
    assert details["total_shots"] == account.shots == read_ledger(Path("kofn-jobs.json")).spent
    assert (details["simulated"], len(details["rounds"])) == (False, 1)
    assert details["job_ids"] == [job.job_id() for job in account.sent.values()]


def test_a_run_over_the_budget_sends_nothing_and_earlier_runs_count(solve, account):
    with pytest.raises(kofn.LimitError, match="need 2,000 shots, and max_shots is 1,999"):
        solve(max_shots=1999)
    assert not account.sent
    solve(max_shots=3000)
    with pytest.raises(kofn.LimitError, match="has used 2,000"):
        solve(max_shots=3000, seed=1)
    assert account.shots == 2000


def test_a_finished_run_repeats_for_free(solve, account):
    first, again = solve(max_shots=2000), solve(max_shots=2000)
    assert (again.details["rounds"], again.details["resumed_jobs"]) == (first.details["rounds"], 2)
    assert account.shots == 2000


@pytest.mark.parametrize(
    ("moment", "jobs", "error", "raised"),
    [
        ("before_sending", 1, ConnectionError("The line is down."), kofn.SolverError),
        ("after_sending", 2, KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_run_cut_off_while_sending_pays_once(solve, account, moment, jobs, error, raised):
    setattr(account, moment, on_job(jobs, account, error))
    with pytest.raises(raised):
        solve(max_shots=2000)
    setattr(account, moment, lambda *job: None)
    details = solve(max_shots=2000).details
    assert (details["resumed_jobs"], len(details["rounds"]), account.shots) == (jobs, 2, 2000)


def test_a_job_left_in_the_queue_is_collected_by_its_id_after_a_new_calibration(solve, account):
    account.after_sending = lambda job: setattr(job, "in_final_state", on_job(1, account, KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        solve(rounds=1)
    (job,) = account.sent.values()
    del job.in_final_state
    account.device.target["cx"][3, 4].error = account.device.target["cx"][4, 3].error = 0.2
    assert (solve(rounds=1).details["job_ids"], account.shots) == ([job.job_id()], 1000)


def test_a_failed_job_is_reported_counted_and_sent_again(solve, account):
    account.after_sending = lambda job: setattr(job, "status", lambda: "ERROR")
    with pytest.raises(kofn.SolverError, match="ended as ERROR"):
        solve(rounds=1)
    account.after_sending = lambda job: None
    assert len(solve(rounds=1).details["rounds"]) == 1
    assert read_ledger(Path("kofn-jobs.json")).spent == 2000


@pytest.mark.parametrize("lost", ["job", "results"])
def test_a_job_that_ibm_no_longer_has_is_marked_failed_and_stays_counted(solve, account, lost):
    account.after_sending = lambda job: setattr(job, "in_final_state", on_job(1, account, KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        solve(rounds=1)
    (job,), account.after_sending = account.sent.values(), lambda job: None
    del job.in_final_state
    job.result()
    job.result = lambda: None
    if lost == "job":
        account.sent.clear()
    with pytest.raises(kofn.SolverError, match="Run again to send that one job anew"):
        solve(rounds=1)
    assert [job.failed for job in read_ledger(Path("kofn-jobs.json")).jobs] == [True]
    with pytest.raises(kofn.LimitError, match="has used 1,000"):
        solve(rounds=1, max_shots=1999)
    assert len(solve(rounds=1, max_shots=2000).details["rounds"]) == 1


def test_an_ibm_backend_object_is_held_to_the_budget(solve):
    backend = mock.Mock(spec=qiskit_ibm_runtime.IBMBackend)
    backend.name = "renamed"
    with pytest.raises(kofn.LimitError, match="on renamed need 2,000 shots"):
        solve(device=backend, max_shots=1999)


def test_one_mixers_job_is_never_taken_for_anothers(cubic, account):
    backend = kofn.make_part("solver", "qiskit-hrqaoa", {"device": "ibm_manila", "shots": 100}).backend()
    for mixer, k in [("x", None), ("xy-ring", 1), ("xy-ring", 2), ("xy-complete", 2)]:
        backend.correlations(kofn.qaoa.Circuit(cubic(3).hamiltonian, [1], [1], mixer=mixer, k=k), [(0,)], 0)
    assert len(account.sent) == 4


def test_a_circuit_that_would_give_only_noise_is_not_sent(solve, account):
    for gate in account.device.target["cx"].values():
        gate.error = 0.2
    with pytest.raises(kofn.LimitError, match="only noise"):
        solve(sparsifier=None)
    assert not account.sent


def test_a_problem_file_cannot_name_a_paid_device(cubic):
    problem = kofn.Problem(cubic(3).hamiltonian, 1, hints={"device": "ibm_manila", "layout": [0, 1, 2]})
    with pytest.raises(kofn.InputError, match="layout is for ibm_manila"):
        kofn.solve(problem, "qiskit-hrqaoa")


def test_a_failed_login_does_not_repeat_the_token(solve, monkeypatch):
    def refuse():
        raise ValueError("The token abc123 has expired.")

    monkeypatch.setattr(qiskit_ibm_runtime, "QiskitRuntimeService", refuse)
    with pytest.raises(kofn.SolverError, match="Cannot open ibm_manila") as raised:
        solve()
    assert "abc123" not in str(raised.value)
    assert raised.value.__suppress_context__


def test_another_file_is_never_taken_for_a_ledger(solve, account):
    Path("notes.json").write_text(json.dumps({"jobs": []}))
    with pytest.raises(kofn.InputError, match="notes.json"):
        solve(ledger="notes.json")
    assert (Path("notes.json").read_text(), account.sent) == ('{"jobs": []}', {})


def test_a_version_1_ledger_opens():
    ledger = read_ledger(Path(__file__).parents[3] / "tests" / "stored" / "job-ledger-v1.json")
    assert (ledger.spent, ledger.find("a1").results, ledger.find("b2")) == (2000, [(0.5, 0.02)], None)
