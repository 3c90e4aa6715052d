"""A panel from RNA-seq goes to a laboratory's qPCR plates with nothing retyped. The Ct values are real."""

from pathlib import Path

import pandas as pd
import pytest

from instances import DATA
from reference import needs_data

pytestmark = needs_data
COHORTS = DATA / "cohorts" / "tuberculosis_qpcr"


def export(path, cts):
    """As QuantStudio writes them: duplicate wells, and a control without template for each target."""
    wells = cts.stack().rename_axis(["Sample Name", "Target Name"]).rename("CT").reset_index()
    wells = pd.concat([wells.assign(CT=wells.CT + error, Task="UNKNOWN") for error in (-0.125, 0.125)])
    controls = pd.DataFrame({"Sample Name": "water", "Target Name": cts.columns, "Task": "NTC"})
    wells = pd.concat([wells, controls], ignore_index=True).rename_axis("Well")
    results = wells.to_csv(sep="\t", na_rep="Undetermined", float_format="%.3f")
    Path(path).write_text(f"* Block Type = 384-Well Block\n\n[Results]\n{results}")
    return path


@pytest.mark.parametrize("is_only_the_panel", [True, False])
@pytest.mark.parametrize("is_counts", [False, True])
def test_refit_validate_and_predict(cli, rng, is_only_the_panel, is_counts):
    rna = COHORTS / "singhania_london_gse107991.csv.gz"
    if is_counts:
        logs, rna = pd.read_csv(rna, index_col=["sample", "label"]), "counts.csv"
        pd.DataFrame(rng.poisson(20 * 2**logs), logs.index, logs.columns).to_csv(rna)
    genes = cli("select", rna, "--target", "label", "-k", 5, "--save", "rna.json", "--json").json["features"]
    cts = pd.read_csv(COHORTS / "maertzdorf_qpcr_gse74092.csv.gz", index_col="sample")
    labels = cts.pop("label")
    labels.to_csv("patients.csv")
    cts = cts[genes] if is_only_the_panel else cts
    plates = [export("plate1.txt", cts[0::4]), export("plate2.txt", cts[2::4])]
    later = export("later.txt", cts[1::2])
    labelled = ["--labels", "patients.csv", "--target", "label"]

    refitted = cli("refit", "rna.json", *plates, *labelled, "--save", "lab.json", "--json")
    assert set(refitted.json["features"]) == set(genes)
    figures = cli("validate", "lab.json", later, *labelled, "--json").json
    assert figures["auc"] > 0.9

    assert cli("predict", "lab.json", later, "--output", "calls.csv").code == 0
    calls = pd.read_csv("calls.csv", index_col=0)["predicted"]
    assert calls.index.tolist() == cts.index[1::2].tolist()
    is_right = calls == labels[calls.index]
    assert is_right.groupby(labels).mean().mean() == pytest.approx(figures["balanced_accuracy"])

    wells = Path(later).read_text().splitlines(keepends=True)
    Path("lacking.txt").write_text("".join(w for w in wells if f"\t{cts.index[1]}\t{genes[0]}\t" not in w))
    for scale in (["lab.json"], ["rna.json", "--calibrate", later]):
        assert "1 of 5 features missing" in cli("predict", scale[0], "lacking.txt", *scale[1:]).out

    # Without refitting, the export's own kind tells kofn that the values fall as expression rises.
    assert cli("predict", "rna.json", later).code == 2
    assert cli("validate", "rna.json", later, *labelled, "--calibrate", later, "--json").json["auc"] > 0.8
