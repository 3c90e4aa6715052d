"""One walk under linear constraints, by ejection chains (Glover 1996), as tabu search or as annealing.

A move flips one variable, and then mends each row that this breaks with the cheapest flip in that row. So
it is a swap under a count or a budget, an exchange of two places in an assignment, and takes an indicator
along with its variable. A broken row costs its price times the excess. Prices rise while their rows are
broken and fall while none is, which keeps the walk near the edge of what is feasible.

`slopes` and `couplings` are the energy's first and second differences at the current bits.
"""
# ruff: noqa: NPY002  (In a kernel, np.random is Numba's own generator, one for each thread.)

from typing import Any, NamedTuple

import numpy as np

from kofn.runtime.kernels import is_set, kernel
from kofn.solvers.metropolis import Links

_LONGEST_CHAIN = 256
_PATIENCE = 4  # Flips that a chain may go on without getting cheaper.
_MOST_CANDIDATES = 64  # For one flip of a chain.
SHORTLIST = 12  # A tabu move tries the chains from so many variables, and from one in so many more.
_DRAWS = 8
_OUT_OF_PLAY = 1 << 60
_PRICE_STEP = 1.2
_LOWEST_PRICE = 1e-6  # Of the first.
_PRICES_LOWERED = 8
_REPRICINGS = 6  # The most in a sweep of annealing.
_QUENCH_SWEEPS = 4

# The columns of `ledger`, which has a line for each row. Any excess counts as at least the row's LEAST.
LOWER, UPPER, LEAST, PRICE, HIGHEST_PRICE, TOTAL = COLUMNS = range(6)


class Sparse(NamedTuple):
    """A matrix by lines: the entries starts[i] up to starts[i + 1] belong to line i."""

    starts: np.ndarray
    places: np.ndarray
    weights: np.ndarray


class Model(NamedTuple):
    """An energy and its constraints. `higher` lists the terms above order 2."""

    linear: np.ndarray
    quadratic: np.ndarray
    higher: Links
    by_row: Sparse
    by_variable: Sparse
    ledger: np.ndarray


class _State(NamedTuple):
    """
    Attributes:
        free_from: The move from which each variable may flip again.
        costs: What the chain from each variable cost when it was last tried.
        chain: Scratch for a chain's flips, as `queue` is for the rows that it breaks.
    """

    bits: np.ndarray
    slopes: np.ndarray
    couplings: np.ndarray
    ledger: np.ndarray
    free_from: np.ndarray
    costs: np.ndarray
    chain: np.ndarray
    queue: np.ndarray


@kernel
def _flip(variable: np.int64, model: Model, state: _State) -> float:
    """Flip one bit, update the differences and the rows' totals, and return the change in energy."""
    bits, slopes, couplings, ledger = state.bits, state.slopes, state.couplings, state.ledger
    _, starts, partners, rest, weights = model.higher
    n = len(slopes)
    sign = 1.0 - 2.0 * bits[variable]
    bits[variable] = 1 - bits[variable]
    for other in range(n):
        slopes[other] += sign * couplings[variable, other]
    for link in range(starts[variable], starts[variable + 1]):
        for place in range(rest.shape[1]):
            if rest[link, place] < n:
                weight = sign * weights[link]
                for other in range(rest.shape[1]):
                    if other != place:
                        weight *= bits[rest[link, other]]
                couplings[partners[link], rest[link, place]] += weight
    column_starts, rows, row_weights = model.by_variable
    for entry in range(column_starts[variable], column_starts[variable + 1]):
        ledger[rows[entry], TOTAL] += sign * row_weights[entry]
    return sign * slopes[variable]


@kernel
def _fine(total: float, lower: float, upper: float, least: float) -> float:
    excess = max(lower - total, total - upper)
    return excess + least if excess > 0 else 0.0


