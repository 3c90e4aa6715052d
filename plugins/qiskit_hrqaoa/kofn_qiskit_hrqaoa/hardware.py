"""Paid jobs: announced first, held to a budget, and never sent twice."""

import functools
import hashlib
import json
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

import kofn
from kofn_qiskit_hrqaoa import devices
from kofn_qiskit_hrqaoa.compiling import Compiled
from kofn_qiskit_hrqaoa.jobs import Method, wait_until
from kofn_qiskit_hrqaoa.ledger import Job, Ledger, editing, read_ledger
from kofn_qiskit_hrqaoa.placement import Coupler
from kofn_qiskit_hrqaoa.targets import expected_errors, working_couplers

MAX_SHOTS_PER_JOB = 10_000_000
# Past this many expected gate errors on each qubit, no correlation is left to measure.
MAX_ERRORS_PER_QUBIT = 2
_POLL_SECONDS = 2.0


def pinned_couplers(path: Path, device: devices.Device) -> list[Coupler]:
    """The couplers when the ledger first saw the device.

    A new calibration would move the layout, and a resumed run would then match none of its jobs.
    """
    with editing(path) as ledger:
        if (name := devices.name_of(device)) not in ledger.couplers:
            ledger.couplers[name] = working_couplers(devices.target_of(device))
        return ledger.couplers[name]


