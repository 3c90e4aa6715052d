"""Searches for chains that the clock and Ctrl-C can leave at once, and the cliques that were found."""

import contextlib
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import Any

import kofn
from kofn_dwave_anneal import mining
from kofn_dwave_anneal.devices import Device, SimulatedDevice
from kofn_dwave_anneal.waiting import POLL_SECONDS, OutOfTimeError

Chains = list[list[int]]

MAX_CLIQUE = 255
_FAMILIES = ("chimera", "pegasus", "zephyr")
_FEW_QUBITS = 1000
_REMEMBERED = 256


class Search:
    """A function of `mining` at work in another process, which ends with `close` or with this one."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        with contextlib.ExitStack() as held:
            request, self._output, self._errors = (
                held.enter_context(tempfile.TemporaryFile()) for _ in range(3)
            )
            pickle.dump((function.__name__, arguments), request)
            request.seek(0)
            command = [sys.executable, "-P", mining.__file__]
            self._process = held.enter_context(
                subprocess.Popen(command, stdin=request, stdout=self._output, stderr=self._errors)
            )
            held.callback(self._process.kill)
            self.close = weakref.finalize(self, held.pop_all().close)

    def result(self, deadline: kofn.Deadline) -> Any:
        while self._process.poll() is None:
            if deadline.check():
                raise OutOfTimeError("embedding")
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL_SECONDS)
        self._output.seek(0)
        self._errors.seek(0)
        if status := self._process.returncode:
            said = self._errors.read().decode(errors="replace")[-300:]
            raise kofn.SolverError(f"minorminer ended with status {status}. {said}".strip())
        return pickle.load(self._output)


_cliques: dict[tuple[int, int], Chains] = {}
_unfinished: dict[tuple[int, int], Search] = {}
_lock = threading.Lock()


def is_quick_to_search(device: Device) -> bool:
    """A clique takes seconds to find on a large chip that has lost some couplers."""
    return isinstance(device, SimulatedDevice) or len(device.graph) <= _FEW_QUBITS


def clique(device: Device, size: int, deadline: kofn.Deadline) -> Chains:
    """Chains that couple every two of `size` variables, or none. Each graph is searched once for a size."""
    if not 0 < size <= MAX_CLIQUE or device.graph.graph.get("family") not in _FAMILIES:
        return []
    key = device.fingerprint, size
    if (chains := _cliques.get(key)) is None:
        is_quick = is_quick_to_search(device)
        chains = mining.find_clique(size, device.graph) if is_quick else _awaited(key, device, deadline)
        if len(_cliques) >= _REMEMBERED:
            _cliques.clear()
        _cliques[key] = chains
    return chains


def _awaited(key: tuple[int, int], device: Device, deadline: kofn.Deadline) -> Chains:
    """A search that outlasts the time limit goes on, so that a later solve need not start again."""
    with _lock:
        search = _unfinished.pop(key, None) or Search(mining.find_clique, key[1], device.graph)
    try:
        return search.result(deadline)
    except OutOfTimeError:
        _unfinished[key] = search
        raise
    finally:
        if _unfinished.get(key) is not search:
            search.close()