@kernel
def _choose(
    model: Model,
    state: _State,
    firsts: np.ndarray,
    move: int,
    temperature: float,
    owed: float,
    chosen: np.ndarray,
) -> tuple[int, int]:
    """Try the chains from the variables `firsts` in turn, and put the flips of one in `chosen`.

    That is the first that Metropolis accepts, or the cheapest of all if `temperature` is negative. Returns
    its length, or 0 for none, and how many were tried. A chain's cost leaves out the terms that hold three
    of its flips.
    """
    bits, slopes, couplings, ledger, free_from, costs, chain, queue = state
    row_starts, members, member_weights = model.by_row
    starts, rows, weights = model.by_variable
    chosen_length, chosen_cost = 0, np.inf
    for tried in range(len(firsts)):
        variable = firsts[tried]
        if free_from[variable] > move:
            continue
        cost, fines, lowest = 0.0, 0.0, np.inf
        length = best_length = head = tail = 0
        change = slopes[variable] * (1.0 - 2.0 * bits[variable])
        while variable >= 0:
            sign = 1.0 - 2.0 * bits[variable]
            cost += change
            for entry in range(starts[variable], starts[variable + 1]):
                row = rows[entry]
                lower, upper, least = ledger[row, LOWER], ledger[row, UPPER], ledger[row, LEAST]
                before = _fine(ledger[row, TOTAL], lower, upper, least)
                ledger[row, TOTAL] += sign * weights[entry]
                after = _fine(ledger[row, TOTAL], lower, upper, least)
                fines += ledger[row, PRICE] * (after - before)
                if after > 0 and tail < len(queue):
                    queue[tail] = row
                    tail += 1
            chain[length] = variable
            free_from[variable] += _OUT_OF_PLAY  # No variable flips twice in a chain.
            length += 1
            if cost + fines < lowest:
                lowest, best_length = cost + fines, length
            if length == _LONGEST_CHAIN or length - best_length == _PATIENCE:
                break

            variable, cheapest = -1, np.inf
            while variable < 0 and head < tail:
                broken = queue[head]
                head += 1
                is_over = ledger[broken, TOTAL] > ledger[broken, UPPER]
                if not is_over and ledger[broken, TOTAL] >= ledger[broken, LOWER]:
                    continue
                begin, end = row_starts[broken], row_starts[broken + 1]
                place, seen = begin, 0
                if end - begin > _MOST_CANDIDATES:
                    place += _below(end - begin)
                for _ in range(end - begin):
                    place = place + 1 if place + 1 < end else begin
                    candidate = members[np.uint64(place)]
                    lowers = (member_weights[np.uint64(place)] > 0) == (bits[candidate] == 1)
                    if lowers != is_over or free_from[candidate] > move:
                        continue
                    seen += 1
                    if seen > _MOST_CANDIDATES:
                        break
                    sign = 1.0 - 2.0 * bits[candidate]
                    slope = slopes[candidate]
                    for link in range(length):
                        slope += (1.0 - 2.0 * bits[chain[link]]) * couplings[chain[link], candidate]
                    offer = sign * slope
                    if offer - fines - owed >= cheapest:  # Even if it mended every row.
                        continue
                    for entry in range(starts[candidate], starts[candidate + 1]):
                        row = rows[entry]
                        lower, upper, least = ledger[row, LOWER], ledger[row, UPPER], ledger[row, LEAST]
                        before = _fine(ledger[row, TOTAL], lower, upper, least)
                        after = _fine(ledger[row, TOTAL] + sign * weights[entry], lower, upper, least)
                        offer += ledger[row, PRICE] * (after - before)
                    if offer < cheapest:
                        variable, cheapest, change = candidate, offer, sign * slope

        for link in range(length):
            flipped = chain[link]
            free_from[flipped] -= _OUT_OF_PLAY
            for entry in range(starts[flipped], starts[flipped + 1]):
                ledger[rows[entry], TOTAL] -= (1.0 - 2.0 * bits[flipped]) * weights[entry]
        # Idle indicators flip for nothing, and tabu search would do little else.
        is_idle = lowest == 0 and best_length == 1
        costs[firsts[tried]] = np.inf if is_idle else lowest
        if temperature < 0:
            is_taken = lowest < chosen_cost and not is_idle
        else:
            is_taken = lowest <= 0 or lowest < -temperature * np.log(np.random.random())
        if is_taken:
            chosen_length, chosen_cost = best_length, lowest
            for link in range(best_length):
                chosen[link] = chain[link]
            if temperature >= 0:
                return chosen_length, tried + 1
    return chosen_length, len(firsts)


