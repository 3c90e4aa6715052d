"""Correlations at depth one for any number of qubits, by sampling a closed formula.

With z uniform over spins, and z^T meaning z with the spins in T flipped,

    <Z_S> = sum over subsets T of S of cos(2 beta)^(|S|-|T|) sin(2 beta)^|T|
            E[z_S cos(gamma (H(z^T) - H(z)) + |T| pi/2)].

The empty T averages to zero and is left out. H(z^T) - H(z) is the sum over the non-empty U in T of (-2)^|U|
times the sum of the terms that contain U. So one sample of every term takes two sweeps over the terms, each
of which visits only a term's own subsets.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.backend import Backend, Circuit, Correlations, OutOfTime, Plan, Term, terms_by_order
from kofn.runtime.checks import whole_number
from kofn.runtime.kernels import is_set, kernel
from kofn.runtime.threads import Deadline, Workers

DEFAULT_SAMPLES = 4096
MAX_SAMPLES = 1_000_000
MAX_SUBSETS = 50_000_000
_LANES = 32
_TASKS = 8


class _Family(NamedTuple):
    """Every non-empty subset of every term, one a row, smallest first.

    Only sets that lie within others need their values stored, and few do, so those stay in the cache.

    Attributes:
        last: Each set's last qubit.
        slots: Where each set's values are stored. Slot 0 is the empty set's, and means nowhere.
        subsets: The slots of each set's subsets in turn, by bit mask, without the set itself.
    """

    sizes: np.ndarray
    coefficients: np.ndarray
    last: np.ndarray
    slots: np.ndarray
    subsets: np.ndarray


class SamplingFormula(Backend):
    """The core's simulator for p = 1 and the X mixer, at any width.

    Args:
        samples: Random spin states to average over. The errors shrink like those of as many shots.

    Example:
        >>> wide = Hamiltonian.from_spin({(0, 999): 1.0})
        >>> circuit = Circuit(wide, [np.pi / 4], [-np.pi / 8])
        >>> SamplingFormula().correlations(circuit, [(0, 999)]).values.round(1).tolist()
        [-1.0]
    """

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.samples = -(-whole_number("samples", samples, 1, MAX_SAMPLES) // _LANES) * _LANES
        self._deadline = Deadline(None)

    def begin(self, plan: Plan) -> None:
        """Refuse a plan that the formula does not hold for, with an `InputError`."""
        self.check_mixer(plan.mixer)
        check_depth(plan.p)
        self._deadline = plan.deadline

    def correlations(self, circuit: Circuit, terms: Sequence[Term], seed: int = 0) -> Correlations:
        """Unbiased estimates, which the seed fixes on any number of threads."""
        self.check_mixer(circuit.mixer)
        check_depth(circuit.p)
        if not terms:
            return Correlations(np.empty(0), np.empty(0))
        family, wanted = _family(circuit.hamiltonian, terms)
        batches = self.samples // _LANES

        def sample(task: int) -> np.ndarray:
            shape = (len(range(task, batches, _TASKS)), circuit.n, _LANES)
            spins = 1 - 2 * np.random.default_rng([seed, task]).integers(2, size=shape, dtype=np.int8)
            return _moments(family, spins, circuit.gammas[0], circuit.betas[0], workers.stop)[wanted]

        with Workers(self._deadline) as workers:
            totals = sum(workers.map(sample, range(min(_TASKS, batches)), "Sampling"), np.zeros(2))
        if self._deadline.reached:
            raise OutOfTime
        means, squares = totals.T / self.samples
        return Correlations(means, np.sqrt((squares - means**2).clip(min=0) / (self.samples - 1)))

    def details(self) -> Mapping[str, Any]:
        """That the run was simulated, by what, and with how many samples."""
        return {"simulated": True, "simulator": "sampling", "samples": self.samples}


def check_depth(p: int) -> None:
    if p != 1:
        raise InputError(f"The sampling formula holds only for p = 1; got p = {p}. Use the state vector.")


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them."""
    order = np.lexsort(rows.T[::-1].astype(np.min_scalar_type(rows.max(initial=0))))
    ordered = rows[order]
    is_new = np.diff(ordered, axis=0, prepend=np.int32(-1)).any(axis=1)
    places = np.empty(len(rows), np.int64)
    places[order] = np.cumsum(is_new) - 1
    return ordered[is_new], places


