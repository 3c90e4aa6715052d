"""From a QAOA circuit to one in a device's own instructions (its ISA)."""

import functools
from dataclasses import dataclass

import networkx as nx
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import Target
from qiskit_ibm_runtime.utils.utils import is_isa_circuit

import kofn
from kofn_qiskit_hrqaoa import devices
from kofn_qiskit_hrqaoa.circuits import qaoa_circuit
from kofn_qiskit_hrqaoa.placement import (
    check_connected,
    checked_layout,
    couplers_between,
    lattice_of,
    quiet_regions,
)
from kofn_qiskit_hrqaoa.targets import cut_target, working_couplers


@dataclass(frozen=True)
class Compiled:
    """A circuit without measurements.

    Attributes:
        readout: The qubit of `circuit` that holds each variable at the end.
        physical: The device's number for each qubit of `circuit`.

    Example:
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> Compiled(bell, readout=[0, 1], physical=[4, 5]).two_qubit_depth
        1
    """

    circuit: QuantumCircuit
    readout: list[int]
    physical: list[int]

    @property
    def two_qubit_gates(self) -> int:
        """How many there are, routing included."""
        return self.circuit.num_nonlocal_gates()

    @property
    def two_qubit_depth(self) -> int:
        """The longest chain of two-qubit gates."""
        return self.circuit.depth(lambda step: len(step.qubits) == 2)

    def on_whole(self, target: Target) -> "Compiled":
        """The same circuit, as wide as the device and in its numbering."""
        whole = QuantumCircuit(target.num_qubits).compose(self.circuit, self.physical)
        return Compiled(whole, [self.physical[q] for q in self.readout], list(range(target.num_qubits)))


def compile_circuit(circuit: kofn.qaoa.Circuit, device: devices.Device = devices.DEFAULT_LATTICE) -> Compiled:
    """What the solver would run on a device.

    Args:
        circuit: A layout in its hints, as `heavy-hex` leaves, is kept.
        device: A name or a Qiskit backend, as for the solver.

    Returns:
        The gates, on just the qubits that they use.

    Raises:
        InputError: If there is no such device, or the layout is for another.
        LimitError: If the device has too few qubits.

    Example:
        >>> circuit = kofn.qaoa.Circuit(kofn.Hamiltonian.from_spin({(0, 1): 1.0}), [0.3], [-0.4])
        >>> compile_circuit(circuit, "fake_manila").two_qubit_gates
        2
    """
    devices.check_device(device)
    return compile_for(circuit, device, devices.target_of(device) if devices.has_lattice(device) else None)


def compile_for(circuit: kofn.qaoa.Circuit, device: devices.Device, target: Target | None) -> Compiled:
    """Without a target every pair of qubits is coupled."""
    in_order, name = list(range(circuit.n)), devices.name_of(device)
    gates_along = functools.partial(
        qaoa_circuit, circuit.hamiltonian, circuit.gammas, circuit.betas, mixer=circuit.mixer, k=circuit.k
    )
    placed = "layout" in circuit.hints
    if target is None:
        pairs = circuit.hamiltonian.arrays("spin").get(2)
        gates = gates_along(pairs.indices.tolist() if placed and pairs else ()).decompose("xx_plus_yy")
        if noise := getattr(getattr(device, "options", None), "noise_model", None):
            # Any other gate would run free of noise.
            basis = sorted(get_standard_gate_name_mapping().keys() & set(noise.basis_gates))
            gates = transpile(gates, basis_gates=basis, optimization_level=1, seed_transpiler=0)
        return Compiled(gates, in_order, in_order)
    lattice = lattice_of(working_couplers(target), circuit.n, name)
    physical = _hinted_layout(circuit, name, lattice) if placed else quiet_regions(lattice, circuit.n)[0]
    native = transpile(
        gates_along(couplers_between(lattice, physical) if placed else ()),
        target=cut_target(target, physical),
        initial_layout=in_order if placed else None,
        optimization_level=2,
        seed_transpiler=0,
    )
    compiled = Compiled(native, native.layout.final_index_layout() if native.layout else in_order, physical)
    check_isa(compiled.on_whole(target).circuit, target)
    return compiled


def check_isa(circuit: QuantumCircuit, target: Target) -> None:
    """Qiskit's primitives do not check, and a simulator would run a stray gate free of noise."""
    if fault := is_isa_circuit(circuit, target):
        raise kofn.SolverError(f"The device cannot run this circuit. {fault}")


def _hinted_layout(circuit: kofn.qaoa.Circuit, device: str, lattice: nx.Graph) -> list[int]:
    if (made_for := circuit.hints.get("device", device)) != device:
        raise kofn.InputError(f"The sparsifier's layout is for {made_for}, and the device is {device}.")
    layout = checked_layout(circuit.hints["layout"], circuit.n)
    check_connected(layout, lattice, device)
    return layout