@kernel
def _owed(ledger: np.ndarray) -> float:
    """What the broken rows cost, which is 0 only if there is none."""
    owed = 0.0
    for row in range(len(ledger)):
        fine = _fine(ledger[row, TOTAL], ledger[row, LOWER], ledger[row, UPPER], ledger[row, LEAST])
        owed += ledger[row, PRICE] * fine
    return owed


@kernel
def _reprice(ledger: np.ndarray, first: np.ndarray) -> None:
    """Raise the price of each broken row, or if there is none, lower a few."""
    is_feasible, is_too_dear = True, False
    for row in range(len(ledger)):
        if not ledger[row, LOWER] <= ledger[row, TOTAL] <= ledger[row, UPPER]:
            is_feasible = False
            ledger[row, PRICE] *= _PRICE_STEP
            is_too_dear |= ledger[row, PRICE] > ledger[row, HIGHEST_PRICE]
    if is_too_dear:
        for row in range(len(ledger)):
            ledger[row, PRICE] = max(ledger[row, PRICE] / _PRICE_STEP, first[row, PRICE])
    if is_feasible:
        # Lowering them all would, with many rows, leave some row broken nearly all the time.
        stride = 1 + len(ledger) // _PRICES_LOWERED
        for row in range(_below(stride), len(ledger), stride):
            ledger[row, PRICE] = max(ledger[row, PRICE] / _PRICE_STEP, _LOWEST_PRICE * first[row, PRICE])


@kernel
def _go_to(target: np.ndarray, model: Model, state: _State) -> float:
    """Set the state to these bits, free of the rounding that a walk gathers, and return their energy."""
    n = len(target)
    for row in range(len(state.ledger)):
        state.ledger[row, TOTAL] = 0.0
    for variable in range(n):
        state.bits[variable] = state.free_from[variable] = 0
        state.slopes[variable] = model.linear[variable]
        for other in range(n if len(model.higher.weights) else 0):
            state.couplings[variable, other] = model.quadratic[variable, other]
    energy = 0.0
    for variable in range(n):
        if target[variable]:
            energy += _flip(np.int64(variable), model, state)
    return energy


@kernel
def _keep(bits: np.ndarray, energy: float, pool: np.ndarray, energies: np.ndarray) -> None:
    """Put these bits in place of the pool's worst, unless it has them."""
    n = pool.shape[1]
    worst = 0
    for member in range(len(pool)):
        if energies[member] > energies[worst]:
            worst = member
        same = 0
        while same < n and pool[member, same] == bits[same]:
            same += 1
        if same == n and energies[member] < np.inf:
            return
    energies[worst] = energy
    for variable in range(n):
        pool[worst, variable] = bits[variable]


