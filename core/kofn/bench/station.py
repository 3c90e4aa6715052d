"""Turns a planned run into its row, on this machine or on a worker."""

import functools
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from kofn.bench import environment, steps
from kofn.bench.instances import Instance, problem_digest
from kofn.bench.plan import Run
from kofn.bench.rows import Row
from kofn.bench.samplers import UNIFORM, shots_in
from kofn.bench.supervisor import Ending, Supervisor
from kofn.model.problem import Problem
from kofn.plugins.registry import Kind
from kofn.runtime.credentials import secrets_in, without_secrets
from kofn.solvers.checking import CLAIM_TOLERANCE

_KINDS: tuple[Kind, ...] = ("objective", "sparsifier", "solver")
_LONGEST_REASON = 1000


class _Station:
    """A supervisor, and the problem that it built last. One run uses it at a time."""

    def __init__(self, command: str, threads: int) -> None:
        self.command, self.busy = command, False
        self.supervisor = Supervisor(threads)
        self._recipe: object = None
        self._built = Ending("failed")
        self._worst: dict[str, float | None] = {}
        self._versions: dict[tuple[Kind, str], dict[str, str]] = {}

    def row(self, instance: Instance, run: Run) -> Row:
        recipe = run.instance, run.objective, run.sparsifier, run.seed
        if recipe != self._recipe:
            self._built = self.supervisor.call(run.limits, steps.build, instance, *recipe[1:])
            self._recipe = recipe
        ending = self._built
        found: dict[str, Any] = {}
        if ending.status == "done":
            original, problem = ending.value
            ending = self.supervisor.call(
                run.limits, steps.measure, problem, run.solver, run.seed, run.limits.seconds, run.target
            )
            found = {
                "problem": problem_digest(problem),
                "terms": sum(problem.hamiltonian.count_terms(problem.hamiltonian.form).values()),
                "magnitude": problem.hamiltonian.magnitude,
            }
            if ending.status == "done" and not problem.is_feasible(ending.value["selected"]):
                ending = Ending("failed", reason="Its selection is not feasible.", peak_gb=ending.peak_gb)
            if ending.status == "done":
                found |= _rescored(ending.value, problem, original)
                found["control"] = self._control(problem, found, run)
        parts = {kind: getattr(run, kind) for kind in _KINDS}
        options = {kind: part.options for kind, part in parts.items()}
        free_text = {"reason": ending.reason, "details": found.get("details", {}), "options": options}
        shown = without_secrets(free_text, secrets_in(options))
        shown["reason"] = shown["reason"] and shown["reason"][:_LONGEST_REASON]
        return Row(
            key=run.key,
            family=instance.family,
            instance=instance.name,
            n=instance.n,
            k=instance.k,
            seed=run.seed,
            time_limit=run.limits.seconds,
            memory_limit=run.limits.gigabytes,
            threads=run.limits.threads,
            maximise=isinstance(instance.content, Problem) and instance.content.maximise,
            **instance.annotations,
            peak_gb=ending.peak_gb,
            versions={name: each for kind in _KINDS for name, each in self._versions_of(kind, run).items()},
            hardware=self._hardware,
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            **(
                {kind: part.title for kind, part in parts.items()} | {"status": ending.status} | found | shown
            ),
        )

    def _control(self, problem: Problem, found: dict[str, Any], run: Run) -> dict[str, Any] | None:
        """For a sampler: the problem's worst energy, and as many uniform shots unless it is `uniform`."""
        shots = shots_in(found["details"])
        if shots is None:
            return None
        if found["problem"] not in self._worst:
            ending = self.supervisor.call(run.limits, steps.find_worst, problem, run.limits.seconds)
            self._worst[found["problem"]] = ending.value
        control = {"worst_energy": self._worst[found["problem"]]}
        if run.solver.name != UNIFORM:
            control |= (
                self.supervisor.call(run.limits, steps.draw_uniformly, problem, shots, run.seed).value or {}
            )
        return control

    @functools.cached_property
    def _hardware(self) -> dict[str, Any]:
        return environment.hardware()

    def _versions_of(self, kind: Kind, run: Run) -> dict[str, str]:
        part = getattr(run, kind)
        if (kind, part.title) not in self._versions:
            self._versions[kind, part.title] = environment.versions(kind, part)
        return self._versions[kind, part.title]


def _rescored(measured: dict[str, Any], problem: Problem, original: Problem) -> dict[str, Any]:
    """The energies come from this process's copies of the problems, which the solver could not touch."""
    energy = problem.hamiltonian.energy_of(measured["selected"])
    claimed = measured["energy"]
    if claimed is None or abs(claimed - energy) > CLAIM_TOLERANCE * problem.hamiltonian.magnitude:
        measured["details"]["claim_rejected"] = f"The run gave its energy as {claimed}; it is {energy}."
        measured |= {"status": "feasible", "bound": None, "trace": None}
    original_energy = original.hamiltonian.energy_of(measured["selected"])
    return measured | {
        "energy": energy,
        "original_energy": original_energy,
        "value": original.value_of(original_energy),
        "stopped_by_clock": bool(measured["details"].get("stopped_by_clock")),
    }


# Stations outlive a task, so that a worker starts one for each of its threads and not one for each run.
_stations: list[_Station] = []
_lock = threading.Lock()


def execute(command: str, instances: Sequence[Instance], run: Run) -> Row:
    """`command` is unique to one call of the harness. Another's station may hold older code, so it goes."""
    with _lock:
        for stale in [each for each in _stations if not each.busy]:
            if stale.command != command or not stale.supervisor.alive:
                _close(stale)
        station = next((each for each in _stations if not each.busy), None)
        if station is None:
            _stations.append(station := _Station(command, run.limits.threads))
        station.busy = True
    try:
        return station.row(instances[run.instance], run)
    finally:
        station.busy = False


def close_stations(command: str) -> None:
    """This also ends the runs in progress."""
    with _lock:
        for station in [each for each in _stations if each.command == command]:
            _close(station)


def _close(station: _Station) -> None:
    _stations.remove(station)
    station.supervisor.close()
