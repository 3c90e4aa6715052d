"""Matched sets, ordered levels, delayed entry, competing events, and cohorts with their own hazards."""

import functools

import numpy as np

from simulated.study import NEW_SAMPLES, Design, Study, first_features, frame, status

WIDTH = 100
MARKERS = 3
_SURVIVAL = {"target": "months", "event": "state"}


def _design(name, description, sample, n, reading, in_ci=2, has_new=True):
    def draw(generator, has_signal):
        table = sample(generator, n, float(has_signal))
        new = sample(generator, NEW_SAMPLES, 1.0) if has_signal and has_new else None
        return Study(table, reading, {"k": 5}, new, markers=first_features(MARKERS * has_signal))

    return Design(name, description, draw, in_ci)


def matched(generator, n, signal, *, size):
    """A set's own level of each feature has twice the spread of the noise. The first of a set is its case."""
    sets, places = np.divmod(np.arange(n), size)
    values = generator.normal(size=(n, WIDTH)) + 2 * generator.normal(size=(n // size, WIDTH))[sets]
    values[:, :MARKERS] += signal * (places == 0)[:, None]
    return frame(values, pair=[f"p{number}" for number in sets], status=status(places == 0))


def staged(generator, n, signal):
    values = generator.normal(size=(n, WIDTH))
    severity = signal * values[:, :MARKERS].sum(axis=1) + generator.logistic(size=n)
    return frame(values, status=np.array(["I", "II", "III", "IV"])[np.digitize(severity, [-1, 0.5, 2])])


def _hazards(values, signal):
    return np.exp(signal * 0.6 * values[:, :MARKERS].sum(axis=1))


def late_entry(generator, n, signal):
    """A fifth of the features follow the entry, and so the time, unless entry is allowed for."""
    values, entry = generator.normal(size=(n, WIDTH)), generator.uniform(0, 60, n)
    values[:, 80:] += entry[:, None] / 15
    event, censoring = generator.exponential(24 / _hazards(values, signal)), generator.exponential(48, n)
    return frame(
        values, since=entry, months=entry + np.minimum(event, censoring), state=(event <= censoring) * 1
    )


def competing(generator, n, signal):
    """With or without a signal, the last feature drives the competing event."""
    values = generator.normal(size=(n, WIDTH))
    means = [np.full(n, 96), 36 / _hazards(values, signal), 60 * np.exp(-values[:, -1])]
    times = generator.exponential(means)
    return frame(values, months=times.min(axis=0), state=times.argmin(axis=0))


def own_hazards(generator, n, signal):
    """The hazard falls with time in one cohort, is level in the next, and rises in the third."""
    values, cohort = generator.normal(size=(n, WIDTH)), np.arange(n) % 3
    event = 24 * generator.exponential(1 / _hazards(values, signal)) ** np.array([2, 1, 0.4])[cohort]
    censoring = generator.exponential(60, n)
    values += generator.normal(size=(3, WIDTH))[cohort]
    study = np.array(["a", "b", "c"])[cohort]
    return frame(values, study=study, months=np.minimum(event, censoring), state=(event <= censoring) * 1)


_pairs = functools.partial(matched, size=2)

DESIGNS = [
    _design("pairs", "60 pairs x 100; 3 markers of 1", _pairs, 120, {"match": "pair"}),
    _design("pairs-adjusted", "the same, given as `--adjust`", _pairs, 120, {"adjust": ["pair"]}, 1),
    _design(
        "matched-sets",
        "50 sets of 1 to 3 x 100; 3 markers of 1",
        functools.partial(matched, size=4),
        200,
        {"match": "pair"},
        1,
    ),
    _design("ordinal", "120 x 100, 4 stages; 3 markers of 1", staged, 120, {"order": "I,II,III,IV"}),
    _design("late-entry", "150 x 100; 3 markers of 0.6", late_entry, 150, _SURVIVAL | {"entry": "since"}),
    _design("competing", "200 x 100; 3 markers of 0.6", competing, 200, _SURVIVAL | {"competing": [2]}),
    _design(
        "own-hazards",
        "3 cohorts of 60 x 100, with unlike hazards; 3 markers of 0.6",
        own_hazards,
        180,
        _SURVIVAL | {"cohort": "study"},
        1,
        False,
    ),
]
