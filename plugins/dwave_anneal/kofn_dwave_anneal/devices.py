"""The annealers: a simulated Advantage, D-Wave's hardware, or any structured dimod sampler."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

import kofn
from kofn_dwave_anneal.waiting import OutOfTimeError, vendor_errors, wait_for

ADVANTAGE: Mapping[str, Any] = {
    "h_range": (-4.0, 4.0),
    "extended_j_range": (-2.0, 1.0),
    "per_qubit_coupling_range": (-18.0, 15.0),
    "num_reads_range": (1, 10_000),
    "annealing_time_range": (0.5, 2000.0),
    "problem_run_duration_range": (0.0, 1e6),
}
SWEEPS_PER_MICROSECOND = 400
_INVERSE_TEMPERATURES = (0.5, 500.0)
_UPDATES_PER_CALL = 500_000  # About 30 ms between looks at the clock.
_READOUT_MICROSECONDS = 300.0
_PROGRAMMING_MICROSECONDS = 20_000.0


@dataclass(frozen=True)
class Program:
    """An Ising model on qubits. `couplers` holds positions in `qubits`."""

    qubits: np.ndarray
    fields: np.ndarray
    couplers: np.ndarray
    couplings: np.ndarray

    def bqm(self) -> Any:
        import dimod

        return dimod.BinaryQuadraticModel.from_numpy_vectors(
            self.fields,
            (*self.couplers.T, self.couplings),
            0.0,
            dimod.SPIN,
            variable_order=self.qubits.tolist(),
        )

    def spins(self, samples: Any) -> np.ndarray:
        """A dimod sample set as one row for each read, in the order of `qubits`."""
        columns = [samples.variables.index(qubit) for qubit in self.qubits.tolist()]
        return samples.record.sample[:, columns].repeat(samples.record.num_occurrences, axis=0)


class Device(ABC):
    """A graph of qubits that takes programs within its ranges."""

    reproducible = True

    def __init__(self, name: str, graph: Any, properties: Mapping[str, Any], simulated: bool) -> None:
        self.name, self.graph, self.simulated = name, graph, simulated
        self.fingerprint = hash((tuple(graph), tuple(graph.edges)))
        self.properties = {**ADVANTAGE, **properties}
        if "j_range" in properties and "extended_j_range" not in properties:
            self.properties["extended_j_range"] = properties["j_range"]
        self._groups: dict[tuple[int, int], int] = {}
        if "per_group_coupling_range" in properties and graph.graph.get("family") == "zephyr":
            from dwave.system.coupling_groups import coupling_groups

            groups = enumerate(coupling_groups(graph))
            self._groups = {coupler: number for number, couplers in groups for coupler in couplers}

    def load(self, program: Program) -> float:
        """The largest share of its range that a field, a coupling or a total of couplings takes.

        Advantage limits the total at each qubit, and Advantage2 that of each half of a qubit's couplers.
        """
        total_range, owners = "per_qubit_coupling_range", program.couplers.ravel()
        if self._groups:
            ends = program.qubits[program.couplers].tolist()
            numbers = [self._groups.get(coupler, 0) for p, q in ends for coupler in ((p, q), (q, p))]
            total_range, owners = "per_group_coupling_range", np.array(numbers, int)
        limited = {
            "h_range": program.fields,
            "extended_j_range": program.couplings,
            total_range: np.bincount(owners, program.couplings.repeat(2)),
        }
        return max(
            float((values[:, None] / self.properties[name]).max(initial=0))
            for name, values in limited.items()
        )

    def check_settings(self, reads: int, anneal_time: float) -> None:
        for option, value, name in (
            ("reads", reads, "num_reads_range"),
            ("anneal_time", anneal_time, "annealing_time_range"),
        ):
            low, high = self.properties[name]
            if not low <= value <= high:
                raise kofn.InputError(
                    f"On {self.name}, {option} must be from {low:g} to {high:,g}; got {value:g}."
                )

    def run(
        self, program: Program, reads: int, anneal_time: float, seed: int, deadline: kofn.Deadline
    ) -> Iterator[np.ndarray]:
        """Yield the reads in batches, as rows of spins."""
        self.check_settings(reads, anneal_time)
        if (load := self.load(program)) > 1:
            raise kofn.LimitError(f"The program is {load:.3g} times as strong as {self.name} allows.")
        if not all(self.graph.has_edge(*pair) for pair in program.qubits[program.couplers].tolist()):
            raise kofn.LimitError(f"The program uses a coupler that {self.name} does not have.")
        return self._batches(program, reads, anneal_time, np.random.default_rng(seed), deadline)

    @abstractmethod
    def _batches(
        self, program: Program, reads: int, anneal_time: float, rng: Any, deadline: kofn.Deadline
    ) -> Iterator[np.ndarray]: ...


class SimulatedDevice(Device):
    """Classical simulated annealing of the physical qubits, on a P16 with none missing."""

    def __init__(self) -> None:
        import dwave.graphs

        super().__init__("the simulated Pegasus P16", dwave.graphs.pegasus_graph(16), {}, simulated=True)
        idle = Program(np.array([min(self.graph)]), np.zeros(1), np.empty((0, 2), int), np.empty(0))
        next(self.run(idle, 1, 1.0, 0, kofn.Deadline(None)))  # Compiles the kernel.

    def _batches(
        self, program: Program, reads: int, anneal_time: float, rng: Any, deadline: kofn.Deadline
    ) -> Iterator[np.ndarray]:
        schedule = np.geomspace(*_INVERSE_TEMPERATURES, round(SWEEPS_PER_MICROSECOND * anneal_time))
        stretches = np.array_split(schedule, 1 + len(schedule) * len(program.qubits) // _UPDATES_PER_CALL)
        for size in _batch_sizes(reads, kofn.Replicas.count):
            replicas = kofn.Replicas(program.fields, program.couplers, program.couplings, rng)
            for stretch in stretches:
                if deadline.check():
                    raise OutOfTimeError("annealing")
                replicas.sweep(stretch)
            yield replicas.spins.T[:size].astype(np.int8)


class SamplerDevice(Device):
    """A structured dimod sampler, such as `DWaveSampler`."""

    def __init__(self, sampler: Any) -> None:
        import networkx

        if "topology" in sampler.properties and hasattr(sampler, "to_networkx_graph"):
            graph = sampler.to_networkx_graph()
        else:
            graph = networkx.Graph(list(sampler.edgelist))
            graph.add_nodes_from(sampler.nodelist)
        if not all(isinstance(qubit, int) for qubit in graph):
            raise kofn.InputError("The device's qubits must be labelled with whole numbers.")
        name = str(sampler.properties.get("chip_id", type(sampler).__name__))
        is_hardware = sampler.properties.get("category") == "qpu" and not name.startswith("Mock")
        super().__init__(name, graph, sampler.properties, simulated=not is_hardware)
        self._sampler, self.reproducible = sampler, "seed" in sampler.parameters

    def _batches(
        self, program: Program, reads: int, anneal_time: float, rng: Any, deadline: kofn.Deadline
    ) -> Iterator[np.ndarray]:
        available = self.properties["problem_run_duration_range"][1] - _PROGRAMMING_MICROSECONDS
        for size in _batch_sizes(reads, int(available / (anneal_time + _READOUT_MICROSECONDS))):
            if deadline.check():
                raise OutOfTimeError("annealing")
            wanted = {
                "num_reads": size,
                "annealing_time": anneal_time,
                "auto_scale": False,
                "seed": int(rng.integers(2**31)),
            }
            taken = {name: value for name, value in wanted.items() if name in self._sampler.parameters}
            job = functools.partial(self._job, program, taken)
            with vendor_errors(f"{self.name} failed"):
                spins = wait_for(job, deadline, f"waiting for {self.name}")
            yield spins

    def _job(self, program: Program, parameters: Mapping[str, Any]) -> np.ndarray:
        return program.spins(self._sampler.sample(program.bqm(), **parameters))


def _batch_sizes(total: int, most: int) -> list[int]:
    most = max(most, 1)
    return [min(most, total - done) for done in range(0, total, most)]


def checked_device(device: Any, chip: str | None) -> Any:
    if chip is not None and device != "qpu":
        raise kofn.InputError("chip names one of D-Wave's paid annealers, so it needs device='qpu'.")
    is_sampler = all(hasattr(device, name) for name in ("sample", "nodelist", "edgelist"))
    if isinstance(device, type) or not (is_sampler or device in ("simulated", "qpu")):
        raise kofn.InputError(
            "device must be 'simulated', 'qpu' (D-Wave's paid hardware) or a structured dimod sampler; "
            f"got {device!r}."
        )
    return device


@functools.cache
def simulated_device() -> SimulatedDevice:
    return SimulatedDevice()


@contextmanager
def open_device(device: Any, chip: str | None, deadline: kofn.Deadline) -> Iterator[Device]:
    """The device that a `device` option stands for. Only "qpu" opens a connection."""
    if device == "simulated":
        yield simulated_device()
    elif device == "qpu":
        from dwave.system import DWaveSampler

        advice = " Run `dwave config create` or set DWAVE_API_TOKEN, or use device='simulated'."
        with vendor_errors("No D-Wave annealer could be opened", advice):
            # Any solver= would overrule the one in the user's configuration.
            connect = DWaveSampler if chip is None else functools.partial(DWaveSampler, solver=chip)
            sampler = wait_for(connect, deadline, "connecting to D-Wave")
        try:
            yield SamplerDevice(sampler)
        finally:
            # Closing waits for any job that was abandoned.
            threading.Thread(target=sampler.close, daemon=True).start()
    else:
        yield SamplerDevice(device)
