"""Small exports of targeted assays, proteomics, metabolomics, microbes and variants."""

import gzip
import json
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import xlwt
from scipy import sparse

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


WELLS = [
    "Well|Omit|Sample Name|Target Name|Task|CT|Ct Mean",
    "1|false|a|GBP5|UNKNOWN|24.5|25",
    "2|false|a|GBP5|UNKNOWN|25.5|25",
    "3|true|a|GBP5|UNKNOWN|12.0|25",
    "4|false|a|KLF2|UNKNOWN|Undetermined|",
    "5|false|b|GBP5|UNKNOWN|30.25|30.25",
    "6|false|b|GBP5|UNKNOWN|Undetermined|30.25",
    "7|false|b|KLF2|UNKNOWN|21.0|21",
    "8|false|water|KLF2|NTC|37.5|37.5",
    "9|false|1:10|KLF2|STANDARD|15.5|15.5",
    "10|false|||||",
]
QPCR = {
    "sections": [
        "* Block Type = 96",
        "",
        "[Sample Setup]",
        "Well|Sample Name|Target Name",
        "1|a|GBP5",
        "",
        "[Results]",
        *WELLS,
        "",
        "[Melt Curve Raw Data]",
        "Well|Reading",
        "1|1",
    ],
    "7500": [
        "Block Type|96alum",
        "Quantification Cycle Method|Ct",
        "",
        WELLS[0].replace("CT", "Cт"),
        *WELLS[1:],
        "",
        "Analysis Type|Singleplex",
        "Endogenous Control|KLF2",
    ],
    "design and analysis": [
        "# File Name: run.eds",
        "# Comment: ",
        WELLS[0].replace(" Name", "").replace("CT", "Cq"),
        *WELLS[1:],
    ],
    "cfx": [
        "|Well|Fluor|Target|Content|Sample|Cq",
        "|A1|SYBR|GBP5|Unkn-01|a|25",
        "|A2|SYBR|KLF2|Unkn-02|a|NaN",
        "|A3|SYBR|GBP5|Unkn|b|30.25",
        "|A4|SYBR|GBP5|Unkn|b|0",
        "|A5|SYBR|KLF2|Unkn|b|21",
        "|A6|SYBR|KLF2|Pos Ctrl|c|11",
        "|A7|SYBR|KLF2|NRT|a|35",
    ],
}


@pytest.mark.parametrize("form", QPCR)
def test_qpcr_averages_replicates_without_controls_or_omitted_wells(form):
    assert holds(read(write("run.txt", *QPCR[form])), "ct", a=[25, NAN], b=[30.25, 21]) == ["GBP5", "KLF2"]


def test_qpcr_in_an_old_workbook_is_found_behind_the_set_up():
    book = xlwt.Workbook()
    for title, lines in [("Sample Setup", ["Well|Quantity", "1|2", "2|2"]), ("Results", QPCR["7500"])]:
        sheet = book.add_sheet(title)
        for row, line in enumerate(lines):
            for column, cell in enumerate(line.split("|")):
                sheet.write(row, column, float(cell) if cell.replace(".", "").isdecimal() else cell)
    book.save("run.xls")
    holds(read("run.xls"), "ct", a=[25, NAN], b=[30.25, 21])


def test_qpcr_plates_make_one_table():
    write("plates/1.txt", *WELLS)
    write("plates/2.txt", WELLS[0], "1|false|c|GBP5|UNKNOWN|28.5|", "2|false|a|DUSP3|UNKNOWN|19.5|")
    for paths in ("plates", ["plates/1.txt", "plates/2.txt"]):
        holds(read(paths), "ct", a=[25, NAN, 19.5], b=[30.25, 21, NAN], c=[28.5, NAN, NAN])


def plate(path, cts):
    """`cts` is {sample: its Ct of A, B and C}. None is no well, and "omit" an omitted one."""
    wells = [
        f"1|{ct == 'omit'}|{sample}|{target}|UNKNOWN|{25 if ct == 'omit' else ct}|"
        for sample, own in cts.items()
        for target, ct in zip("ABC", own, strict=True)
        if ct is not None
    ]
    return write(path, WELLS[0], *wells)


@pytest.fixture
def qpcr_study(rng):
    """The ill have more of each target, which is a lower Ct."""
    cts = {f"s{n}": rng.normal(30 - 4 * (n % 2), 1, 3).round(2).tolist() for n in range(40)}
    return cts, pd.Series(["well", "ill"] * 20, list(cts), name="dx")


