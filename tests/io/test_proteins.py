"""Small exports of proteomics and metabolomics."""

import numpy as np
import pandas as pd
import pytest

import kofn
from small_exports import NAN, holds, read, write

PROTEINS = {
    "diann": [
        "Protein.Group|Protein.Names|Genes|First.Protein.Description|N.Sequences|D:\\x\\a.raw|D:\\x\\b.d",
        "P1;P9|A_HUMAN|ALB;AFP|Albumin|12|1500.5|",
        "cRAP-P3|K|KRT1|Keratin|3|9|9",
        "P2|T_HUMAN|TF|Transferrin|7|300|400",
    ],
    "diann-report": [
        "Run|Protein.Group|Genes|Precursor.Id|PG.MaxLFQ|Global.PG.Q.Value",
        "a|P1;P9|ALB|AK2|1500.5|0",
        "a|P1;P9|ALB|CK2|1500.5|0",
        "a|P2|TF|DK2|300|0",
        "b|P2|TF|DK2|400|0",
        "b|P4|X|EK2|400|0.2",
    ],
    "spectronaut": [
        "PG.ProteinGroups|PG.Genes|[1] a.raw.PG.Quantity|[2] b.raw.PG.Quantity|[1] a.raw.PG.Qvalue",
        "P1;P9|ALB|1500.5|Filtered|0",
        "P1;P9|ALB|1500.5|Filtered|0",
        "P2|TF|300|400|0",
    ],
    "spectronaut-report": [
        "R.FileName|PG.ProteinAccessions|PG.Genes|PG.Quantity",
        "a|P1|ALB|1500.5",
        "a|P2|TF|300",
        "b|P2|TF|400",
    ],
    "fragpipe": [
        "Protein|Protein ID|Entry Name|Gene|Combined Spectral Count|a Spectral Count|b Spectral Count"
        "|a Intensity|b Intensity|a MaxLFQ Intensity|b MaxLFQ Intensity",
        "sp!P1!A|P1|A|ALB|3|1|2|7|7|1500.5|",
        "contam_sp!P3!K|P3|K|KRT1|3|1|2|7|7|9|9",
        "sp!P2!T|P2|T|TF|3|1|2|7|7|300|400",
    ],
}


@pytest.mark.parametrize("name", PROTEINS)
def test_proteins_go_by_their_leading_accession(name):
    table = read(write("report.tsv", *PROTEINS[name]))
    assert holds(table, "intensities", a=[1500.5, 300], b=[NAN, 400]) == ["P1", "P2"]
    assert (table.format, table.feature_facts["symbol"].tolist()) == (name, ["ALB", "TF"])


def test_diann_writes_its_report_as_parquet_too():
    pd.read_csv(write("report.tsv", *PROTEINS["diann-report"]), sep="\t").to_parquet("report.parquet")
    holds(read("report.parquet"), "intensities", a=[1500.5, 300], b=[NAN, 400])


def test_proteome_discoverer_names_samples_by_file_and_channel():
    columns = ["Abundance: F1: 126, Sample, ill", "Abundance: F1: 127N, Sample, well"]
    header = f"Master|Accession|Description|{'|'.join(columns)}|Abundances (Grouped): ill"
    path = write(
        "Proteins.txt",
        header,
        "Master Protein|P1|Albumin GN=ALB PE=1|500|600|1",
        "Master Protein Candidate|P2|x|7|8|1",
    )
    table = read(path)
    assert holds(table, "intensities", **{"F1 126": [500], "F1 127N": [600]}) == ["P1"]
    assert table.feature_facts["symbol"].tolist() == ["ALB"]
    dataset = kofn.load_dataset(path, labels=pd.Series(["ill", "well"], columns), target="dx")
    assert dataset.X["P1"].tolist() == [500, 600]


def test_metabolights_names_unknown_and_repeated_peaks_by_mass_and_time():
    header = "database_identifier|metabolite_identification|mass_to_charge|retention_time|Class|a|b"
    rows = ["CHEBI:1|urea|61.04|1.5|amide|500|600", "|unknown|99.1|2.5|other|700|800"]
    table = read(
        write("m_maf.tsv", header, *rows, "|PC 34:1|760.6|8|lipid|1|2", "|PC 34:1|782.6|8|lipid|3|4")
    )
    names = holds(table, "intensities", a=[500, 700, 1, 3], b=[600, 800, 2, 4])
    assert names == ["urea", "99.1@2.5", "PC 34:1 760.6@8", "PC 34:1 782.6@8"]


