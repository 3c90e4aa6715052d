"""Studies with nothing hidden in them: each option that they need is given."""

import functools

import numpy as np
import pandas as pd
from scipy.special import expit

from simulated.study import NEW_SAMPLES, Design, Study, first_features, frame, status


def _independent(sample, n, markers=0, **study):
    """The `draw` of a design whose samples are independent. `sample` makes a table of so many."""

    def draw(generator, has_signal):
        table = sample(generator, n, float(has_signal))
        if not has_signal:
            return Study(table, **study | {"interacting": ()})
        return Study(table, new=sample(generator, NEW_SAMPLES, 1.0), markers=first_features(markers), **study)

    return draw


def _cases(generator, n, share=0.5):
    return generator.permutation(n) < share * n


def _noise(generator, n, width):
    return generator.standard_normal((n, width), np.float32).astype(float)


def shifted(generator, n, signal, *, width, markers, shift, share=0.5):
    is_case, values = _cases(generator, n, share), _noise(generator, n, width)
    values[:, :markers] += signal * shift * is_case[:, None]
    return frame(values, status=status(is_case))


def _shifted(n, k=10, **shape):
    return _independent(functools.partial(shifted, **shape), n, shape["markers"], options={"k": k})


def three_classes(generator, n, signal):
    classes, values = generator.permutation(n) % 3, _noise(generator, n, 200)
    values[:, :6] += signal * 1.3 * (classes[:, None] == np.arange(6) % 3)
    return frame(values, status=np.array(["A", "B", "C"])[classes])


def module(generator, n, signal):
    """The module follows the class too, as one of co-expressed genes would."""
    is_case, values = _cases(generator, n), _noise(generator, n, 100)
    shared = generator.normal(size=(n, 1)) + signal * 0.8 * is_case[:, None]
    values[:, 1:15] = np.sqrt(0.9) * shared + np.sqrt(0.1) * values[:, 1:15]
    values[:, 0] += signal * 1.2 * is_case
    return frame(values, status=status(is_case))


def module_contrast(generator, n, signal):
    """One member of the module is the marker, so the others help by cancelling its noise."""
    is_case, values = _cases(generator, n), _noise(generator, n, 100)
    values[:, :14] = np.sqrt(0.9) * generator.normal(size=(n, 1)) + np.sqrt(0.1) * values[:, :14]
    values[:, 0] += signal * is_case
    return frame(values, status=status(is_case))


def shared_noise(generator, n, signal):
    is_case, values = _cases(generator, n), _noise(generator, n, 200)
    values[:, :30] = np.sqrt(0.5) * (generator.normal(size=(n, 1)) + values[:, :30])
    values[:, :30] += signal * 1.5 * is_case[:, None]
    return frame(values, status=status(is_case))


def parity(generator, n, signal, *, order):
    values = _noise(generator, n, 40)
    log_odds = signal * 2.5 * np.sign(values[:, :order]).prod(axis=1)
    return frame(values, status=status(generator.random(n) < expit(log_odds)))


def _parity(n, order):
    sample = functools.partial(parity, order=order)
    return _independent(sample, n, order, options={"k": 5}, interacting=first_features(order))


def continuous(generator, n, signal):
    values = _noise(generator, n, 200)
    return frame(values, level=signal * 0.6 * values[:, :4].sum(axis=1) + generator.normal(size=n))


def _follow_up(generator, log_hazard):
    event, censoring = generator.exponential(np.exp(-log_hazard)), generator.exponential(2, len(log_hazard))
    return {"months": 24 * np.minimum(event, censoring), "died": (event <= censoring).astype(int)}


def survival(generator, n, signal, *, width, markers, effect):
    values = _noise(generator, n, width)
    return frame(values, **_follow_up(generator, signal * effect * values[:, :markers].sum(axis=1)))


def _survival(n, **shape):
    sample = functools.partial(survival, **shape)
    return _independent(sample, n, shape["markers"], reading={"target": "months", "event": "died"})


def _aged(generator, n):
    """Age in standard deviations, and features of which a fifth follow it."""
    age, values = generator.normal(size=n), _noise(generator, n, 100)
    values[:, 80:] += age[:, None]
    return age, values


def with_age(generator, n, signal):
    age, values = _aged(generator, n)
    is_case = generator.random(n) < expit(1.5 * age + signal * values[:, 0])
    return frame(values, age=60 + 10 * age, status=status(is_case))


def survival_with_age(generator, n, signal):
    age, values = _aged(generator, n)
    return frame(values, age=60 + 10 * age, **_follow_up(generator, 0.8 * age + signal * 0.6 * values[:, 0]))


def with_plate(generator, n, signal):
    """The plate shifts every feature, by the same amounts in every study."""
    plate = np.arange(n) % 2
    is_case = generator.random(n) < np.where(plate, 0.85, 0.15)
    values = _noise(generator, n, 100) + np.outer(plate, 2 * np.cos(np.arange(100)))
    values[:, 0] += signal * 1.2 * is_case
    return frame(values, plate=np.where(plate, "P1", "P2"), status=status(is_case))