def test_a_target_without_a_well_is_scored_as_missing_and_not_as_undetected(qpcr_study):
    cts, labels = qpcr_study
    panel = kofn.fit_panel(kofn.load_dataset(plate("old.txt", cts), labels=labels, target="dx"), k=3)
    new = {"absent": [None, 26, 26], "omitted": ["omit", 26, 26], "undetected": ["Undetermined", 26, 26]}
    plates = [
        plate("1.txt", new | {"split": ["Undetermined", None, None], "mostly absent": [26, None, None]}),
        plate("2.txt", {"split": [None, 26, 26], "other plate": [None, 26, 26]}),
    ]
    samples = kofn.data.load_samples(plates, features=panel.feature_facts)
    assert "A in absent, A in omitted" in " ".join(samples.notes)
    scored = panel.predict(samples)
    assert set(scored.remarks[["absent", "omitted", "other plate"]]) == {"1 of 3 features missing"}
    assert scored.remarks["mostly absent"] == "not scored: 2 of 3 features missing"
    assert "missing" not in scored.remarks["undetected"]
    margins = pd.Series(scored.margins[:, 0], scored.remarks.index)
    assert margins["split"] == margins["undetected"] != margins["absent"]


def test_a_target_without_a_well_is_missing_in_training_too(qpcr_study):
    cts, labels = qpcr_study
    cts["s0"][0], cts["s1"][0] = "Undetermined", None
    ages = pd.DataFrame({"age": range(40)}, labels.index)
    dataset = kofn.load_dataset({"pcr": plate("t.txt", cts), "clinic": ages}, labels=labels, target="dx")
    part = dataset.take(np.arange(30))
    logs = dataset.normaliser.fit_transform(part.X, part.y)["pcr:A"]
    assert np.isnan(logs["s1"])
    assert logs["s0"] == pytest.approx(-part.X["pcr:A"].max() - 1)


def test_a_protein_without_a_row_in_a_long_report_is_undetected():
    labels = pd.Series({"a": "ill", "b": "well", "c": "ill"})
    report = write("t.tsv", *PROTEINS["diann-report"], "c|P1;P9|ALB|AK2|2000|0")
    dataset = kofn.load_dataset(report, labels=labels, target="dx")
    assert dataset.normaliser.fit_transform(dataset.X).loc["b", "P1"] == pytest.approx(np.log2(1500.5 / 2))


def test_a_table_with_a_feature_called_ct_is_no_qpcr_export():
    table = read(write("t.txt", "sample|target|CT|MRI", "a|ill|1.5|2.5", "b|well|3.5|4.5"))
    assert (table.format, table.X.columns.tolist()) == ("table", ["CT", "MRI"])


def test_rcc_without_its_control_probes():
    for name, count in [("a", 20), ("b", 30)]:
        probes = [f"Endogenous1,miR-1!0.02,x,{count}", "Positive,POS_A(128),x,999", "Housekeeping,ACTB,x,7"]
        summary = ["<Code_Summary>", "CodeClass,Name,Accession,Count", *probes, "</Code_Summary>"]
        write(f"run/{name}.RCC", "<Header>", "FileVersion,1.7", "</Header>", *summary, "<Messages>")
    assert holds(read("run"), "counts", a=[20, 7], b=[30, 7]) == ["miR-1", "ACTB"]
    with pytest.raises(kofn.InputError, match="a.RCC is cut short"):
        read(write("a.RCC", "<Header>", *summary[:-1]))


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


GENUS = "k__Bacteria!p__Firmicutes!g__Blautia"
CLADES = ["k__Bacteria", "k__Bacteria!p__Firmicutes", GENUS, f"{GENUS}!s__obeum", f"{GENUS}!s__obeum!t__SGB1"]


@pytest.mark.parametrize(
    "header", [["#mpa_vJan21", "clade_name|a_profile|b_profile"], ["ID|a|b", "#SampleID|Analysis|Analysis"]]
)
def test_metaphlan_gives_one_rank(header):
    rows = [f"{clade}|{90 - n}.5|{80 - n}" for n, clade in enumerate(CLADES)]
    path = write("merged.txt", *header, "UNCLASSIFIED|9.5|20", *rows)
    assert holds(read(path), "abundances", a=[87.5], b=[77]) == ["obeum"]
    assert holds(read(path, layer="genus"), "abundances", a=[88.5], b=[78]) == ["Blautia"]


