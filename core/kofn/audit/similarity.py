"""Related samples, from the similarity of their rows alone.

Draws from one patient form a small cluster that stands apart: its members are alike beyond chance, and at
least twice as alike as they are to their nearest other cluster. Subtypes and gradients are not like that, as
they have no such gap or are too large.
"""

import numpy as np
from scipy import special
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from kofn.matrices.correlation import normal_scores, standardised

MOST_SAMPLES = 10_000
FALSE_ALARM_RATE = 0.001

_CELLS_COMPARED = 1_000_000
_REPEAT_SIMILARITY = 0.8
_COMMON_SHARE = 0.1
_FEW_DRAWS = 4
_FEWEST_FEATURES = 8
_LARGEST_GROUP = 20
_FEWEST_GROUPS = 6
_STRONG_FACTORS = 8
_ROWS_FOR_SPREAD = 300
_ALWAYS_CLUSTERED = 1500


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


def related_sets(scores: np.ndarray) -> list[np.ndarray]:
    """The sets of related samples in `profiles`, from which what is known to make samples alike is gone."""
    scores = scores[scores.any(axis=1)]
    n = scores.shape[1]
    if len(scores) < _FEWEST_FEATURES or not 2 * _FEWEST_GROUPS <= n <= MOST_SAMPLES:
        return []
    found = _sets_in(_without_strong_factors(scores, _STRONG_FACTORS))
    if n <= _LARGEST_GROUP * 2 * _STRONG_FACTORS and 2 * sum(map(len, found)) < n:
        # With few patients and many draws from each, most strong factors are the patients.
        found = max(found, _sets_in(_without_strong_factors(scores, 2)), key=lambda sets: sum(map(len, sets)))
    return found


def has_twin(scores: np.ndarray, n_first: int) -> np.ndarray:
    """Which samples in `profiles`, after the first `n_first`, are from a patient among those first ones.

    Such a sample is more similar to a few of them than chance allows, and twice as similar as to the next.
    """
    scores = scores[scores.any(axis=1)]
    n = scores.shape[1]
    if len(scores) < _FEWEST_FEATURES or n_first <= _FEW_DRAWS or n > MOST_SAMPLES:
        return np.zeros(n - n_first, bool)
    rows = standardised(_without_strong_factors(scores, _STRONG_FACTORS).T).astype(np.float32)
    similarity = rows[n_first:] @ rows[:n_first].T
    by_chance = _chance_similarity(n, 2, _freedom(similarity, len(scores)))
    nearest = np.sort(similarity, axis=1)[:, : -_FEW_DRAWS - 2 : -1].clip(max=1 - 1e-6)
    stands_apart = np.arctanh(nearest[:, :-1]) >= 2 * np.arctanh(nearest[:, 1:])
    is_repeat = nearest[:, 0] >= max(by_chance, _REPEAT_SIMILARITY)
    is_alike = (stands_apart & (nearest[:, :-1] >= by_chance)).any(axis=1)
    # Two real cohorts have a few look-alikes, such as samples of poor quality.
    are_common = is_alike.sum() >= max(_COMMON_SHARE * len(is_alike), 2 * _FEW_DRAWS)
    return is_repeat | (is_alike & are_common)


