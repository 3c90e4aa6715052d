"""The Pauli phasor exp(-i angle P), as a CNOT ladder and in constant depth."""

import itertools
from collections.abc import Sequence

import cirq
import sympy

import kofn

_TO_Z = {"X": cirq.H, "Y": cirq.X**0.5}


def plain_phasor(paulis: str, angle: float, qubits: Sequence[cirq.Qid] | None = None) -> cirq.Circuit:
    """exp(-i angle P) with no ancilla: a ladder of CNOTs gathers the parity, and a second undoes that.

    Args:
        paulis: One of I, X, Y and Z for each qubit, such as "ZZZ".
        angle: In radians.
        qubits: By default every other site in row 0 of a grid.

    Raises:
        InputError: If `paulis` has another letter or only I, or does not match `qubits`.

    Example:
        >>> len(plain_phasor("Z" * 10, 0.3))
        19
    """
    data = _data_qubits(paulis, qubits)
    active = [qubit for qubit, pauli in zip(data, paulis, strict=True) if pauli != "I"]
    gather = [*_to_z_basis(paulis, data), *(cirq.CNOT(*pair) for pair in itertools.pairwise(active))]
    return cirq.Circuit(gather, cirq.rz(2 * angle)(active[-1]), cirq.inverse(gather))


def constant_depth_phasor(
    paulis: str, angle: float, qubits: Sequence[cirq.Qid] | None = None, key: str = "phasor"
) -> cirq.Circuit:
    """exp(-i angle P) in a depth that does not grow with P, whatever the measurements give.

    It takes 2 len(paulis) - 1 ancillas in |0>, in row 1 of a grid, and resets them. With the default
    `qubits`, every CNOT joins two neighbours, and an I bridges a gap between distant qubits.

    Args:
        paulis: One of I, X, Y and Z for each qubit, such as "ZZZ".
        angle: In radians.
        qubits: By default every other site in row 0 of a grid.
        key: Starts the measurements' names. Phasors in one circuit each need their own.

    Raises:
        InputError: If `paulis` has another letter or only I, or `qubits` do not match it or lie in row 1.

    Example:
        >>> len(constant_depth_phasor("Z" * 10, 0.3))
        9
    """
    data = _data_qubits(paulis, qubits)
    row = cirq.GridQubit.rect(1, 2 * len(data) - 1, top=1)
    if set(row) & set(data):
        raise kofn.InputError("Row 1 of the grid is for the ancillas. Put the qubits elsewhere.")
    sites, links = row[::2], row[1::2]
    holder, others = sites[0], sites[1:]
    active = [position for position, pauli in enumerate(paulis) if pauli != "I"]
    name = {ancilla: f"{key}_{ancilla.col}" for ancilla in row}

    def measure(ancillas: Sequence[cirq.GridQubit]) -> list[cirq.Operation]:
        return [cirq.measure(ancilla, key=name[ancilla]) for ancilla in ancillas]

    def if_odd(operation: cirq.Operation, ancillas: Sequence[cirq.GridQubit]) -> cirq.Operation:
        ones = sum(sympy.Symbol(name[ancilla]) for ancilla in ancillas)
        return operation.with_classical_controls(sympy.Eq(sympy.Mod(ones, 2), 1))

    to_z = _to_z_basis(paulis, data)
    layers = [
        to_z,
        # Each site takes its qubit's bit and both links' random bits, which cancel in the sum over sites.
        [*cirq.H.on_each(links), *(cirq.CNOT(data[i], sites[i]) for i in active)],
        list(map(cirq.CNOT, links, sites)),
        list(map(cirq.CNOT, links, others)),
        # So once the other sites are known, a flip leaves the whole parity in the holder.
        [*measure(others), *cirq.H.on_each(links)],
        [*measure(links), *([if_odd(cirq.X(holder), others)] if others else [])],
        [cirq.rz(2 * angle)(holder)],
        # The holder and each link hold the parity of the qubits to their right. Measured along X, they
        # leave only a Z on those qubits.
        [cirq.H(holder)],
        measure([holder]),
        [*(if_odd(cirq.Z(data[i]), [holder, *links[:i]]) for i in active), *cirq.reset_each(*row)],
        [operation**-1 for operation in to_z],
    ]
    return cirq.Circuit(cirq.Moment(layer) for layer in layers if layer)


def _data_qubits(paulis: str, qubits: Sequence[cirq.Qid] | None) -> Sequence[cirq.Qid]:
    if not isinstance(paulis, str) or set(paulis) - set("IXYZ") or not paulis.strip("I"):
        raise kofn.InputError(f"paulis must be letters from I, X, Y and Z, and not all I; got {paulis!r}.")
    if qubits is None:
        return [cirq.GridQubit(0, 2 * position) for position in range(len(paulis))]
    if not len(set(qubits)) == len(qubits) == len(paulis):
        raise kofn.InputError(f"{paulis!r} needs {len(paulis)} distinct qubits; got {list(qubits)}.")
    return qubits


def _to_z_basis(paulis: str, data: Sequence[cirq.Qid]) -> list[cirq.Operation]:
    return [_TO_Z[pauli](qubit) for qubit, pauli in zip(data, paulis, strict=True) if pauli in _TO_Z]