def test_metaphlan_with_its_clades_in_another_column():
    rows = [f"{90 - n}.5|{80 - n}|{clade}" for n, clade in enumerate(CLADES)]
    path = write("merged.txt", "a|b|clade_name", "9.5|20|UNCLASSIFIED", *rows)
    assert holds(read(path), "abundances", a=[87.5], b=[77]) == ["obeum"]
    otus = write("otus.txt", "feature|a|b|lineage", *(f"otu{n}|{n}|7|{CLADES[3]}" for n in range(2)))
    assert read(otus).X.columns.tolist() == ["otu0", "otu1"]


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


def test_whole_counts_with_thousands_points_are_refused():
    report = write(
        "a.report", "10,00|87|87|U|0|unclassified", "90,00|1.250|0|R|1|root", "90,00|1.250|1.250|S|7|E"
    )
    with pytest.raises(kofn.InputError, match="1.25, but kraken counts are whole.*thousands"):
        read(report)


@pytest.mark.parametrize("total", ["|", "1700|", "9000|9000"], ids=["empty", "of one sample", "with decoys"])
def test_a_row_of_totals_in_an_export_is_no_feature(total):
    header = "database_identifier|metabolite_identification|a|b"
    path = write("m_maf.tsv", header, "CHEBI:1|urea|1500|600", "CHEBI:2|serine|200|300", f"Total||{total}")
    assert read(path).X.columns.tolist() == ["urea", "serine"]


@pytest.mark.parametrize("separator", ",;")
def test_geo_and_gct_files_that_a_spreadsheet_saved_as_csv(separator):
    body = ["TP53|-1.5|2.5", "MYC|3.5|4.5"]
    geo = [
        "@Series_title|Study|",
        "@series_matrix_table_begin||",
        "ID_REF|a|b",
        *body,
        "@series_matrix_table_end||",
    ]
    gct = ["#1.3||", "2 2 0 0||", "id|a|b", *body]
    for name, lines in {"geo": geo, "gct": gct}.items():
        Path("t.csv").write_text("\n".join(lines).replace("|", separator).replace("@", "!"))
        table = read("t.csv")
        assert (table.format, table.X.T.to_dict("list")) == (name, {"a": [-1.5, 3.5], "b": [2.5, 4.5]})


def test_a_taxon_that_one_profile_lacks_is_zero_there():
    header = [
        "#mpa_v30",
        "#SampleID|Metaphlan_Analysis",
        "#clade_name|NCBI_tax_id|relative_abundance|additional_species",
    ]
    for name, species in [("a", "obeum"), ("b", "wexlerae")]:
        write(
            f"mpa/{name}_profile.txt",
            *header,
            *(f"{c.replace('obeum', species)}|2!12|100.0|" for c in CLADES),
        )
        lines = ["10.00|10|10|U|0|unclassified", "90.00|90|0|R|1|root", "90.00|90|5|G|5|  Blautia"]
        write(
            f"kraken/{name}.kraken2.report.txt",
            *lines,
            f"85.00|85|5|S|6|    {species}",
            "80.00|80|80|S1|7|      x",
        )
        columns = "name|taxonomy_id|taxonomy_lvl|kraken_assigned_reads|added_reads"
        columns += "|new_est_reads|fraction_total_reads"
        write(f"bracken/{name}.bracken", columns, f"{species}|6|S|85|5|90|1.0")
    assert holds(read("mpa"), "abundances", a=[100, 0], b=[0, 100]) == ["obeum", "wexlerae"]
    assert holds(read("kraken"), "counts", a=[85, 0], b=[0, 85]) == ["obeum", "wexlerae"]
    assert holds(read("kraken", layer="genus"), "counts", a=[90], b=[90]) == ["Blautia"]
    holds(read("bracken"), "counts", a=[90, 0], b=[0, 90])


@pytest.mark.parametrize(
    ("kind", "data"), [("sparse", [[0, 0, 5], [1, 1, 7], [1, 0, 1]]), ("dense", [[5, 0], [1, 7]])]
)
def test_biom_as_json(kind, data):
    columns = [{"id": "a", "metadata": {"site": "gut"}}, {"id": "b", "metadata": None}]
    biom = {"matrix_type": kind, "data": data, "rows": [{"id": "o1"}, {"id": "o2"}], "columns": columns}
    Path("t.biom.gz").write_bytes(gzip.compress(json.dumps(biom).encode()))
    assert holds(read("t.biom.gz"), "counts", a=[5, 1], b=[0, 7]) == ["o1", "o2"]