@kernel
def walk(
    model: Model,
    start: np.ndarray,
    temperatures: np.ndarray,
    moves: int,
    patience: int,
    tolerance: float,
    target: float,
    seed: int,
    pool: np.ndarray,
    energies: np.ndarray,
    costs: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Anneal with a sweep at each of `temperatures`, then make `moves` tabu moves. Returns the last bits.

    Args:
        patience: After so many tabu moves without a new low, it returns to its best bits and is kicked.
        pool: Gets the best feasible bits met, and `energies`, which must come in infinite, their energies.
        costs: Gets what the chain from each variable cost when it was last tried.
    """
    np.random.seed(seed)
    n = len(start)
    couplings = model.quadratic.copy() if len(model.higher.weights) else model.quadratic
    state = _State(
        np.ones(n + 1, np.uint8), np.empty(n), couplings, model.ledger.copy(), np.empty(n, np.int64),
        costs, np.empty(_LONGEST_CHAIN, np.uint32), np.empty(4 * _LONGEST_CHAIN, np.uint32),
    )  # fmt: skip
    bits, chosen = state.bits, np.empty(_LONGEST_CHAIN, np.int64)
    energy = _go_to(start, model, state)
    best = 0
    lowest = recent_low = worst_kept = np.inf
    zero: Any = np.int64(0)  # For a literal, Numba would compile `_choose` twice.
    tried = move = stalled = kicks = quenches = next_repricing = zero
    everyone, shortlist = np.arange(n), np.empty(SHORTLIST + n // SHORTLIST, np.int64)
    while True:
        # A price must not outrun the sweep that could mend its row.
        if tried >= next_repricing or move:
            _reprice(state.ledger, model.ledger)
            next_repricing = tried + n // _REPRICINGS
        owed = _owed(state.ledger)
        if owed == 0:
            if energy < recent_low - tolerance:
                stalled, recent_low = 0, energy
            if energy < worst_kept - tolerance:
                _keep(bits, energy, pool, energies)
                worst_kept = -np.inf
                for member in range(len(pool)):
                    worst_kept = max(worst_kept, energies[member])
                    if energies[member] <= lowest:
                        best, lowest = member, energies[member]
        is_annealing = tried < n * len(temperatures)
        if is_set(stop):  # A few sweeps at zero temperature make something of a run that is cut short.
            if not is_annealing or quenches >= _QUENCH_SWEEPS * n:
                break
        elif not is_annealing and move == moves:
            break
        if lowest <= target:
            break

        if is_annealing:
            temperature = 0.0 if is_set(stop) else temperatures[tried // n]
            length, count = _choose(model, state, everyone[tried % n :], move, temperature, owed, chosen)
            tried += count
            quenches += count * is_set(stop)
        else:
            if stalled >= patience and lowest < np.inf:
                energy, owed = _go_to(pool[best], model, state), 0.0
                kicks = 1 + _below(2 + _smaller_side(bits) // 4)
            move += 1
            stalled += 1
            listed = shortlist[: _fill_shortlist(shortlist, costs, state.free_from, move)]
            length, _ = _choose(model, state, listed, move, np.inf if kicks else -1.0, owed, chosen)
            if kicks:
                kicks -= 1
                stalled, recent_low = 0, np.inf
        for link in range(length):
            energy += _flip(chosen[link], model, state)
        if not is_annealing:
            _forbid(chosen[:length], bits, state.free_from, move)
    return bits[:n]


@kernel
def _fill_shortlist(shortlist: np.ndarray, costs: np.ndarray, free_from: np.ndarray, move: int) -> int:
    """Draw variables that may flip: some by chance alone, and most for a chain that was cheap last time."""
    listed = 0
    for place in range(len(shortlist)):
        best = -1
        for _ in range(1 if place % 4 == 0 else _DRAWS):
            drawn = _below(len(costs))
            if free_from[drawn] <= move and (best < 0 or costs[drawn] < costs[best]):
                best = drawn
        if best >= 0:
            shortlist[listed] = best
            free_from[best] += _OUT_OF_PLAY
            listed += 1
    for variable in shortlist[:listed]:
        free_from[variable] -= _OUT_OF_PLAY
    return listed


@kernel
def _forbid(flipped: np.ndarray, bits: np.ndarray, free_from: np.ndarray, move: int) -> None:
    """A variable stays put for longer on the side that has more others to move."""
    n = len(free_from)
    ones = _count(bits)
    for variable in flipped:
        side = ones if bits[variable] else n - ones
        free_from[variable] = move + 1 + _below(min(6, 2 + side // 8))


@kernel
def _count(bits: np.ndarray) -> int:
    ones = 0
    for variable in range(len(bits) - 1):
        ones += bits[variable] == 1
    return ones


@kernel
def _smaller_side(bits: np.ndarray) -> int:
    return min(_count(bits), len(bits) - 1 - _count(bits))


@kernel
def _below(limit: int) -> int:
    return int(np.random.random() * limit)
