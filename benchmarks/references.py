"""The figures of docs/panels.md: what a panel loses by being measured against three references.

Each held-out patient is scored from the 13 values alone, at an input amount of its own.
"""

import numpy as np
from sklearn.metrics import recall_score
from sklearn.model_selection import RepeatedStratifiedKFold

import kofn
from instances import DATA

TABLES = [
    "tables/tcga_crc_counts",
    "tables/cptac_colon_rna",
    "tables/pair_msi_tcga",
    "tables/pair_er_vdx",
    "omics/pandey_asthma_nasal",
    "omics/witten_cervical_mirna",
    "omics/bader_alzheimer_csf",
    "omics/feyaerts_covid_severity_olink",
]


def at_other_inputs(values, are_counts, rng):
    """Counts are thinned to between a tenth and all of their depth. Logs move by up to 3 either way."""
    if are_counts:
        thinned = rng.binomial(values.round().astype(int), rng.uniform(0.1, 1, (len(values), 1)))
        return values * 0 + thinned
    return values + rng.uniform(-3, 3, (len(values), 1))


def scores(name):
    dataset, rng = kofn.load_dataset(DATA / f"{name}.csv.gz", target="label"), np.random.default_rng(0)
    dataset = kofn.SelectKofN().audit(dataset)
    truth, whole, few = [], [], []
    for train, test in RepeatedStratifiedKFold(n_repeats=3, random_state=0).split(dataset.X, dataset.y):
        known, new = dataset.take(train), dataset.X.iloc[test]
        truth += dataset.y.iloc[test].tolist()
        whole += kofn.fit_panel(known).predict(new).predicted.tolist()
        panel = kofn.fit_panel(known, references=3)
        measured = at_other_inputs(new[panel.columns], dataset.normaliser is not None, rng)
        few += panel.predict(measured).predicted.tolist()
    # A patient who is not scored counts as a mistake.
    return [
        recall_score(truth, list(map(str, called)), labels=sorted(set(truth)), average="macro")
        for called in (whole, few)
    ]


if __name__ == "__main__":
    rows = []
    for name in TABLES:
        rows.append(scores(name))
        print(f"{name}: whole table {rows[-1][0]:.3f}, with references {rows[-1][1]:.3f}", flush=True)
    print("mean: whole table {:.3f}, with references {:.3f}".format(*np.mean(rows, axis=0)))
