"""QAOA circuits made of Pauli-Z phasors."""

import math
from collections.abc import Iterator, Sequence

import cirq

import kofn
from kofn_cirq_hrqaoa.phasors import constant_depth_phasor, plain_phasor


def qaoa_circuit(
    hamiltonian: kofn.Hamiltonian,
    gammas: Sequence[float],
    betas: Sequence[float],
    phasor: str = "plain",
    *,
    mixer: kofn.qaoa.Mixer = "x",
    k: int | None = None,
) -> cirq.Circuit:
    """The gates of a `kofn.qaoa.Circuit`, without its final measurements.

    Args:
        hamiltonian: Its variable i is `cirq.LineQubit(i)`.
        gammas: The cost angle of each layer.
        betas: The mixer angle of each layer.
        phasor: "plain", or "constant-depth", with which the terms share one row of ancillas.
        mixer: "x", or "xy-ring" or "xy-complete", which start from a Dicke state.
        k: The count that an XY mixer keeps.

    Raises:
        InputError: If the angles do not pair up, an XY mixer has no k, or there is no such phasor.

    Example:
        >>> len(qaoa_circuit(kofn.Hamiltonian.from_spin({(0, 1): 1.0}), [0.3], [-0.4]))
        5
    """
    return cirq.Circuit(
        qaoa_operations(kofn.qaoa.Circuit(hamiltonian, gammas, betas, mixer=mixer, k=k), phasor)
    )


def qaoa_operations(circuit: kofn.qaoa.Circuit, phasor: str) -> Iterator[cirq.Operation]:
    if phasor not in ("plain", "constant-depth"):
        raise kofn.InputError(f"phasor must be 'plain' or 'constant-depth'; got {phasor!r}.")
    qubits = cirq.LineQubit.range(circuit.n)
    terms = [(term, weight) for term, weight in circuit.hamiltonian.spin_terms().items() if term]
    yield from cirq.H.on_each(qubits) if circuit.k is None else _dicke_state(qubits, circuit.k)
    for layer, (gamma, beta) in enumerate(zip(circuit.gammas, circuit.betas, strict=True)):
        for number, (term, weight) in enumerate(terms):
            rotation = ("Z" * len(term), gamma * weight, [qubits[variable] for variable in term])
            if phasor == "plain" or len(term) == 1:
                yield from plain_phasor(*rotation).all_operations()
            else:
                yield from constant_depth_phasor(*rotation, key=f"l{layer}t{number}").all_operations()
        if circuit.k is None:
            yield from cirq.rx(2 * beta).on_each(qubits)
        for first, second in circuit.pairs:
            yield cirq.ISWAP(qubits[first], qubits[second]) ** (-2 * beta / math.pi)


def _dicke_state(qubits: Sequence[cirq.Qid], k: int) -> Iterator[cirq.Operation]:
    """The equal sum of all states with k bits set (Bärtschi and Eidenbenz, 2019).

    The set bits start as a block at the top. Each qubit in turn, from the top, keeps its bit with the chance
    that a random selection would give it, and otherwise hands it to the far end of the block.
    """
    yield from cirq.X.on_each(qubits[len(qubits) - k :])
    for decided, top in enumerate(range(len(qubits) - 1, 0, -1)):
        for length in range(max(1, k - decided), min(k, top) + 1):
            end = qubits[top - length]
            block_ends = {qubits[top], qubits[top - length + 1]}
            angle = 2 * math.acos(math.sqrt(length / (top + 1)))
            yield cirq.CNOT(end, qubits[top])
            yield cirq.ry(angle)(end).controlled_by(*sorted(block_ends))
            yield cirq.CNOT(end, qubits[top])
