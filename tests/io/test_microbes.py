"""Small exports of microbes, and exports that a spreadsheet has changed."""

import gzip
import json
from pathlib import Path

import pytest

import kofn
from small_exports import holds, read, write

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
