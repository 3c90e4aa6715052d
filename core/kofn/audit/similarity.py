"""Related samples, from the similarity of their rows alone.

Draws from one patient form a cluster that stands apart: its members are alike beyond chance, and at least
twice as alike as they are to their nearest other cluster. A gradient has no such gap.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from kofn.audit.evidence import FALSE_ALARM_RATE, FEWEST_SAMPLES
from kofn.dataset.dataset import merged_groups
from kofn.matrices.correlation import normal_scores, standardised

# Samples this similar are repeats, however few they are.
_REPEAT_SIMILARITY = 0.8
# Fainter pairs count only if this share of the samples is in one. Any real table has a stray look-alike.
_COMMON_SHARE = 0.1
# The most draws of one patient where only some patients have several.
_FEW_DRAWS = 4
# Up to this size a cluster is taken for a patient. A larger one could as well be a subtype.
_LARGEST_PATIENT = 20
_FEWEST_PATIENTS = 6
# Ward's cost falls smoothly among unrelated samples.
_LEAST_JUMP = 1.5
# The two halves of a gradient lie 2.7 to 3.5 standard deviations apart.
_LEAST_SEPARATION = 4
# The leading components of a real table are its biology.
_STRONG_FACTORS = 8
# With fewer, strangers are nearly as similar as repeats.
_FEWEST_FEATURES = 8

# Budgets of time.
_CELLS_COMPARED = 1_000_000
_PAIRS_COMPARED = 100_000_000
_ROWS_CLUSTERED = 1000


class _Cluster(NamedTuple):
    members: np.ndarray
    similarity: float


def profiles(rows: np.ndarray) -> np.ndarray:
    """Features x samples as normal scores, which are the same on any scale; 0 where nearly all are tied."""
    scores = normal_scores(rows)
    scores -= scores.mean(axis=1, keepdims=True)
    # Two samples that share a few rare values would look like twins.
    is_common = np.mean(rows == np.median(rows, axis=1, keepdims=True), axis=1) < 0.8
    return scores * is_common[:, None]


def features_compared(n_samples: int, n_features: int) -> np.ndarray:
    """Evenly spaced positions: fewer where the samples are many, to keep the audit quick."""
    count = min(n_features, int(np.clip(_CELLS_COMPARED // n_samples, 300, 2000)))
    return np.linspace(0, n_features - 1, count).astype(int)


def can_compare(scores: np.ndarray) -> bool:
    return scores.any(axis=1).sum() >= _FEWEST_FEATURES and scores.shape[1] >= FEWEST_SAMPLES


def small_sets(scores: np.ndarray) -> np.ndarray:
    """A number for each sample in `profiles`, shared by the few draws of one patient."""
    (rows,) = _directions(scores, _STRONG_FACTORS)
    n = len(rows)
    sample = _with_relatives(rows)
    tree = _Tree(rows[sample], n)
    clusters = tree.clusters_apart(min(_LARGEST_PATIENT, n // _FEWEST_PATIENTS))
    if 2 * _n_members(clusters) >= len(sample) and len(clusters) >= _FEWEST_PATIENTS:
        # Most samples have relatives, so that is the study's design, and the fainter sets are real too.
        least = _half_as_similar(clusters)
        return tree.cut(least) if len(sample) == n else _merged(rows, least)
    sure = _chance_similarity(n, 2, tree.freedom)
    clusters = [each for each in clusters if each.similarity >= sure and len(each.members) <= _FEW_DRAWS]
    are_common = _are_common(_n_members(clusters), n)
    numbers = np.arange(n)
    for members, similarity in clusters:
        if are_common or similarity >= _REPEAT_SIMILARITY:
            numbers[sample[members]] = sample[members[0]]
    return numbers


def large_sets(scores: np.ndarray, is_wanted: Callable[[np.ndarray], bool]) -> np.ndarray | None:
    """A number for each sample in `profiles`, if they form distinct clusters that are wanted.

    Ward's linkage is cut where its cost jumps. With few patients the strong factors are the patients, so
    the fewest that show such clusters are taken out.
    """
    sample = np.random.default_rng(0).permutation(scores.shape[1])[:_ROWS_CLUSTERED]
    for rows in _directions(scores, 0, _STRONG_FACTORS // 2, _STRONG_FACTORS):
        merges = linkage(np.sqrt(2 * _distances(rows[sample] @ rows[sample].T)), "ward")
        costs = merges[::-1, 2][: len(sample) // _FEW_DRAWS] ** 2
        jumps = np.flatnonzero(costs[:-1] > _LEAST_JUMP * costs[1:])
        if not len(jumps):
            continue
        centroids = _centroids(rows[sample], fcluster(merges, jumps[-1] + 2, "maxclust"))
        for _ in range(3):  # Linkage never mends an early mistake, and these steps of k-means do.
            numbers = pd.factorize((rows @ centroids.T - (centroids**2).sum(axis=1) / 2).argmax(axis=1))[0]
            centroids = _centroids(rows, numbers)
        if is_wanted(numbers) and _are_distinct(rows, numbers, centroids):
            return numbers
    return None


def _are_distinct(rows: np.ndarray, numbers: np.ndarray, centroids: np.ndarray) -> bool:
    """Whether the clusters are far apart, and no longer towards their nearest than in other directions.

    The pieces of a gradient stretch towards each other.
    """
    distances = squareform(pdist(centroids)) + np.diag(np.full(len(centroids), np.inf))
    gaps = distances.min(axis=1)[numbers]
    towards = (centroids[distances.argmin(axis=1)] - centroids)[numbers] / gaps[:, None]
    deviations = rows - centroids[numbers]
    along = np.einsum("ij,ij->i", deviations, towards)
    return bool(np.std(along / gaps) * _LEAST_SEPARATION < 1 and along.std() <= deviations.std() + 1e-6)


def _distances(similarity: np.ndarray) -> np.ndarray:
    return (1 - squareform(similarity, checks=False)).clip(min=0)


def has_twin(scores: np.ndarray, n_first: int) -> np.ndarray:
    """Which samples in `profiles`, after the first `n_first`, are from a patient among those first ones.

    Such a sample is more similar to a few of them than chance allows, and twice as similar as to the next.
    """
    n = scores.shape[1]
    if not can_compare(scores) or n_first <= _FEW_DRAWS or n_first * (n - n_first) > _PAIRS_COMPARED:
        return np.zeros(n - n_first, bool)
    (rows,) = _directions(scores, _STRONG_FACTORS)
    similarity = rows[n_first:] @ rows[:n_first].T
    by_chance = _chance_similarity(n, 2, _freedom(similarity, rows.shape[1]))
    nearest = np.sort(similarity, axis=1)[:, : -_FEW_DRAWS - 2 : -1].clip(max=1 - 1e-6)
    stands_apart = np.arctanh(nearest[:, :-1]) >= 2 * np.arctanh(nearest[:, 1:])
    is_repeat = nearest[:, 0] >= max(by_chance, _REPEAT_SIMILARITY)
    is_alike = (stands_apart & (nearest[:, :-1] >= by_chance)).any(axis=1)
    return is_repeat | (is_alike & _are_common(is_alike.sum(), len(is_alike)))


class _Tree:
    """Average linkage of these rows, which were picked from `n_searched`."""

    def __init__(self, rows: np.ndarray, n_searched: int) -> None:
        similarity = rows @ rows.T
        np.fill_diagonal(similarity, 0)
        self.freedom = _freedom(similarity, rows.shape[1])
        self._n_searched = n_searched
        self._merges = linkage(_distances(similarity), "average")

    def cut(self, similarity: float) -> np.ndarray:
        return fcluster(self._merges, 1 - similarity, "distance") - 1

    def clusters_apart(self, largest: int) -> list[_Cluster]:
        """The largest clusters that stand apart, each with the similarity of its two halves."""
        merges = self._merges
        n = len(merges) + 1
        inside = (1 - merges[:, 2]).clip(max=1 - 1e-6)
        outside = np.zeros(2 * n - 1)
        outside[merges[:, :2].astype(int)] = inside[:, None]
        is_apart = np.arctanh(inside) >= 2 * np.arctanh(outside[n:])
        members = {sample: [sample] for sample in range(n)}
        found: dict[int, _Cluster] = {}
        for step in np.flatnonzero(merges[:, 3] <= largest).tolist():
            own = members[n + step] = members[int(merges[step, 0])] + members[int(merges[step, 1])]
            if is_apart[step] and inside[step] >= _chance_similarity(
                self._n_searched, len(own), self.freedom
            ):
                for sample in own:
                    found.pop(sample, None)
                found[own[0]] = _Cluster(np.sort(own), float(inside[step]))
        return list(found.values())


def _n_members(clusters: list[_Cluster]) -> int:
    return sum(len(cluster.members) for cluster in clusters)


def _are_common(n_related: int, n: int) -> bool:
    return bool(n_related >= max(_COMMON_SHARE * n, 2 * _FEW_DRAWS))


def _half_as_similar(clusters: list[_Cluster]) -> float:
    return float(np.tanh(np.arctanh(np.median([cluster.similarity for cluster in clusters])) / 2))


def _with_relatives(rows: np.ndarray) -> np.ndarray:
    """The rows to cluster. Of many: some at random and the most similar, each with its nearest neighbour."""
    n = len(rows)
    if n <= 2 * _ROWS_CLUSTERED:
        return np.arange(n)
    probes = np.random.default_rng(0).permutation(n)[: _PAIRS_COMPARED // n]
    neighbours, similarities = _nearest(rows, probes)
    half = _ROWS_CLUSTERED // 2
    chosen = np.union1d(np.arange(half), np.argsort(-similarities)[:half])
    return np.union1d(probes[chosen], neighbours[chosen])


def _nearest(rows: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's most similar other row, and that similarity."""
    neighbours = []
    for block in np.array_split(probes, 1 + len(probes) * len(rows) // (10 * _CELLS_COMPARED)):
        similarity = rows[block] @ rows.T
        similarity[np.arange(len(block)), block] = -1
        neighbours.append(similarity.argmax(axis=1))
    nearest = np.concatenate(neighbours)
    return nearest, np.einsum("ij,ij->i", rows[probes], rows[nearest])


def _merged(rows: np.ndarray, least: float) -> np.ndarray:
    """Each set joins its nearest, in rounds, while their mean similarity is at least `least`."""
    numbers = np.arange(len(rows))
    while True:
        centroids = _centroids(rows, numbers)
        sets = np.arange(len(centroids))
        neighbours, similarities = _nearest(centroids, sets)
        joins = np.where(similarities >= least, neighbours, sets)
        if (joins == sets).all():
            return numbers
        # Each set is linked to itself and to the one that it joins.
        numbers = merged_groups(np.r_[sets, sets], np.r_[sets, joins])[numbers]


def _centroids(rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The product of two is the mean similarity of their sets."""
    return pd.DataFrame(rows).groupby(numbers).mean().to_numpy()


def _freedom(similarity: np.ndarray, n_features: int) -> float:
    """Unrelated rows are as similar as random directions in this many dimensions."""
    spread = 1.4826 * np.median(np.abs(similarity[:: 1 + similarity.size // _CELLS_COMPARED]))
    return float(np.clip(1 / max(spread, 1e-6) ** 2 - 2, 1, n_features))


def _directions(scores: np.ndarray, *factor_counts: int) -> Iterator[np.ndarray]:
    """Samples x features, as unit rows, for each count. Biology would hide what a patient shares, so that
    many leading components are first shrunk to the size of the next."""
    scores = scores[scores.any(axis=1)]
    is_wide = scores.shape[0] > scores.shape[1]
    narrow = scores.T if is_wide else scores
    variances, axes = np.linalg.eigh(narrow @ narrow.T)
    for n_factors in factor_counts:
        count = min(n_factors, scores.shape[1] // 10, len(variances) - 1)
        shrunken = narrow
        if count and variances[-count - 1] > 1e-9 * variances[-1]:
            shrink = 1 - np.sqrt(variances[-count - 1] / variances[-count:])
            shrunken = narrow - axes[:, -count:] * shrink @ (axes[:, -count:].T @ narrow)
        yield standardised(shrunken if is_wide else shrunken.T).astype(np.float32)


def _chance_similarity(n: int, size: int, freedom: float) -> float:
    """The mean correlation that chance gives within the most alike `size` of `n` samples."""
    log_looks = special.gammaln(n + 1) - special.gammaln(size + 1) - special.gammaln(n - size + 1)
    pairs = size * (size - 1) / 2
    # A correlation exceeds r with a chance below (1 - r²)^(freedom / 2).
    return float(np.sqrt(1 - np.exp(-2 * (log_looks - np.log(FALSE_ALARM_RATE)) / (pairs * freedom))))