def test_mztab_carries_its_own_groups():
    about = ["mzTab-version|2.0.0-M", "assay[1]|a", "assay[2]|b", "study_variable[1]|ill"]
    about += ["study_variable[1]-assay_refs|assay[2]"]
    header = "SMH|SML_ID|chemical_name|abundance_assay[1]|abundance_assay[2]|abundance_study_variable[1]"
    rows = ["SML|1|urea ! carbamide|500|null|1", "COM|checked", "SML|2|null|700|800|1", "SFH|SMF_ID", "SMF|1"]
    table = read(write("t.mztab", *(f"MTD|{line}" for line in about), "", header, *rows))
    assert holds(table, "intensities", a=[500, 700], b=[NAN, 800]) == ["urea", "SML 2"]
    assert table.sample_facts["study_variable"].tolist() == [None, "ill"]


def test_olink_wide_without_its_quality_control():
    above = ["Study|Signature 1.5|||", "NPX data||||", "Panel|Olink X|Olink X|Olink X|Olink X"]
    above += [
        "Assay|IL6|TNF|Plate ID|QC Deviation from median",
        "Uniprot ID|P1|P2||",
        "OlinkID|OID1|OID2||Det Ctrl",
    ]
    rows = [
        "||||",
        "a|1.5|No Data|p1|0.01",
        "CONTROL|1|1|p1|0",
        "b|2.5|3.5|p2|0.02",
        "CONTROL|1|1|p2|0",
        "||||",
    ]
    below = ["LOD|0.5|0.5||", "Missing Data freq.|0%|5%||", "Normalization|IPC Normalized|IPC Normalized||"]
    table = read(write("npx.txt", *above, *rows, *below))
    assert holds(table, "as-is", a=[1.5, NAN], b=[2.5, 3.5]) == ["IL6", "TNF"]
    assert table.sample_facts["Plate ID"].tolist() == ["p1", "p2"]


def test_adat_without_calibrators_or_control_reagents():
    reagents = ["|||SeqId|1-1|2-2|3-3", "|||EntrezGeneSymbol|RAF1||", "|||Type|Protein|Spuriomer|Protein"]
    rows = [
        "SampleId|SampleType|Age||||",
        "a|Sample|50||500.5|1|600",
        "9|Calibrator|||1|1|1",
        "b|Sample|60||700|1|800",
    ]
    table = read(write("t.adat", "^HEADER", "Version|1.2", "^TABLE_BEGIN", *reagents, *rows))
    assert holds(table, "intensities", a=[500.5, 600], b=[700, 800]) == ["1-1", "3-3"]
    assert (table.feature_facts["symbol"].iloc[0], table.sample_facts["Age"].tolist()) == (
        "RAF1",
        ["50", "60"],
    )


def test_headers_that_were_respelt_as_words():
    salmon = read(write("a/quant.sf", "Name|Length|Effective Length|TPM|Num Reads", "tx1|9|8.5|1.5|20"))
    assert (salmon.format, salmon.X.to_numpy().tolist()) == ("salmon", [[20]])
    header, *rows = PROTEINS["spectronaut"]
    respelt = read(write("words.txt", header.replace("PG.ProteinGroups", "Pg Protein Groups"), *rows))
    pd.testing.assert_frame_equal(respelt.X, read(write("clean.txt", header, *rows)).X)
    maf = read(
        write("t.maf", "HugoSymbol|VariantClassification|TumorSampleBarcode", "KRAS|Silent|a", "ALK||b")
    )
    assert maf.X.to_dict() == {"ALK": {"a": 0, "b": 1}}


def test_a_protein_without_a_row_in_a_long_report_is_undetected():
    labels = pd.Series({"a": "ill", "b": "well", "c": "ill"})
    report = write("t.tsv", *PROTEINS["diann-report"], "c|P1;P9|ALB|AK2|2000|0")
    dataset = kofn.load_dataset(report, labels=labels, target="dx")
    assert dataset.normaliser.fit_transform(dataset.X).loc["b", "P1"] == pytest.approx(np.log2(1500.5 / 2))
