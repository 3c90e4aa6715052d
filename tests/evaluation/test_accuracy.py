"""The default's accuracy on real tables. A redesign may move it a little, but must not lose it unseen."""

import numpy as np
import pytest

import kofn
from instances import DATA
from reference import needs_data

# {folder: (how it is read, its tables, the mean headline score that the default has reached on them)}
REACHED = {
    "omics": (
        {"target": "label"},
        ["gevers_crohn_ileum", "lapointe_prostate", "wirbel_crc_gut", "yeoh_all_subtype"],
        0.768,
    ),
    "regression": ({"target": "label"}, ["riboflavin", "ravel_vaginal_ph", "ghaemi_gestational_age"], 0.646),
    "survival": (
        {"target": "time", "event": "event"},
        ["smith_colon_os", "sotiriou_breast_rfs", "karlan_ovarian_os"],
        0.634,
    ),
}


@needs_data
@pytest.mark.parametrize("folder", REACHED)
def test_the_default_keeps_its_accuracy(folder):
    reading, names, reached = REACHED[folder]
    datasets = (kofn.load_dataset(DATA / folder / f"{name}.csv.gz", **reading) for name in names)
    results = (kofn.evaluate(dataset, sweep=[], baselines="none") for dataset in datasets)
    assert np.mean([result.validation.scores.headline.value for result in results]) > reached - 0.01