def _freedom(similarity: np.ndarray, n_features: int) -> float:
    """Unrelated rows are as similar as random directions in this many dimensions."""
    spread = 1.4826 * np.median(np.abs(similarity[:: 1 + len(similarity) // _ROWS_FOR_SPREAD]))
    return float(np.clip(1 / max(spread, 1e-6) ** 2 - 2, 1, n_features))


def _sets_in(scores: np.ndarray) -> list[np.ndarray]:
    rows = standardised(scores.T).astype(np.float32)
    n, similarity = len(rows), rows @ rows.T
    np.fill_diagonal(similarity, 0)
    freedom = _freedom(similarity, len(scores))
    sure, nearest = _chance_similarity(n, 2, freedom), similarity.max(axis=1)
    repeat = max(sure, _REPEAT_SIMILARITY)
    if (
        n > _ALWAYS_CLUSTERED
        and _stand_apart(similarity[:: 1 + n // _ROWS_FOR_SPREAD], sure).mean() < _COMMON_SHARE
    ):
        # Clustering so many would take seconds, and could find only repeats.
        suspects = np.flatnonzero(nearest >= repeat)
        suspects = suspects[_stand_apart(similarity[suspects], repeat)]
        numbers = connected_components(similarity[np.ix_(suspects, suspects)] >= repeat)[1]
        return [suspects[numbers == number] for number in np.flatnonzero(np.bincount(numbers) > 1)]
    merges = linkage((1 - squareform(similarity, checks=False)).clip(min=0), "average")
    clusters = _clusters_apart(merges, freedom)
    if 2 * sum(len(members) for members, _ in clusters) >= n and len(clusters) >= _FEWEST_GROUPS:
        # Most samples have relatives, so that is the study's design, and the fainter sets are real too.
        typical = np.median([inside for _, inside in clusters])
        numbers = fcluster(merges, 1 - np.tanh(np.arctanh(typical) / 2), "distance")
        return [np.flatnonzero(numbers == number) for number in np.flatnonzero(np.bincount(numbers) > 1)]
    small = [
        (members, inside) for members, inside in clusters if inside >= sure and len(members) <= _FEW_DRAWS
    ]
    # Any real table has a stray pair of look-alikes, such as neighbours on a plate.
    are_common = sum(len(members) for members, _ in small) >= max(_COMMON_SHARE * n, 2 * _FEW_DRAWS)
    return [members for members, inside in small if are_common or inside >= repeat]


def _stand_apart(similarity: np.ndarray, least: float) -> np.ndarray:
    """Whether each row has a neighbour this alike, and twice as alike as those past a group's size."""
    past, nearest = np.partition(similarity, [-_LARGEST_GROUP, -1], axis=1)[:, [-_LARGEST_GROUP, -1]].T
    return (nearest >= least) & (nearest >= 2 * past / (1 + past**2))


def _without_strong_factors(scores: np.ndarray, most: int) -> np.ndarray:
    """Shrink the leading components to the size of the next, as biology would hide what a patient shares."""
    is_wide = scores.shape[0] > scores.shape[1]
    narrow = scores.T if is_wide else scores
    variances, axes = np.linalg.eigh(narrow @ narrow.T)
    count = min(most, scores.shape[1] // 10, len(variances) - 1)
    if count < 1 or variances[-count - 1] <= 1e-9 * variances[-1]:
        return scores
    shrink = 1 - np.sqrt(variances[-count - 1] / variances[-count:])
    flatter = narrow - axes[:, -count:] * shrink @ (axes[:, -count:].T @ narrow)
    return flatter.T if is_wide else flatter


def _chance_similarity(n: int, size: int, freedom: float) -> float:
    """The mean correlation that chance gives within the most alike `size` of `n` samples."""
    log_looks = special.gammaln(n + 1) - special.gammaln(size + 1) - special.gammaln(n - size + 1)
    pairs = size * (size - 1) / 2
    # A correlation exceeds r with a chance below (1 - r²)^(freedom / 2).
    return float(np.sqrt(1 - np.exp(-2 * (log_looks - np.log(FALSE_ALARM_RATE)) / (pairs * freedom))))


def _clusters_apart(merges: np.ndarray, freedom: float) -> list[tuple[np.ndarray, float]]:
    """The largest clusters that stand apart, each with the similarity of its two halves."""
    n = len(merges) + 1
    largest = min(_LARGEST_GROUP, n // _FEWEST_GROUPS)
    inside, outside = (1 - merges[:, 2]).clip(max=1 - 1e-6), np.zeros(2 * n - 1)
    outside[merges[:, :2].astype(int)] = inside[:, None]
    members = {sample: [sample] for sample in range(n)}
    found: dict[int, tuple[np.ndarray, float]] = {}
    for step in np.flatnonzero(merges[:, 3] <= largest).tolist():
        own = members[n + step] = members[int(merges[step, 0])] + members[int(merges[step, 1])]
        is_apart = np.arctanh(inside[step]) >= 2 * np.arctanh(outside[n + step])
        if is_apart and inside[step] >= _chance_similarity(n, len(own), freedom):
            for sample in own:
                found.pop(sample, None)
            found[own[0]] = np.sort(own), float(inside[step])
    return list(found.values())
