"""Files as instruments and pipelines wrote them, against the shapes, cells and kinds that come with them."""

import pandas as pd
import pytest

import kofn
from instances import DATA
from kofn.dataset.feature_names import locate
from reference import needs_data

pytestmark = needs_data
EXPORTS = DATA / "exports"
CASES = pd.read_csv(EXPORTS / "expected.csv", dtype=str) if EXPORTS.is_dir() else pd.DataFrame()
KINDS = {
    "ct": {"ct"},
    "counts": {"counts"},
    "unlogged amounts": {"intensities", "abundances"},
    "proportions": {"abundances"},
    "logs": {"as-is"},
    "genotypes": {"as-is"},
}


def is_within(count, bounds):
    lowest, _, highest = bounds.partition("-")
    return int(lowest) <= count <= int(highest or lowest)


@pytest.mark.parametrize("case", list(CASES.itertuples()), ids=lambda case: case.case)
def test_an_export_loads_with_default_options(case):
    folder = EXPORTS / case.case
    data, *others = (sorted(folder.glob(pattern)) for pattern in case.files.split())
    ids = (folder / "samples.txt").read_text().splitlines()
    pd.DataFrame({"sample": ids, "dx": [f"c{n % 2}" for n in range(len(ids))]}).to_csv("dx.csv", index=False)
    beside = others[0] if others else []
    is_map = "tx2gene" in case.files
    dataset = kofn.load_dataset(
        data,
        labels=["dx.csv", *([] if is_map else beside)],
        target="dx",
        annotation=beside if is_map else None,
    )
    assert is_within(len(dataset.X), case.samples)
    assert is_within(dataset.X.shape[1], case.features)
    (column,) = locate(dataset.feature_facts, case.feature.split(" or ")[0], "include")
    value = dataset.X.loc[case.sample].iloc[column]
    assert any(value == pytest.approx(float(fair), rel=1e-6) for fair in case.value.split(" or "))
    kinds = dataset.feature_facts["measurement"].fillna("as-is")
    assert set(kinds) <= KINDS[case.measurement]


def test_a_cbioportal_study_keeps_its_samples_when_few_were_sequenced():
    dataset = kofn.load_dataset(EXPORTS / "cbioportal-study/study", target="SUBTYPE")
    assert (dataset.X.shape, dataset.y.nunique()) == ((501, 6), 5)
    assert "data_mutations_extended.maf" in "".join(dataset.notes)


def test_a_clinical_file_after_the_data_is_a_sample_sheet():
    files = [
        EXPORTS / "cbioportal-sample-file" / name for name in ("data_mrna.txt", "data_clinical_sample.txt")
    ]
    assert kofn.load_dataset(files, target="SAMPLE_CLASS").X.shape == (54, 3)
