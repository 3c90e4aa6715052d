"""The solver's options."""

import copy
import functools
import importlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

import kofn
from kofn_qiskit_hrqaoa import devices
from kofn_qiskit_hrqaoa.heavy_hex import HeavyHex

MAX_SHOTS = 1_000_000


@dataclass(kw_only=True, eq=False)
class QiskitHrqaoa(kofn.qaoa.TransferSolver):
    """Hyper-RQAOA on Qiskit: simulated by Aer, with or without noise, or on a named IBM device.

    Attributes:
        device: "aer", a "fake_" device for its noise, an "ibm_" device, which costs money, or a Qiskit
            backend. An `AerSimulator` runs as it is, an `IBMBackend` is paid, and any other is simulated.
        noise_scale: Multiplies the errors and the rates of relaxation in a simulated device's calibration.
        route: The Qiskit primitive that measures the correlations.
        mitigation: Of the readout (trex), of the two-qubit gates (zne), or both.
        shots: For each circuit.
        ledger: The file in which paid jobs are kept.
        max_shots: The budget: the most paid shots that the ledger may hold, over all its runs.
    """

    name = "qiskit-hrqaoa"

    device: devices.Device = devices.IDEAL
    noise_scale: NonNegativeFloat = 1.0
    route: Literal["sampler", "estimator"] = "sampler"
    mitigation: Literal["none", "trex", "zne", "trex+zne"] = "none"
    shots: Annotated[int, Field(ge=1, le=MAX_SHOTS)] = 32_768
    ledger: Path | str = "kofn-jobs.json"
    max_shots: PositiveInt = 500_000

    def __post_init__(self) -> None:
        devices.check_device(self.device)
        if self.noise_scale != 1 and (devices.is_paid(self.device) or devices.is_aer(self.device)):
            raise kofn.InputError(
                f"noise_scale needs a device that is simulated from its calibration, such as fake_fez; got "
                f"{devices.name_of(self.device)}."
            )
        super().__post_init__()

    @property
    def ledger_path(self) -> Path:
        return Path(self.ledger).expanduser()

    def make_sparsifier(self) -> kofn.Sparsifier | None:
        if self.sparsifier == HeavyHex.name:
            options = {"device": self.device, **(self.sparsifier_options or {})}
            made = kofn.make_part("sparsifier", HeavyHex.name, options)
        else:
            made = super().make_sparsifier()
        if not isinstance(made, HeavyHex) or not devices.has_lattice(self.device):
            return made
        if (theirs := devices.name_of(made.device)) != (ours := devices.name_of(self.device)):
            raise kofn.InputError(f"heavy-hex is set to {theirs}, and the solver to {ours}.")
        if devices.is_paid(self.device):
            from kofn_qiskit_hrqaoa.hardware import pinned_couplers

            made = copy.copy(made)
            made.read_couplers = functools.partial(pinned_couplers, self.ledger_path)
        return made

    def default_pool_size(self) -> int | None:
        return 16 if not devices.has_lattice(self.device) or devices.is_paid(self.device) else 8

    def prepare(self, problem: kofn.Problem) -> None:
        super().prepare(problem)
        importlib.import_module("kofn_qiskit_hrqaoa.backend")

    def solve(self, problem: kofn.Problem, *, time_limit: float | None, seed: int) -> kofn.Answer:
        if self.sparsifier is None and "layout" in problem.hints:
            # The penalty would bring back every ZZ term that heavy-hex has dropped.
            hinted = HeavyHex.from_hints(problem.hints, problem.n, self.device)
            if devices.is_paid(hinted.device) and hinted.device != self.device:  # Only the user names one.
                raise kofn.InputError(
                    f"The problem's layout is for {hinted.device}; device is {devices.name_of(self.device)}."
                )
            return replace(self, sparsifier=hinted).solve(problem, time_limit=time_limit, seed=seed)
        return super().solve(problem, time_limit=time_limit, seed=seed)

    def backend(self) -> kofn.qaoa.Backend:
        from kofn_qiskit_hrqaoa.backend import QiskitBackend

        return QiskitBackend(
            self.device,
            noise_scale=self.noise_scale,
            route=self.route,
            mitigation=self.mitigation,
            shots=self.shots,
            ledger=self.ledger_path,
            max_shots=self.max_shots,
        )
