"""The false alarms in docs/audit.md: how often each check fires on tables that have no leak.

Run `python benchmarks/audit.py [TABLES]`. Each table has real markers, correlated features, and clinical
columns that follow the label as harmless ones do.
"""

import sys
from collections import Counter

import numpy as np

import kofn
from simulated.study import frame, status


def clean_table(generator):
    n = generator.choice([40, 100, 300])
    is_case = generator.random(n) < 0.5
    logs = generator.normal(size=(n, 150)) + generator.normal(size=(n, 3)) @ generator.normal(
        0, 0.4, (3, 150)
    )
    logs[:, :10] += generator.uniform(0.5, 3) * is_case[:, None]
    values = logs
    if generator.random() < 0.5:
        values = generator.poisson(2 ** (logs + np.linspace(2, 9, 150)) * generator.lognormal(0, 0.3, (n, 1)))
    return frame(
        values,
        age=generator.normal(55 + 10 * is_case, 10).round(),
        smoker=(generator.random(n) < np.where(is_case, 0.7, 0.3)) * 1,
        stage=np.where(is_case, generator.choice(["I", "II", "III"], n), "none"),
        site=np.where(generator.random(n) < np.where(is_case, 0.65, 0.35), "north", "south"),
        status=status(is_case),
    )


def alarms(table):
    dataset = kofn.load_dataset(table, target="status")
    try:
        return {finding.check for finding in kofn.SelectKofN(2).audit(dataset).findings}
    except kofn.InputError as question:
        return {f"asked: {str(question)[:30]}"}


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    found = Counter(
        each for seed in range(count) for each in alarms(clean_table(np.random.default_rng(seed)))
    )
    print(f"Of {count} tables:", dict(found))