class Hardware:
    """The jobs of one run."""

    def __init__(self, device: devices.Device, method: Method, path: Path, max_shots: int) -> None:
        if method.shots_per_job > MAX_SHOTS_PER_JOB:
            raise kofn.LimitError(
                f"One job would take {method.shots_per_job:,} shots; IBM's limit is {MAX_SHOTS_PER_JOB:,}."
            )
        self.job_ids: list[str] = []
        self.resumed = 0
        self._given, self._device = device, devices.name_of(device)
        self._method, self._path, self._max_shots = method, path, max_shots
        self._planned = 1
        self._run: str | None = None

    def plan(self, plan: kofn.qaoa.Plan) -> None:
        if plan.on_cluster and plan.evaluations:
            raise kofn.InputError(
                f"{self._device} is paid hardware, and a cluster's machines would keep a ledger each, and "
                "each spend max_shots. Run without a scheduler: processes on one machine share one budget."
            )
        self._planned = plan.evaluations
        self._check_budget(0, plan.evaluations)

    @functools.cached_property
    def _connection(self) -> tuple[Any, Any]:
        return devices.connect(self._given)

    def run(
        self,
        circuit: kofn.qaoa.Circuit,
        terms: Sequence[kofn.qaoa.Term],
        seed: int,
        deadline: kofn.Deadline,
        compile_for: Callable[[Any], Compiled],
    ) -> kofn.qaoa.Correlations:
        key = self._key(circuit, terms, seed)
        if self._run is None:
            self._run = key
            self._announce()
        with self._reporting_failures():
            with editing(self._path) as ledger:
                entry = ledger.find(key)
                if entry and entry.id is None:
                    self._recover_id(entry, ledger)
                    entry = ledger.find(key)
                if entry:
                    self.resumed += 1
                    job = None
                else:
                    entry, job = self._send(key, ledger, compile_for, terms)
            self.job_ids.append(str(entry.id))
            results = entry.results or self._collect(entry, job, terms, deadline)
        return kofn.qaoa.Correlations(*np.array(results).T)

    def _key(self, circuit: kofn.qaoa.Circuit, terms: Sequence[kofn.qaoa.Term], seed: int) -> str:
        """Of the request and not the compiled circuit, which changes with the calibration."""
        weights = circuit.hamiltonian.spin_terms()
        numbers = [f"{number:.9g}" for number in (*weights.values(), *circuit.gammas, *circuit.betas)]
        asked = [circuit.n, list(weights), numbers, circuit.hints.get("layout"), terms, seed]
        if circuit.mixer != "x":
            asked += [circuit.mixer, circuit.k]
        request = json.dumps([self._device, astuple(self._method), asked], default=int)
        return hashlib.sha256(request.encode()).hexdigest()[:32]

    def _announce(self) -> None:
        ledger, shots = read_ledger(self._path), self._method.shots_per_job
        paid = sum(job.run == self._run and not job.failed for job in ledger.jobs)
        self._check_budget(ledger.spent, self._planned - paid)
        print(
            f"{self._device} is paid hardware. Jobs: at most {self._planned:,}, with {paid:,} sent before. "
            f"Shots: {shots:,} a job, at most {self._planned * shots:,} in all. The ledger "
            f"{self._path} has used {ledger.spent:,} of max_shots = {self._max_shots:,}.",
            file=sys.stderr,
            flush=True,
        )

    def _check_budget(self, spent: int, jobs: int) -> None:
        shots = self._method.shots_per_job
        if jobs > 0 and spent + jobs * shots > self._max_shots:
            used = f", of which the ledger {self._path} has used {spent:,}" if spent else ""
            raise kofn.LimitError(
                f"{jobs:,} jobs of {shots:,} shots on {self._device} need {jobs * shots:,} shots, and "
                f"max_shots is {self._max_shots:,}{used}. Raise max_shots, or lower rounds, donors or shots."
            )

    def _check_signal(self, compiled: Compiled, target: Any) -> None:
        errors, width = expected_errors(compiled.circuit, target), len(compiled.readout)
        if 2 * errors > MAX_ERRORS_PER_QUBIT * width:
            raise kofn.LimitError(
                f"This circuit has {compiled.two_qubit_gates:,} two-qubit gates on {width} qubits, and about "
                f"{errors:.0f} of them would fail in each shot on {self._device}. It would measure only "
                "noise, so it was not sent. Set sparsifier=heavy-hex, with few max_swaps."
            )

    def _recover_id(self, entry: Job, ledger: Ledger) -> None:
        """The run ended while this job was being sent. Only IBM knows whether it arrived."""
        if arrived := self._connection[0].jobs(job_tags=[entry.tag]):
            entry.id = arrived[0].job_id()
        else:
            ledger.jobs.remove(entry)

    def _send(
        self, key: str, ledger: Ledger, compile_for: Callable[[Any], Compiled], terms: Sequence[Any]
    ) -> tuple[Job, Any]:
        self._check_budget(ledger.spent, 1)
        backend = self._connection[1]
        compiled = compile_for(backend.target).on_whole(backend.target)
        self._check_signal(compiled, backend.target)
        entry = Job(
            key=key,
            run=self._run or key,
            tag=f"kofn-{secrets.token_hex(8)}",
            device=self._device,
            shots=self._method.shots_per_job,
        )
        ledger.jobs.append(entry)
        kofn.write_document(ledger, self._path)
        job = self._method.submit(backend, compiled, terms, {"environment": {"job_tags": [entry.tag]}})
        entry.id = job.job_id()
        return entry, job

    def _collect(
        self, entry: Job, job: Any, terms: Sequence[kofn.qaoa.Term], deadline: kofn.Deadline
    ) -> list[tuple[float, float]]:
        """Leaving early cancels nothing, so the job keeps its place in the queue."""
        try:
            job = job or self._connection[0].job(entry.id)
            wait_until(job.in_final_state, deadline, _POLL_SECONDS)
            if not job.done():
                self._fail(entry, f"ended as {job.status()}: {job.error_message() or 'no reason was given'}")
            outcome = job.result()
        except RuntimeJobNotFound:
            self._fail(entry, "is not known to this IBM account any more")
        if outcome is None:
            self._fail(entry, "is done, but IBM no longer has its results")
        values, errors = self._method.read(outcome, terms)
        results = list(zip(values.tolist(), errors.tolist(), strict=True))
        self._record(entry, results)
        return results

    def _fail(self, entry: Job, reason: str) -> NoReturn:
        """Its shots stay counted, since IBM may have charged for them."""
        self._record(entry, None)
        raise kofn.SolverError(
            f"The job {entry.id} on {self._device} {reason}. Run again to send that one job anew."
        )

    def _record(self, entry: Job, results: list[tuple[float, float]] | None) -> None:
        entry.results, entry.failed = results, results is None
        with editing(self._path) as ledger:
            ledger.jobs = [entry if job.tag == entry.tag else job for job in ledger.jobs]

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except (QiskitError, OSError) as error:
            raise kofn.SolverError(
                f"A request to {self._device} failed: {error} The jobs so far are in {self._path}; run "
                "again to resume."
            ) from error
