"""A panel on samples from another scale, over seeded studies."""

import numpy as np
import pandas as pd
import pytest

import kofn


def draw(seed, n=150, share=0.5):
    """Log expression, with ten markers of 0.9 standard deviations."""
    generator = np.random.default_rng(seed)
    is_case = generator.permutation(n) < share * n
    levels = np.random.default_rng(0).normal(8, 1.5, 60)
    values = generator.normal(levels, 1, (n, 60)) + 0.9 * np.outer(is_case, np.arange(60) < 10)
    return pd.DataFrame(values).add_prefix("g"), np.where(is_case, "case", "control")


@pytest.fixture(scope="module")
def panels():
    return [kofn.fit_panel(*draw(seed), k=8, scan_work=0) for seed in range(1, 11)]


def test_delta_ct_is_asked_about_and_a_rising_scale_is_not(panels):
    for seed, panel in enumerate(panels, 100):
        X, y = draw(seed)
        for cycles in 8 - X, (X.mean() - X)[panel.features], 14 - X:
            with pytest.raises(kofn.InputError, match="measurement='ct'"):
                panel.predict(cycles, calibrate=cycles)
        assert kofn.validate(panel, 8 - X, y, calibrate=8 - X, measurement="ct").auc > 0.85
        assert kofn.validate(panel, X - 8, y, calibrate=X - 8).auc > 0.85


def test_a_shifted_batch_is_named_and_calibrating_corrects_it(panels):
    for seed, panel in enumerate(panels, 100):
        X, _ = draw(seed)
        plain = panel.predict(X)
        assert plain.notes == ()
        assert "this batch is shifted" in " ".join(panel.predict(X + 0.65).notes)
        assert (panel.predict(X + 0.65, calibrate=X + 0.65).predicted == plain.predicted).mean() > 0.9


def test_a_reference_of_controls_is_right_or_named(panels, rng):
    for seed, panel in enumerate(panels, 100):
        controls, mixed = draw(seed, share=0)[0], draw(seed)[0]
        assert (panel.predict(3 * controls, calibrate=3 * controls).predicted == "control").mean() > 0.75
        factors = rng.uniform(5, 20, 60)
        assert len(panel.predict(mixed * factors, calibrate=mixed * factors).notes) == 1
        try:
            said = " ".join(panel.predict(controls * factors, calibrate=controls * factors).notes)
        except kofn.InputError as question:
            said = str(question)
        assert "looks like one class" in said


def test_a_shift_of_the_panels_own_features_is_named_and_not_taken_for_cases(panels):
    for seed, panel in enumerate(panels, 100):
        X = draw(seed)[0][panel.features]
        plain = panel.predict(X)
        assert plain.notes == ()
        assert "this batch is shifted" in " ".join(panel.predict(X + 0.65).notes)
        assert (panel.predict(X + 0.65, calibrate=X + 0.65).predicted == plain.predicted).mean() > 0.85


def test_standard_normal_features_that_are_negated_are_asked_about():
    levels = np.random.default_rng(0).normal(8, 1.5, 60)
    for seed in range(1, 5):
        (X, y), new = draw(seed), draw(seed + 100)[0] - levels
        panel = kofn.fit_panel(X - levels, y, k=8, scan_work=0)
        assert "left as it is" in panel.predict(new, calibrate=new).notes[-1]
        for cycles in -new, new.mean() - new, -new[panel.features]:
            with pytest.raises(kofn.InputError, match="measurement='ct'"):
                panel.predict(cycles, calibrate=cycles)
