"""Features cut in two and held as bits, and the synergy of their pairs and triples about the classes."""

import functools
import itertools
import math

import numpy as np
from scipy.special import entr

from kofn.information.codes import aligned_zeros
from kofn.information.synergy_kernel import TILE, WORD, best_partners
from kofn.matrices.blocks import map_blocks
from kofn.runtime.threads import parallel_map

# A chi-square is at least 0.72 of the G statistic of a parity; other tables get some more room.
_GATE = 0.55
# They bound the first look's memory, where a feature has synergy with a whole module.
_PARTNERS_A_FEATURE = 8
# A millisecond or two, which repays a thread. A class costs as much as four words.
_WORDS_A_TASK = 1e8


class BitLayout:
    """Where each sample's bit lies: sorted by class, with each class starting a new word."""

    def __init__(self, classes: np.ndarray) -> None:
        self.sizes = np.bincount(classes)
        words = -(-self.sizes // WORD)
        self.class_ends = np.cumsum(words)
        self._class_starts = self.class_ends - words
        padding = WORD * self._class_starts - (np.cumsum(self.sizes) - self.sizes)
        slots = np.arange(len(classes)) + padding.repeat(self.sizes)
        self._samples = np.full(WORD * self.class_ends[-1], -1)
        self._samples[slots] = np.argsort(classes, kind="stable")
        self.occupied = np.packbits(self._samples >= 0).view(np.uint32)

    def packed(self, rows: np.ndarray) -> np.ndarray:
        """[row, word] from [row, sample] booleans."""
        return np.packbits(rows.take(self._samples, axis=1), axis=1).view(np.uint32) & self.occupied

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
    odd = layout.counts(parities).T
    return _information(np.stack([odd, layout.sizes[:, None] - odd]), layout.sizes)


def _information(tables: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """In bits, from [cell, class, group] counts. Sums are much the quickest with the long axis last."""
    within = entr(tables.sum(axis=1)).sum(axis=0) - entr(tables).sum(axis=(0, 1))
    return (within + entr(sizes).sum() - entr(sizes.sum())) / (sizes.sum() * math.log(2))


def _promising(layout: BitLayout, features: np.ndarray, order: int, gate: float) -> np.ndarray:
    n, n_words = features.shape
    bits = np.zeros((-(-n // TILE), TILE, n_words), np.uint32)
    bits.reshape(-1, n_words)[:n] = features
    sizes, ones = np.r_[layout.sizes, layout.sizes.sum()], layout.counts(bits)
    shares = np.concatenate([ones, ones.sum(axis=2, keepdims=True)], axis=2) / sizes
    precisions = 1 / (shares * (1 - shares) + 0.5 / sizes**2)
    margins = np.stack([shares, precisions], axis=3).transpose(0, 2, 3, 1).astype(np.float32)
    planes = _aligned_copy(bits.transpose(0, 2, 1)), _aligned_copy(margins)
    table = planes, layout.class_ends, sizes.astype(np.float32)
    found = np.full((n, _PARTNERS_A_FEATURE, 2), -1)
    best = np.full(found.shape[:2], gate, np.float32)

    def run(jobs: np.ndarray) -> None:
        masks = np.empty_like(planes[0]), np.empty_like(planes[1])
        best_partners(*table, order, jobs, gate, found, best, masks, np.empty(TILE, np.float32))

    n_jobs = len(bits) if order == 2 else n
    n_tasks = min(n_jobs, math.ceil(math.comb(n, order) * (n_words + 4 * len(layout.sizes)) / _WORDS_A_TASK))
    if n_tasks <= 1:
        run(np.arange(n_jobs))
    else:
        tasks = [np.arange(task, n_jobs, n_tasks) for task in range(n_tasks)]
        parallel_map(run, tasks, "Scanning for interactions")
    firsts, slots = np.nonzero(found[..., 0] >= 0)
    return np.column_stack([firsts, found[firsts, slots, 3 - order :]])


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


def _synergies(layout: BitLayout, members: np.ndarray) -> np.ndarray:
    """For [group, member, word] bits."""
    n_groups, order, _ = members.shape
    cells = np.broadcast_to(layout.occupied, (n_groups, 1, members.shape[2]))
    for member in range(order):
        plane = members[:, [member]]
        cells = np.concatenate([cells & ~plane, cells & plane], axis=1)
    # The last member's axis is the first.
    counts = layout.counts(cells).transpose(1, 2, 0).astype(float, "C").reshape(*[2] * order, -1, n_groups)

    def information(kept: tuple[int, ...]) -> np.ndarray:
        others = tuple(axis for axis in axes if axis not in kept)
        return _information(counts.sum(axis=others).reshape(-1, len(layout.sizes), n_groups), layout.sizes)

    axes = tuple(range(order))
    singles = {axis: information((axis,)) for axis in axes}
    apart = sum(singles.values())
    if order == 3:
        for pair in itertools.combinations(axes, 2):
            apart = np.maximum(apart, information(pair) + singles[sum(axes) - sum(pair)])
    return information(axes) - apart
