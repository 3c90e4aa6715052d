"""Studies in which something other than biology goes with the label."""

import functools

import numpy as np

import kofn
from simulated.study import NEW_SAMPLES, Design, Study, frame, status


def batches(generator, has_signal, *, shares, size):
    """Each batch shifts every feature, and has its own share of cases."""
    offsets = generator.normal(size=(len(shares), 200))

    def sample(size):
        batch = np.arange(len(shares)).repeat(size)
        is_case = np.tile(np.arange(size), len(shares)) < size * np.array(shares)[batch]
        values = generator.normal(size=(len(batch), 200)) + offsets[batch]
        values[:, :4] += has_signal * 1.3 * is_case[:, None]
        return frame(values, run=[f"r{number}" for number in batch], status=status(is_case))

    return Study(
        sample(size), {"batch": "run"}, new=sample(NEW_SAMPLES // len(shares)) if has_signal else None
    )


def repeats(generator, has_signal, *, patients, draws, width=100, with_signal=None):
    """No column names the patients. `with_signal` is how many there are where markers are to be found."""

    def sample(patients, draws):
        patient = generator.permutation(np.arange(patients).repeat(draws))
        values = generator.normal(size=(patients, width))[patient]
        values = np.sqrt(0.5) * (values + generator.normal(size=values.shape))
        values[:, :4] += has_signal * 2.0 * (patient[:, None] % 2)
        return frame(values, status=status(patient % 2))

    if not has_signal:
        return Study(sample(patients, draws), options={"k": 5})
    return Study(sample(with_signal or patients, draws), options={"k": 5}, new=sample(NEW_SAMPLES, 1))


def unequal_depth(generator, has_signal):
    means = generator.lognormal(1, 2, 500)
    means[:4] = 30

    def sample(n):
        is_case = generator.permutation(n) < n / 2
        depths = generator.lognormal(0, 0.2, n) * np.where(is_case, 3, 1)
        rates = np.outer(depths, means) * generator.gamma(5, 1 / 5, (n, len(means)))
        rates[:, :4] *= 1 + has_signal * is_case[:, None]
        return frame(generator.poisson(rates), status=status(is_case))

    return Study(sample(120), new=sample(NEW_SAMPLES) if has_signal else None)


def _plain(generator, has_signal):
    is_case = generator.permutation(100) < 50
    values = generator.normal(size=(100, 400))
    values[:, :4] += has_signal * 1.3 * is_case[:, None]
    return frame(values, status=status(is_case))


def chosen_on(table):
    return kofn.SelectKofN(10).fit(table.drop(columns="status"), table["status"]).selection_.names


def included(generator, has_signal):
    table = _plain(generator, has_signal)
    return Study(table, options={"include": chosen_on(table)})


def narrow_external(generator, has_signal):
    table = _plain(generator, has_signal)
    second = _plain(generator, has_signal).add_prefix("new", axis=0)
    return Study(table, options={"external": (second[chosen_on(table)], second["status"])})


DESIGNS = [
    Design(
        "two-batches",
        "2 batches of 60 x 200, 80% and 20% cases; 4 markers of 1.3",
        functools.partial(batches, shares=[0.8, 0.2], size=60),
    ),
    Design(
        "small-batches",
        "16 batches of 8 x 200, 75% or 25% cases; 4 markers of 1.3",
        functools.partial(batches, shares=[0.75, 0.25] * 8, size=8),
        in_ci=2,
    ),
    Design(
        "12-patients",
        "12 unnamed patients x 21 samples; or 30, with 4 markers of 2",
        functools.partial(repeats, patients=12, draws=21, with_signal=30),
        in_ci=2,
    ),
    Design(
        "5-patients",
        "5 unnamed patients x 12 samples; or 30, with 4 markers of 2",
        functools.partial(repeats, patients=5, draws=12, with_signal=30),
        in_ci=2,
    ),
    Design("depth", "120 x 500 counts, cases 3 times as deep; 4 markers of 2-fold", unequal_depth),
    Design("included", "100 x 400, with the panel chosen on it included; 4 markers of 1.3", included),
    Design("narrow-external", "the same, with a second cohort of only those genes", narrow_external, in_ci=2),
]
