"""Formats that list `i j weight` under a line of sizes: QOBLIB's .qs, qbsolv's .qubo, G-set, MDPLIB."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import MAX_VARIABLES, Hamiltonian
from kofn.model.penalties import quadratic_penalty
from kofn.model.problem import Problem
from kofn.model.reduction import reduce_order
from kofn.model.terms import Terms, check_dense_size, constant

_MOST_DIGITS = 18
_PROGRAM_LINE = "p qubo 0 maxNodes nNodes nCouplers"
# .qubo has no constant, so ours travels in a comment that other readers pass over.
_QUBO_OFFSET = "c kofn-qubo 1 offset"


class _Listing:
    """A file's line of sizes, and the entries below it. Blank lines and comments are left out."""

    def __init__(self, text: str, comment_marks: tuple[str, ...]) -> None:
        self._lines = [line.strip() for line in text.split("\n")]
        self._rows = [
            row for row, line in enumerate(self._lines) if line and not line.startswith(comment_marks)
        ]

    def fault(self, row: int, expected: str) -> InputError:
        return InputError(f"Line {row + 1} must be {expected}; got {self._lines[row][:60]!r}.")

    def sizes(self, pattern: str, expected: str) -> list[int]:
        if not self._rows:
            raise InputError(f"It must start with {expected}, and has no such line.")
        if not (match := re.fullmatch(pattern, self._lines[self._rows[0]])):
            raise self.fault(self._rows[0], expected)
        if max(map(len, match.groups())) > _MOST_DIGITS:
            raise self.fault(self._rows[0], expected)
        return [int(size) for size in match.groups()]

    def entries(self, n: int, base: int) -> Terms:
        """Sorted pairs, numbered from 0, and their weights."""
        rows = self._rows[1:]
        expected = f"two variables from {base} to {n - 1 + base:,} and a finite weight, such as '1 3 -2.5'"
        try:
            table = np.loadtxt([self._lines[row] for row in rows] or ["0 0 0"], ndmin=2)[: len(rows)]
        except ValueError:
            table = None
        if table is None or table.shape[1] != 3:
            raise self.fault(
                next((row for row in rows if not _is_entry(self._lines[row])), rows[0]), expected
            )
        ends, weights = table[:, :2] - base, table[:, 2]
        is_sound = ((ends >= 0) & (ends < n) & (ends == np.rint(ends))).all(axis=1) & np.isfinite(weights)
        if not is_sound.all():
            raise self.fault(rows[is_sound.argmin()], expected)
        return Terms(np.sort(ends.astype(np.int64)), weights)

    def check_each_once(self, pairs: np.ndarray, base: int) -> None:
        """A pair given twice could mean a sum or a symmetric matrix."""
        order = np.lexsort(pairs.T)
        if (repeated := np.flatnonzero((pairs[order[1:]] == pairs[order[:-1]]).all(axis=1))).size:
            earlier, later = order[repeated[0] : repeated[0] + 2]
            raise InputError(
                f"Lines {self._rows[earlier + 1] + 1} and {self._rows[later + 1] + 1} both give the weight "
                f"of {tuple((pairs[later] + base).tolist())}. Give each once."
            )

    def offset(self, text: str, start: str, form: str) -> float:
        """The number in the comment that matches `start`, which must read `form` and then that number."""
        if not (found := re.search(rf"(?im)^[ \t]*{start}.*", text)):
            return 0.0
        *words, number = found[0].split()
        if "".join(words).lower() != "".join(form.split()).lower() or not _is_entry(f"0 0 {number}"):
            raise self.fault(text.count("\n", 0, found.start()), f"'{form} NUMBER'")
        return float(number)


def _is_entry(line: str) -> bool:
    try:
        return len([float(field) for field in line.partition("#")[0].split()]) == 3
    except ValueError:
        return False


class _Matrix(NamedTuple):
    n: int
    entries: Terms
    names: list[str]