def test_vcf_counts_each_alternative_allele():
    header = ["##fileformat=VCFv4.2", "#CHROM|POS|ID|REF|ALT|QUAL|FILTER|INFO|FORMAT|a|b"]
    records = ["chr1|5|rs1|A|G|.|PASS|.|GT:DP|0!1:9|./.:0", "chr1|6|.|A|C,T,*|.|.|.|GT|1/2|2/2"]
    records += ["chr1|7|rs3|A|G|.|LowQual|.|GT|1/1|1/1", "chrX|8|rs4|A|G|.|PASS|.|GT|1|0/0"]
    names = holds(read(write("t.vcf", *header, *records)), "as-is", a=[1, 1, 1, 1], b=[NAN, 0, 2, 0])
    assert names == ["rs1", "1_6_A_C", "1_6_A_T", "rs4"]
    with pytest.raises(kofn.InputError, match="t.vcf is cut short"):
        read(write("t.vcf", *header, records[0][:-6]))


def test_an_r_data_frame_keeps_its_row_names_and_factors(table, is_clean):
    frame = table.astype({"label": "category"}).rename_axis(None)
    rdata.write_rds("t.rds", frame)
    rdata.write_rda("t.RData", {"study": frame}, compression="xz")
    for path in ("t.rds", "t.RData"):
        is_clean(kofn.load_dataset(path, target="label"))
    rdata.write_rds("t.rds", np.eye(3))
    with pytest.raises(kofn.InputError, match="no matrix with row and column names"):
        read("t.rds")


def test_an_r_sparse_matrix():
    """In R's serialisation, an S4 object (25) is a list of tagged slots (2), which ends with NULL (254)."""

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    def characters(text):
        return ints(0x40009, len(text)) + text.encode()

    def strings(*texts):
        return ints(16, len(texts)) + b"".join(map(characters, texts))

    slots = {
        "i": ints(13, 3, 0, 2, 1),
        "p": ints(13, 3, 0, 2, 3),
        "Dim": ints(13, 2, 3, 2),
        "Dimnames": ints(19, 2) + strings("g1", "g2", "g3") + strings("a", "b"),
        "x": ints(14, 3) + struct.pack(">3d", 1.5, 2.5, -3.5),
        "class": strings("dgCMatrix"),
    }
    listed = b"".join(ints(0x402, 1) + characters(name) + value for name, value in slots.items())
    Path("t.rds").write_bytes(b"X\n" + ints(2, 0x40000, 0x20300, 0x10319) + listed + ints(254))
    assert holds(read("t.rds"), "as-is", a=[1.5, 0, 2.5], b=[0, -3.5, 0]) == ["g1", "g2", "g3"]


