"""Writing and reading the small exports that the tests of readers use."""

from pathlib import Path

import numpy as np

import kofn

NAN = np.nan


def write(path, *lines):
    """Cells are separated by | in `lines`, and by tabs in the file. ! stands for a bar."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines).replace("|", "\t").replace("!", "|") + "\n")
    return path


def read(paths, **options):
    (table,) = kofn.data.inspect(paths, **options).tables
    return table


def holds(table, measurement, **samples):
    """Asserts each sample's values, in the order of the features."""
    assert (table.measurement, table.X.index.tolist()) == (measurement, list(samples))
    np.testing.assert_allclose(table.X.to_numpy(float), list(samples.values()))
    return table.X.columns.tolist()