def _family(hamiltonian: Hamiltonian, terms: Sequence[Term]) -> tuple[_Family, np.ndarray]:
    """The family of the Hamiltonian's terms and `terms`, and the row of each of `terms` in it."""
    own = hamiltonian.arrays("spin")
    asked = {qubits.shape[1]: (places, qubits) for places, qubits in terms_by_order(terms, hamiltonian.n)}
    top = max([1, *own, *asked])
    levels, above, links = [], np.empty((0, top + 1), np.int32), 0
    for size in range(top, 0, -1):
        none = np.empty((0, size), np.int32)
        indices, coefficients = own.get(size, (none, np.empty(0)))
        positions, qubits = asked.get(size, ([], none))
        within = (np.delete(above, position, axis=1) for position in range(size + 1))
        above, places = _distinct_rows(np.concatenate([indices, qubits.astype(np.int32), *within]))
        links += len(above) << size
        if links > MAX_SUBSETS:
            raise LimitError(
                f"The sampling formula takes {MAX_SUBSETS:,} subsets of terms, which is a dense cubic "
                f"problem of 330 variables; {hamiltonian.n:,} variables of order {top} have more. "
                "Use fewer variables, or a sparsifier."
            )
        of_own, of_asked, of_larger = np.split(places, np.cumsum([len(indices), len(qubits)]))
        weights = np.bincount(of_own, coefficients, len(above)).astype(np.float64)
        levels.append((above, weights, positions, of_asked, of_larger.reshape(size + 1, -1)))

    wanted, parts, rows, used = np.empty(len(terms), np.int64), [], 0, 0
    subsets = np.zeros((len(above), 1), np.uint32)
    for size, (sets, weights, positions, of_asked, of_larger) in enumerate(reversed(levels), start=1):
        is_stored = np.bincount(of_larger.ravel(), minlength=len(sets)) > 0
        slots = ((used + np.cumsum(is_stored)) * is_stored).astype(np.uint32)
        parts.append((np.full(len(sets), size), weights, sets[:, -1], slots, subsets.ravel()))
        wanted[positions] = rows + of_asked
        rows, used = rows + len(sets), used + is_stored.sum()
        if size < top:
            subsets = _subsets_of_larger(np.column_stack([subsets, slots]), of_larger)
    return _Family(*map(np.concatenate, zip(*parts, strict=True))), wanted


def _subsets_of_larger(subsets: np.ndarray, without: np.ndarray) -> np.ndarray:
    """The proper subsets of sets of the next size. without[i] has each one's row when it loses qubit i."""
    larger = np.empty((without.shape[1], 2 * subsets.shape[1] - 1), np.uint32)
    masks = np.arange(subsets.shape[1])
    for position, rows in enumerate(without):
        low = masks & ((1 << position) - 1)
        larger[:, low + 2 * (masks - low)] = subsets[rows]
    return larger


@kernel
def _cosine_of_turns(turns: float) -> float:
    """cos(2 pi turns) to 1e-9. Unlike the library's, this compiles to vector instructions."""
    x = 2 * np.pi * (0.25 - abs(turns - np.rint(turns)))
    s = x * x
    tail = 1 / 362880 + s * (-1 / 39916800 + s * (1 / 6227020800))
    return x * (1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * tail))))


@kernel
def _moments(family: _Family, spins: np.ndarray, gamma: float, beta: float, stop: np.ndarray) -> np.ndarray:
    """Each set's sum of samples and sum of their squares. `spins` is batches x qubits x lanes."""
    sizes, coefficients, last, slots, subsets = family
    count, lanes, shape = len(sizes), spins.shape[2], (slots.max() + 1, spins.shape[2])
    signs, phases, cosines = np.ones(shape), np.zeros(shape), np.zeros(shape)
    sign, value, moments = np.empty(lanes), np.empty(lanes), np.zeros((count, 2))
    to_turns, sines, fades = np.ones((3, sizes.max() + 1))
    to_turns[0] = gamma / (2 * np.pi)
    for size in range(1, len(sines)):
        to_turns[size], sines[size] = -2 * to_turns[size - 1], np.sin(2 * beta) * sines[size - 1]
        fades[size] = np.cos(2 * beta) * fades[size - 1]
    stored_sizes = np.zeros(len(signs), np.int64)
    for row in range(count):
        stored_sizes[slots[row]] = sizes[row]

    for batch in range(len(spins)):
        if is_set(stop):
            break
        # Each stored set first gets the sum of the larger terms that contain it.
        phases.fill(0.0)
        start = 0
        for row in range(count):
            width, slot, weight = (1 << sizes[row]) - 1, slots[row], coefficients[row]
            stem, qubit = subsets[start + width // 2], last[row]
            for lane in range(lanes):
                sign[lane] = signs[stem, lane] * spins[batch, qubit, lane]
            if slot:
                for lane in range(lanes):
                    signs[slot, lane] = sign[lane]
            for link in range(start + 1, start + width):
                subset = subsets[link]
                for lane in range(lanes):
                    phases[subset, lane] += weight * sign[lane]
            start += width
        start = 0
        for row in range(count):
            size, slot, weight = sizes[row], slots[row], coefficients[row]
            width, scale, sine = (1 << size) - 1, to_turns[size], sines[size]
            stem, qubit = subsets[start + width // 2], last[row]
            for lane in range(lanes):
                sign[lane] = signs[stem, lane] * spins[batch, qubit, lane]
                value[lane] = scale * (phases[slot, lane] + weight * sign[lane])
            if slot:
                for lane in range(lanes):
                    phases[slot, lane] = value[lane]
            for link in range(start + 1, start + width):
                subset = subsets[link]
                for lane in range(lanes):
                    value[lane] += phases[subset, lane]
            for lane in range(lanes):
                value[lane] = sine * _cosine_of_turns(value[lane] + size / 4)
            if slot:
                for lane in range(lanes):
                    cosines[slot, lane] = value[lane]
            for link in range(start + 1, start + width):
                subset = subsets[link]
                fade = fades[size - stored_sizes[subset]]
                for lane in range(lanes):
                    value[lane] += fade * cosines[subset, lane]
            total = squares = 0.0
            for lane in range(lanes):
                total += sign[lane] * value[lane]
                squares += value[lane] ** 2
            moments[row, 0] += total
            moments[row, 1] += squares
            start += width
    return moments
