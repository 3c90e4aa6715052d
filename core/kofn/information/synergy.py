"""Features cut in two and held as bits, and the synergy of their pairs and triples about the classes."""

import functools
import itertools
import math

import numpy as np
from scipy.special import entr

from kofn.information.synergy_kernel import TILE, WORD, best_partners
from kofn.matrices.blocks import map_blocks
from kofn.runtime.threads import parallel_map

# A chi-square is at least 0.72 of the G statistic of a parity; other tables get some more room.
_GATE = 0.55
# They bound the first look's memory, where a feature has synergy with a whole module.
_PARTNERS_A_FEATURE = 8
# About a twentieth of a second, which repays a thread and still lets Ctrl-C through.
_WORDS_A_TASK = 2e8


class BitLayout:
    """Where each sample's bit lies: sorted by class, with each class starting a new word."""

    def __init__(self, classes: np.ndarray) -> None:
        self.sizes = np.bincount(classes)
        words = -(-self.sizes // WORD)
        self.class_ends = np.cumsum(words)
        self._class_starts = self.class_ends - words
        self._slots = np.empty(len(classes), int)
        padding = WORD * self._class_starts - (np.cumsum(self.sizes) - self.sizes)
        self._slots[np.argsort(classes, kind="stable")] = np.arange(len(classes)) + padding.repeat(self.sizes)
        self.occupied = self.packed(np.ones((1, len(classes)), bool))

    def packed(self, rows: np.ndarray) -> np.ndarray:
        """[row, word] from [row, sample] booleans."""
        padded = np.zeros((len(rows), WORD * self.class_ends[-1]), bool)
        padded[:, self._slots] = rows
        return np.packbits(padded, axis=1).view(np.uint32)

    def counts(self, words: np.ndarray) -> np.ndarray:
        """The ones in each class, along the last axis."""
        return np.add.reduceat(np.bitwise_count(words), self._class_starts, axis=-1, dtype=np.int64)


def synergies_above(
    layout: BitLayout, features: np.ndarray, order: int, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Groups of `order` rows of packed `features` with over `least` bits of synergy, and those synergies.

    A group's synergy is its information about the class, less the most that any split of it into parts has.
    """
    groups = _promising(layout, features, order, _GATE * 2 * math.log(2) * layout.sizes.sum() * least)
    if not len(groups):
        return groups, np.empty(0)
    words = features.shape[1] << order
    parts = map_blocks(lambda block: _synergies(layout, features[block]), groups, words, "Measuring synergy")
    synergies = np.concatenate(parts)
    return groups[synergies > least], synergies[synergies > least]


def parity_information(layout: BitLayout, features: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The bits that the parity of each group's rows of `features` has about the class."""
    parities = functools.reduce(np.bitwise_xor, (features[members] for members in groups.T))
    odd = layout.counts(parities)
    return _information(np.stack([odd, layout.sizes - odd], axis=1), layout.sizes)


def _information(tables: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """In bits, from [group, cell, class] counts."""
    within = entr(tables.sum(axis=2)).sum(axis=1) - entr(tables).sum(axis=(1, 2))
    return (within + entr(sizes).sum() - entr(sizes.sum())) / (sizes.sum() * math.log(2))


def _promising(layout: BitLayout, features: np.ndarray, order: int, gate: float) -> np.ndarray:
    n, n_words = features.shape
    bits = np.zeros((-(-n // TILE), TILE, n_words), np.uint32)
    bits.reshape(-1, n_words)[:n] = features
    sizes, ones = np.r_[layout.sizes, layout.sizes.sum()], layout.counts(bits)
    shares = np.concatenate([ones, ones.sum(axis=2, keepdims=True)], axis=2) / sizes
    precisions = 1 / (shares * (1 - shares) + 0.5 / sizes**2)
    margins = np.stack([shares, precisions], axis=3).transpose(0, 2, 3, 1).astype(np.float32, "C")
    planes = features, bits.transpose(0, 2, 1).copy(), margins, layout.class_ends, sizes

    def from_firsts(firsts: np.ndarray) -> np.ndarray:
        found = np.full((len(firsts), _PARTNERS_A_FEATURE, 2), -1)
        best = np.full(found.shape[:2], gate, np.float32)
        scratch = np.empty(n_words, np.uint32), np.empty((len(sizes), 2), "f"), np.empty(TILE, "f")
        best_partners(*planes, order, firsts, gate, found, best, scratch)
        rows, slots = np.nonzero(found[..., 0] >= 0)
        return np.column_stack([firsts[rows], found[rows, slots, 3 - order :]])

    n_tasks = min(n, math.ceil(math.comb(n, order) * n_words / _WORDS_A_TASK))
    if n_tasks <= 1:
        return from_firsts(np.arange(n))
    tasks = [np.arange(task, n, n_tasks) for task in range(n_tasks)]
    return np.concatenate(parallel_map(from_firsts, tasks, "Scanning for interactions"))


def _synergies(layout: BitLayout, members: np.ndarray) -> np.ndarray:
    """For [group, member, word] bits."""
    n_groups, order, _ = members.shape
    cells = np.broadcast_to(layout.occupied, (n_groups, 1, members.shape[2]))
    for member in range(order):
        plane = members[:, [member]]
        cells = np.concatenate([cells & ~plane, cells & plane], axis=1)
    counts = layout.counts(cells).reshape(n_groups, *[2] * order, -1)  # The last member's axis is the first.

    def information(kept: tuple[int, ...]) -> np.ndarray:
        others = tuple(axis for axis in axes if axis not in kept)
        return _information(counts.sum(axis=others).reshape(n_groups, -1, len(layout.sizes)), layout.sizes)

    axes = tuple(range(1, order + 1))
    singles = {axis: information((axis,)) for axis in axes}
    apart = sum(singles.values())
    if order == 3:
        for pair in itertools.combinations(axes, 2):
            apart = np.maximum(apart, information(pair) + singles[sum(axes) - sum(pair)])
    return information(axes) - apart
