"""The Dicke state, by Bärtschi and Eidenbenz's construction: k (n - k) rotations and no ancilla."""

import math

from qiskit import QuantumCircuit


def dicke_state(n: int, k: int) -> QuantumCircuit:
    """From |0...0>, the equal sum of all states with k of the n qubits set.

    The set bits start as a block at the top. Each qubit in turn, from the top, keeps its bit with the
    chance that a random selection would give it, and otherwise hands it to the far end of the block.
    """
    circuit = QuantumCircuit(n)
    for qubit in range(n - k, n):
        circuit.x(qubit)
    for left in range(n, 1, -1):
        top = left - 1
        for block in range(max(1, k - (n - left)), min(k, top) + 1):
            below, angle = top - block, 2 * math.acos(math.sqrt(block / left))
            circuit.cx(below, top)
            # RY(angle) where the controls are all set. The block's lowest bit tells its length.
            controls = [top] if block == 1 else [top, below + 1]
            for step, control in enumerate(2 * controls):
                circuit.ry((-1) ** step * angle / (2 * len(controls)), below)
                circuit.cx(control, below)
            circuit.cx(below, top)
    return circuit
