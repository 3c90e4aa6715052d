"""Jobs on Aer, with or without a device's noise."""

import dataclasses
import functools
import multiprocessing
import signal
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from joblib.externals import loky
from qiskit.exceptions import QiskitError
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator

import kofn
from kofn_qiskit_hrqaoa import devices, matrix_product
from kofn_qiskit_hrqaoa.compiling import Compiled
from kofn_qiskit_hrqaoa.jobs import Method, wait_until
from kofn_qiskit_hrqaoa.placement import checked_layout
from kofn_qiskit_hrqaoa.targets import Calibration, cut_target, scale_noise

MAX_QUBITS = 26
MAX_NOISY_QUBITS = 13
# Gates times amplitudes: about a second.
_QUICK_WORK = 4e8
_IDLE_SECONDS = 10


class Simulation:
    """Aer holds the interpreter while it runs, so long jobs go to a process that can be stopped.

    Attributes:
        target: The couplers that circuits must keep to, if any.
    """

    def __init__(self, device: devices.Device, method: Method, noise_scale: float) -> None:
        self.target = devices.target_of(device) if devices.has_lattice(device) else None
        self._name, self._method, self._noise_scale = devices.name_of(device), method, noise_scale
        self._given = device if isinstance(device, AerSimulator) else None
        self._worker: Any = None

    def aer_method(self, circuit: kofn.qaoa.Circuit) -> str:
        """The method that suits the circuit, or "given" to leave it all to the user's simulator."""
        if self._given is not None:
            options = self._given.options
            if self.target is not None or options.noise_model is not None:
                return "given"
            if options.method == matrix_product.METHOD:
                return matrix_product.METHOD
            if options.method != "automatic" or circuit.n <= MAX_QUBITS:
                return "given"
        most = MAX_QUBITS if self.target is None else MAX_NOISY_QUBITS
        if circuit.n <= most:
            return "statevector" if self.target is None else "density_matrix"
        if matrix_product.is_sparse(circuit):
            return matrix_product.METHOD
        raise kofn.LimitError(
            f"Unless the circuit is sparse, the simulated device {self._name} takes up to {most} variables; "
            f"got {circuit.n:,}. Set sparsifier=heavy-hex with the X mixer, use fewer (pool_size, when "
            "selecting), or use the solver hrqaoa, which takes any number at p = 1."
        )

    def run(
        self,
        aer_method: str,
        layout: list[int] | None,
        compiled: Compiled,
        terms: Sequence[kofn.qaoa.Term],
        seed: int,
        deadline: kofn.Deadline,
    ) -> kofn.qaoa.Correlations:
        noise = None
        if self.target is None and layout:  # Only the order of a matrix-product state depends on it.
            compiled = dataclasses.replace(compiled, physical=checked_layout(layout, len(compiled.readout)))
        if self.target is not None and self._given is not None:
            compiled = compiled.on_whole(self.target)  # Its noise model goes by the device's numbers.
        elif self.target is not None:  # The whole device would not fit in memory.
            noise = scale_noise(cut_target(self.target, compiled.physical), self._noise_scale)
        simulate = matrix_product.simulate if aer_method == matrix_product.METHOD else _through_primitives
        task = functools.partial(
            simulate, self._method, compiled, terms, noise, self._given, seed, kofn.thread_count()
        )
        has_noise = self.target is not None or (self._given and self._given.options.noise_model)
        amplitudes = (4 if has_noise else 2) ** len(compiled.readout)
        runs = self._method.copies * sum(self._method.noise_factors)
        is_quick = runs * len(compiled.circuit) * amplitudes < _QUICK_WORK
        try:
            if is_quick or multiprocessing.current_process().daemon:  # A Dask worker may have no children.
                return task(deadline)
            return self._in_own_process(task, deadline)
        except QiskitError as error:
            raise kofn.SolverError(f"{self._name} could not run the circuit: {error}") from error

    def _in_own_process(
        self, task: Callable[[kofn.Deadline], kofn.qaoa.Correlations], deadline: kofn.Deadline
    ) -> kofn.qaoa.Correlations:
        if self._worker is None:
            self._worker = loky.ProcessPoolExecutor(
                1, timeout=_IDLE_SECONDS, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
            )
            weakref.finalize(self, self._worker.shutdown, kill_workers=True)
        try:
            future = self._worker.submit(task, kofn.Deadline(None))
            wait_until(future.done, deadline)
            return future.result()
        except BaseException as error:
            self._worker.shutdown(kill_workers=True)
            self._worker = None
            if isinstance(error, loky.BrokenProcessPool):
                raise kofn.SolverError("The simulator's process died. Is there enough memory?") from error
            raise


def _through_primitives(
    method: Method,
    compiled: Compiled,
    terms: Sequence[kofn.qaoa.Term],
    noise: Target | None,
    given: AerSimulator | None,
    seed: int,
    threads: int,
    deadline: kofn.Deadline,
) -> kofn.qaoa.Correlations:
    if given is not None:
        simulator = given
    elif noise is None:
        simulator = AerSimulator(method="statevector", max_parallel_threads=threads)
    else:
        calibration = Calibration(noise)
        simulator = AerSimulator.from_backend(
            calibration, method="density_matrix", max_parallel_threads=threads
        )
    job = method.submit(simulator, compiled, terms, {"simulator": {"seed_simulator": seed}})
    wait_until(job.in_final_state, deadline)
    return method.read(job.result(), terms)