def in_groups(generator, has_signal, *, groups, size, shift, is_mixed):
    """Each group shifts every feature. Unless they are mixed, its samples all have one class."""

    def sample(groups, size):
        group = np.arange(groups).repeat(size)
        is_case = group % 2 == 0
        if is_mixed:
            is_case = generator.random(len(group)) < generator.uniform(0.2, 0.8, groups)[group]
        values = np.sqrt(0.5) * (_noise(generator, len(group), 100) + _noise(generator, groups, 100)[group])
        values[:, :4] += has_signal * shift * is_case[:, None]
        return frame(values, origin=[f"o{number}" for number in group], status=status(is_case))

    new = sample(NEW_SAMPLES // 2, 2) if has_signal else None
    return Study(
        sample(groups, size), {"group": "origin"}, {"k": 5}, new, markers=first_features(4 * has_signal)
    )


def few_groups(generator, has_signal):
    """Three groups against three can show nothing: there are only ten ways to split them."""
    groups = 16 if has_signal else 6
    return in_groups(generator, has_signal, groups=groups, size=20, shift=2.0, is_mixed=False)


def cohorts(generator, has_signal):
    """Each has its own scale and share of cases. The new samples are a further cohort."""

    def cohort(name, n, share):
        table = shifted(generator, n, float(has_signal), width=100, markers=4, shift=1.0, share=share)
        table.iloc[:, :100] = generator.uniform(0.7, 1.4) * table.iloc[:, :100] + generator.normal(size=100)
        return table.assign(study=name).add_prefix(name, axis=0)

    table = pd.concat([cohort("a", 60, 0.3), cohort("b", 60, 0.5), cohort("c", 60, 0.7)])
    if not has_signal:
        return Study(table, {"cohort": "study"}, {"k": 5})
    new = cohort("d", NEW_SAMPLES, 0.5).drop(columns="study")
    return Study(table, {"cohort": "study"}, {"k": 5}, new, {"calibrate": new}, first_features(4))


_AGE = {"adjust": ["age"]}

DESIGNS = [
    Design("wide", "100 x 1,200; 3 markers of 1.5", _shifted(100, width=1200, markers=3, shift=1.5)),
    Design("weak", "200 x 600; 12 markers of 0.6", _shifted(200, width=600, markers=12, shift=0.6)),
    Design("faint", "200 x 600; 12 markers of 0.43", _shifted(200, width=600, markers=12, shift=0.43)),
    Design("small", "50 x 300; 3 markers of 1.6", _shifted(50, k=5, width=300, markers=3, shift=1.6)),
    Design("tall", "1,000 x 30; 4 markers of 0.4", _shifted(1000, k=5, width=30, markers=4, shift=0.4)),
    Design("separable", "80 x 100; 5 markers of 2.2", _shifted(80, k=5, width=100, markers=5, shift=2.2)),
    Design(
        "imbalanced",
        "200 x 200, 10% cases; 4 markers of 1.4",
        _shifted(200, k=5, width=200, markers=4, shift=1.4, share=0.1),
    ),
    Design("three-classes", "120 x 200; 6 markers of 1.3", _independent(three_classes, 120, 6)),
    Design("module", "200 x 100; a marker of 1.2, and 14 with r = 0.9", _independent(module, 200, 15)),
    Design("contrast", "300 x 100; a marker of 1 among 14 with r = 0.9", _independent(module_contrast, 300)),
    Design("shared-noise", "100 x 200; 30 markers of 1.5, r = 0.5", _independent(shared_noise, 100, 30)),
    Design("xor", "200 x 40; the parity of 2", _parity(200, 2)),
    Design("parity", "300 x 40; the parity of 3", _parity(300, 3)),
    Design(
        "continuous",
        "120 x 200; 4 markers, R² 0.6",
        _independent(continuous, 120, 4, reading={"target": "level"}),
    ),
    Design("survival", "150 x 200; 3 markers of 0.7", _survival(150, width=200, markers=3, effect=0.7)),
    Design(
        "survival-weak", "200 x 600; 12 markers of 0.5", _survival(200, width=600, markers=12, effect=0.5)
    ),
    Design("age", "200 x 100; age at 1.5, a marker at 1", _independent(with_age, 200, 1, reading=_AGE)),
    Design(
        "survival-age",
        "200 x 100; age at 0.8, a marker at 0.6",
        _independent(survival_with_age, 200, 1, reading={"target": "months", "event": "died"} | _AGE),
    ),
    Design(
        "plate",
        "200 x 100; adjusted for plates with 15 and 85% cases; a marker of 1.2",
        _independent(with_plate, 200, 1, reading={"adjust": ["plate"]}, options={"k": 5}),
    ),
    Design(
        "six-groups",
        "6 groups of 20, each of one class; with 4 markers of 2, 16 groups",
        few_groups,
    ),
    Design(
        "six-sites",
        "6 groups of 25, with 20 to 80% cases; 4 markers of 1.5",
        functools.partial(in_groups, groups=6, size=25, shift=1.5, is_mixed=True),
    ),
    Design("cohorts", "3 cohorts of 60 x 100, 30 to 70% cases; 4 markers of 1", cohorts),
]