@pytest.mark.parametrize(("module", "path", "extra"), [("rdata", "t.rds", "rds"), ("xlrd", "t.xls", "xls")])
def test_a_missing_library_gives_the_command_that_installs_it(monkeypatch, module, path, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(kofn.InputError, match=rf"pip install \".\[{extra}\]"):
        read(write(path, "x"))


def write_10x(path, counts, version=3):
    lists = {"features/id": [b"g1", b"g2"], "features/name": [b"CD3E", b"CD19"]}
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(data=counts.data, indices=counts.indices, indptr=counts.indptr, barcodes=[b"AA", b"CC"])
        group.update(
            lists if version == 3 else dict(zip(["genes", "gene_names"], lists.values(), strict=True))
        )
    return path


def test_10x_as_hdf5_of_either_version_alone_or_in_a_folder():
    counts = sparse.csr_array([[5, 0], [1, 7]])
    Path("geo").mkdir()
    for name, version in [("p", 2), ("q", 3)]:
        table = read(write_10x(f"geo/{name}_filtered_feature_bc_matrix.h5", counts, version))
        holds(table, "counts", AA=[5, 0], CC=[1, 7])
        assert table.feature_facts["symbol"].tolist() == ["CD3E", "CD19"]
    write_10x("geo/p_raw_feature_bc_matrix.h5", counts)
    assert read("geo").X.index.tolist() == ["p_AA", "p_CC", "q_AA", "q_CC"]


def test_10x_lists_that_r_put_in_quotes():
    write("run/matrix.mtx", "%%MatrixMarket matrix coordinate integer general", "1 2 2", "1 1 5", "1 2 7")
    write("run/barcodes.tsv", '"AA"', '"CC"')
    write("run/features.tsv", '"g1"|"CD3E"|"Gene Expression"')
    assert holds(read("run"), "counts", AA=[5], CC=[7]) == ["g1"]


def gencode(transcript, gene):
    return f"ENST0000000000{transcript}.1!ENSG0000000000{gene}.2!-!-!G{gene}-201!G{gene}!1500!protein_coding!"


@pytest.fixture
def quants():
    for name, reads in [("a", [10, 20, 40]), ("b", [1, 2, 4])]:
        rows = (f"{gencode(t, t // 2)}|9|8|1.5|{count}" for t, count in enumerate(reads))
        write(f"quants/{name}/quant.sf", "Name|Length|EffectiveLength|TPM|NumReads", *rows)
    return "quants"


def test_gencodes_names_give_the_transcript_its_gene_and_its_symbol(quants):
    facts = read(quants).feature_facts
    assert facts.loc["ENST00000000002.1", ["ensembl", "symbol"]].tolist() == ["ENSG00000000001.2", "G1"]
    stored = gencode(2, 1).replace("!", "|")
    new = kofn.data.load_samples(write("new.tsv", "transcript|n", "ENST00000000002.4|5"), features=[stored])
    assert new.X.to_dict() == {stored: {"n": 5}}


@pytest.mark.parametrize("header", [[], ["transcript_id|gene_id|gene_name"]])
@pytest.mark.parametrize("n_columns", [2, 3])
def test_a_map_sums_transcripts_to_genes(quants, header, n_columns):
    rows = [*header, *(f"ENST0000000000{t}|ENSG0000000000{t // 2}|G{t // 2}" for t in range(3))]
    genes = write("tx2gene.tsv", *("|".join(row.split("|")[:n_columns]) for row in rows))
    table = read(quants, annotation=genes)
    assert holds(table, "counts", a=[30, 40], b=[3, 4]) == ["ENSG00000000000", "ENSG00000000001"]
    assert ("symbol" in table.feature_facts) == (n_columns == 3)


@pytest.mark.parametrize(
    "bam",
    ["star/{}Aligned.sortedByCoord.out.bam", "{}_Aligned.out.bam", "{}/Aligned.out.bam", "/x/{}.sorted.bam"],
)
@pytest.mark.parametrize("about", ["|Chr|Start|End|Strand|Length", ""])
def test_featurecounts_columns_join_to_their_samples(bam, about):
    header = f"Geneid{about}|{bam.format('S01')}|{bam.format('S02')}"
    path = write("counts.txt", header, *(f"g{n}{'|1|5|9|+|5' if about else ''}|3{n}|4{n}" for n in range(2)))
    dataset = kofn.load_dataset(path, labels=pd.Series({"S02": "ill", "S01": "well"}), target="dx")
    assert (dataset.y.tolist(), dataset.X["g1"].tolist()) == (["well", "ill"], [31, 41])


@pytest.mark.parametrize(
    "lines",
    [
        ["Genes|N.Sequences|/x/a.mzML|/x/b.mzML", "ALB|3|500|600"],
        [
            "PG.Genes|EG.PrecursorId|[1] a.raw.EG.TotalQuantity (Settings)|[2] b.raw.EG.TotalQuantity",
            "X|ALB|500|600",
        ],
        [
            "Accession|Abundances (Grouped): a|Abundances (Grouped): b|Abundances (Grouped) CV [%]: a",
            "ALB|500|600|3",
        ],
    ],
)
def test_other_levels_of_the_same_programs(lines):
    assert holds(read(write("t.tsv", *lines)), "intensities", a=[500], b=[600]) == ["ALB"]


def test_a_column_of_ones_own_among_the_samples_can_be_ignored():
    header = "database_identifier|metabolite_identification|score|a|b"
    path = write("m_maf.tsv", header, "|urea|7|500|600", "|valine|8|700|800", "|serine|low|1|2")
    options = {"labels": pd.Series({"a": "ill", "b": "well"}), "target": "dx"}
    with pytest.raises(kofn.InputError, match="'low'.*'score'"):
        kofn.load_dataset(path, **options)
    assert kofn.load_dataset(path, ignore=["score"], **options).X.shape == (2, 3)
