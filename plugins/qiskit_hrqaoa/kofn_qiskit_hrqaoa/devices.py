"""Devices, by name or as Qiskit backends. Only IBM's own reach the network."""

import functools
import re
from typing import Any, TypeAlias

import kofn

IDEAL = "aer"
DEFAULT_LATTICE = "fake_fez"

# A name or a qiskit.providers.BackendV2. Naming the class would import Qiskit with the entry point.
Device: TypeAlias = Any


def check_device(device: Device) -> None:
    if not isinstance(device, str):
        from qiskit.providers import BackendV2

        if isinstance(device, BackendV2):
            return
    elif re.fullmatch(r"aer|(fake|ibm)_[a-z0-9_]+", device):
        return
    raise kofn.InputError(
        f"There is no device {device!r}. Use aer (simulated, without noise), fake_fez or another fake_ name "
        "(simulated, with that device's noise), an IBM device such as ibm_fez (paid), or a Qiskit backend."
    )


def name_of(device: Device) -> str:
    return device if isinstance(device, str) else str(device.name)


def is_paid(device: Device) -> bool:
    if isinstance(device, str):
        return device.startswith("ibm_")
    from qiskit_ibm_runtime import IBMBackend

    return isinstance(device, IBMBackend)


def is_aer(device: Device) -> bool:
    """Whether it is Aer itself, whose noise is not a calibration's."""
    if isinstance(device, str):
        return device == IDEAL
    from qiskit_aer import AerSimulator

    return isinstance(device, AerSimulator)


def has_lattice(device: Device) -> bool:
    """False for a simulator in which any two qubits can share a gate."""
    return not is_aer(device) or getattr(device, "coupling_map", None) is not None


@functools.cache
def fake_backend(device: str) -> Any:
    """IBM's stored calibration of a device."""
    from qiskit_ibm_runtime import fake_provider

    fakes = {getattr(kind, "backend_name", None): kind for kind in vars(fake_provider).values()}
    if device not in fakes:
        known = ", ".join(sorted(name for name in fakes if isinstance(name, str)))
        raise kofn.InputError(f"There is no simulated device {device!r}. They are: aer, {known}.")
    return fakes[device]()


def connect(device: Device) -> tuple[Any, Any]:
    """The service of the user's saved IBM account, and the device on it."""
    import qiskit_ibm_runtime

    if not isinstance(device, str):
        return device.service, device
    try:
        service = qiskit_ibm_runtime.QiskitRuntimeService()
        return service, service.backend(device)
    except Exception as error:
        # A login error may quote the credentials, so only its kind is passed on.
        raise kofn.SolverError(
            f"Cannot open {device} ({type(error).__name__}). Check the name, the network, and the account "
            "saved with QiskitRuntimeService.save_account. device=fake_fez simulates a device for free."
        ) from None


def target_of(device: Device) -> Any:
    """The device's gates and their errors. One that has no lattice borrows Fez's."""
    if not has_lattice(device):
        return fake_backend(DEFAULT_LATTICE).target
    if not isinstance(device, str):
        return device.target
    return (connect(device)[1] if is_paid(device) else fake_backend(device)).target