def _numbered_from_one(listing: _Listing, entry_kind: str) -> _Matrix:
    n, count = listing.sizes(r"(\d+)\s+(\d+)", f"the numbers of variables and of {entry_kind}")
    Hamiltonian(n)  # Refuses too many variables before they are named.
    entries = listing.entries(n, 1)
    if len(entries.indices) != count:
        raise InputError(
            f"Its first line promises {count:,} {entry_kind}, but it has {len(entries.indices):,}."
        )
    listing.check_each_once(entries.indices, 1)
    return _Matrix(n, entries, [str(number) for number in range(1, n + 1)])


def read_qs(text: str) -> Problem:
    """Minimise x'Qx, where the entries are one triangle of a symmetric Q."""
    listing = _Listing(text, ("#",))
    n, (pairs, weights), names = _numbered_from_one(listing, "entries")
    offset = listing.offset(text, r"#\s*ObjectiveOffset", "# ObjectiveOffset")
    doubled = np.where(pairs[:, 0] == pairs[:, 1], weights, 2 * weights)
    return Problem(Hamiltonian(n, [(pairs, doubled), constant(offset)]), names=names)


def read_gset(text: str) -> Problem:
    """Maximise the weight of the edges between the selected nodes and the others."""
    n, (edges, weights), names = _numbered_from_one(_Listing(text, ("#",)), "edges")
    minus_cut = Hamiltonian(n, [(edges, weights / 2), constant(-weights.sum() / 2)], "spin")
    return Problem(minus_cut, names=names, maximise=True)


def read_mdplib(text: str) -> Problem:
    """Choose k items to maximise the sum of their distances."""
    listing = _Listing(text, ("#",))
    n, k = listing.sizes(r"(\d+)\s+(\d+)", "the number of items, and how many to choose")
    check_dense_size(min(n, MAX_VARIABLES), 2)
    pairs, distances = listing.entries(n, 0)
    listing.check_each_once(pairs, 0)
    if len(pairs) != math.comb(n, 2) or (pairs[:, 0] == pairs[:, 1]).any():
        raise InputError(
            f"{n:,} items need a distance for each of their {math.comb(n, 2):,} pairs, and no other entry; "
            f"it has {len(pairs):,} entries."
        )
    return Problem(Hamiltonian(n, [(pairs, -distances)]), k, maximise=True)


def read_qubo(text: str) -> Problem:
    listing = _Listing(text, ("c", "C"))
    offset = listing.offset(text, r"c\s+kofn-qubo", _QUBO_OFFSET)
    n, nodes, couplers = listing.sizes(
        r"(?i)p\s+qubo\s+\S+\s+(\d+)\s+(\d+)\s+(\d+)", f"the program line, '{_PROGRAM_LINE}'"
    )
    entries = listing.entries(n, 0)
    listing.check_each_once(entries.indices, 0)
    own = int((entries.indices[:, 0] == entries.indices[:, 1]).sum())
    if (own, len(entries.indices) - own) != (nodes, couplers):
        raise InputError(
            f"Its program line promises {nodes:,} nodes and {couplers:,} couplers, but it has {own:,} and "
            f"{len(entries.indices) - own:,}."
        )
    return Problem(Hamiltonian(n, [entries, constant(offset)]))


def write_qubo(problem: Problem) -> Iterator[str]:
    """A QUBO with the same minima: k and constraints become penalties, and higher orders more variables."""
    is_free = problem.k is None and not problem.constraints
    qubo = reduce_order((problem if is_free else quadratic_penalty(problem)).hamiltonian)
    terms = qubo.binary_terms()
    pairs = [term for term in terms if len(term) == 2]
    yield f"{_QUBO_OFFSET} {qubo.offset!r}\n"
    if problem.k is not None:
        yield f"c A penalty selects {problem.k} of the first {problem.n} variables.\n"
    if problem.constraints:
        yield f"c Penalties hold {len(problem.constraints)} linear constraint(s).\n"
    if qubo.n > problem.n:
        yield f"c The variables from {problem.n} on are slack bits, or stand for products of others.\n"
    yield f"p qubo 0 {qubo.n} {qubo.n} {len(pairs)}\n"
    yield from (f"{i} {i} {terms.get((i,), 0.0)!r}\n" for i in range(qubo.n))
    yield from (f"{i} {j} {terms[i, j]!r}\n" for i, j in pairs)
