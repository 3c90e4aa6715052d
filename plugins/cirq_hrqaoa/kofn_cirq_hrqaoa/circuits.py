"""QAOA circuits made of Pauli-Z phasors."""

from collections.abc import Iterator, Sequence

import cirq

import kofn
from kofn_cirq_hrqaoa.phasors import constant_depth_phasor, plain_phasor


def qaoa_circuit(
    hamiltonian: kofn.Hamiltonian, gammas: Sequence[float], betas: Sequence[float], phasor: str = "plain"
) -> cirq.Circuit:
    """The state after exp(-i gamma H), then exp(-i beta sum X), for each pair of angles in turn.

    Args:
        hamiltonian: Its variable i is `cirq.LineQubit(i)`.
        gammas: The cost angle of each layer.
        betas: The mixer angle of each layer.
        phasor: "plain", or "constant-depth", with which the terms share one row of ancillas.

    Raises:
        InputError: If the angles do not pair up, or there is no such phasor.

    Example:
        >>> len(qaoa_circuit(kofn.Hamiltonian.from_spin({(0, 1): 1.0}), [0.3], [-0.4]))
        5
    """
    return cirq.Circuit(qaoa_operations(kofn.qaoa.Circuit(hamiltonian, gammas, betas), phasor))


def qaoa_operations(circuit: kofn.qaoa.Circuit, phasor: str) -> Iterator[cirq.Operation]:
    if phasor not in ("plain", "constant-depth"):
        raise kofn.InputError(f"phasor must be 'plain' or 'constant-depth'; got {phasor!r}.")
    qubits = cirq.LineQubit.range(circuit.n)
    terms = [(term, weight) for term, weight in circuit.hamiltonian.spin_terms().items() if term]
    yield from cirq.H.on_each(qubits)
    for layer, (gamma, beta) in enumerate(zip(circuit.gammas, circuit.betas, strict=True)):
        for number, (term, weight) in enumerate(terms):
            rotation = ("Z" * len(term), gamma * weight, [qubits[variable] for variable in term])
            if phasor == "plain" or len(term) == 1:
                yield from plain_phasor(*rotation).all_operations()
            else:
                yield from constant_depth_phasor(*rotation, key=f"l{layer}t{number}").all_operations()
        yield from cirq.rx(2 * beta).on_each(qubits)
