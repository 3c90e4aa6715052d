"""What instruments, quantifiers and portals write, laid out as each one's documentation has it."""

import gzip
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import kofn

GENES = [f"ENSG0000000000{number}.1" for number in range(4)]
ONE_SAMPLE = {
    "{}/quant.sf": ("Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{gene}\t9\t8.5\t1.5\t{n}.000\n", ""),
    "{}/abundance.tsv": (
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{gene}\t9\t8.5\t{n}\t1.5\n",
        "",
    ),
    "{}.genes.results": (
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{gene}\tt1,t2\t9.00\t8.50\t{n}.00\t1.5\t1.2\n",
        "",
    ),
    "{}.htseq.counts.gz": ("", "{gene}\t{n}\n", "__no_feature\t5\n__ambiguous\t5\n"),
    "{}_old.txt": ("", "{gene}\t{n}\n", "no_feature\t5\nambiguous\t5\ntoo_low_aQual\t0\nnot_aligned\t0\n"),
    "{}.symbols.txt": ("", "{gene}\tSYM{n}\t{n}\n", "__no_feature\t\t5\n"),
    "{}ReadsPerGene.out.tab": ("N_unmapped\t5\t5\t5\nN_noFeature\t5\t5\t5\n", "{gene}\t{n}\t1\t2\n", ""),
    "{}/out.txt": (
        "# Program:featureCounts v2.0.1\nGeneid\tChr\tStart\tEnd\tStrand\tLength\taligned.bam\n",
        "{gene}\t1;1\t5;9\t7;11\t+;+\t6\t{n}\n",
        "",
    ),
    "x/{}.rna_seq.augmented_star_gene_counts.tsv": (
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first"
        "\tstranded_second\ttpm_unstranded\nN_unmapped\t\t\t5\t5\t5\t\n",
        "{gene}\tSYM{n}\tlncRNA\t{n}\t1\t2\t1.5\n",
        "",
    ),
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(gzip.compress(text.encode()) if path.endswith(".gz") else text.encode())
    return path


def load(paths, labels="labels.csv", target="label", **options):
    return kofn.load_dataset(paths, labels=labels, target=target, **options)


def write_samples(pattern, counts):
    head, row, tail = ONE_SAMPLE[pattern]
    texts = (head + "".join(row.format(gene=g, n=n) for g, n in each.items()) + tail for each in counts)
    return [write(f"run/{pattern.format(f's{n:02}')}", text) for n, text in enumerate(texts)]


@pytest.mark.parametrize("pattern", ONE_SAMPLE)
def test_one_file_a_sample_or_a_folder_of_them(y, pattern):
    counts = pd.DataFrame(np.arange(20, 36).reshape(4, 4), columns=GENES)
    paths = write_samples(pattern, [*counts[:3].to_dict("records"), counts.iloc[3, ::-1].to_dict()])
    write("run/logs/run.log", "Started.\nDone in 3 s\n")
    for dataset in (load(paths), load("run")):
        np.testing.assert_array_equal(dataset.X, counts)
        assert (dataset.X.columns.tolist(), dataset.y.tolist()) == (GENES, y[:4].tolist())
        assert set(dataset.feature_facts["measurement"]) == {"counts"}
        assert set(map(str, dataset.files)) == {*paths, "labels.csv"}
    assert ("symbol" in dataset.feature_facts) == ("SYM" in ONE_SAMPLE[pattern][1])


def test_a_sample_that_is_cut_short_or_has_a_word_is_named(y):
    whole = dict.fromkeys(GENES, 20)
    with pytest.raises(kofn.InputError, match="s01/quant.sf has 3.*cut short"):
        load(write_samples("{}/quant.sf", [whole, dict.fromkeys(GENES[:3], 20)]))
    with pytest.raises(kofn.InputError, match="s01/abundance.tsv: cannot read 'many'"):
        load(write_samples("{}/abundance.tsv", [whole, whole | {GENES[1]: "many"}]))


def test_gdcs_two_rows_for_a_case_are_one_sample_unless_they_disagree():
    cases = [f"TCGA-AB-{1000 + n}" for n in range(4)]
    pd.DataFrame(np.eye(4) + 0.5, [f"{case}-01A" for case in cases], [*"pqrs"]).to_csv("values.csv")
    clinical = pd.DataFrame({"case_submitter_id": np.repeat(cases, 2), "label": [*"xxyyxxyy"]})
    clinical.to_csv("clinical.tsv", sep="\t", index=False)
    notes = " ".join(load("values.csv", "clinical.tsv").notes)
    assert "labels for 4 samples" in notes
    assert "Dropped" not in notes
    clinical.assign(label=[*"xyyyxxyy"]).to_csv("clinical.tsv", sep="\t", index=False)
    with pytest.raises(kofn.InputError, match="'TCGA-AB-1000' more than one 'label'"):
        load("values.csv", "clinical.tsv")


def test_gdc_files_reach_the_clinical_file_through_the_sample_sheet():
    pattern = "x/{}.rna_seq.augmented_star_gene_counts.tsv"
    paths = write_samples(pattern, [dict.fromkeys(GENES, 20 + n) for n in range(4)])
    sheet = pd.DataFrame({"File Name": [Path(path).name for path in paths], "Case ID": [*"ABCD"]})
    sheet[::-1].to_csv("sheet.tsv", sep="\t", index=False)
    clinical = pd.DataFrame(
        {"case_submitter_id": [*"AABBCCDD"], "label": [*"xxyyxxyy"], "therapy": [*"pr"] * 4}
    )
    clinical.to_csv("clinical.tsv", sep="\t", index=False)
    assert load("run", ["clinical.tsv", "sheet.tsv"]).y.tolist() == [*"xyxy"]
    tpm = load("run", ["clinical.tsv", "sheet.tsv"], layer="tpm_unstranded")
    assert (tpm.X.iloc[0, 0], tpm.feature_facts["measurement"].iloc[0]) == (1.5, "abundances")


def write_10x(prefix, counts, cells, kinds=("Gene Expression",) * 4):
    write(
        f"{prefix}features.tsv.gz",
        "".join(f"{g}\tSYM{g[-3]}\t{kind}\n" for g, kind in zip(GENES, kinds, strict=True)),
    )
    write(f"{prefix}barcodes.tsv.gz", "".join(f"{cell}-1\n" for cell in cells))
    with gzip.open(f"{prefix}matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(counts.T))


def test_10x_stays_sparse_and_splits_its_modalities(y, rng):
    counts = rng.poisson(20, (24, 4)) * (rng.random((24, 4)) < 0.9)
    write_10x(
        "outs/filtered_feature_bc_matrix/", counts, y.index, ["Gene Expression"] * 3 + ["Antibody Capture"]
    )
    write_10x("outs/raw_feature_bc_matrix/", counts[:5], y.index[:5])
    dataset = load("outs", counts="no")
    np.testing.assert_array_equal(dataset.X.sparse.to_coo().toarray(), counts)
    assert dataset.modalities == ("rna",) * 3 + ("protein",)
    assert dataset.feature_facts["symbol"].tolist() == [f"SYM{n}" for n in range(4)]
    write("outs/filtered_feature_bc_matrix/barcodes.tsv.gz", "s00-1\n")
    with pytest.raises(kofn.InputError, match="24 cells.*4 and 1"):
        load("outs")


def test_10x_runs_in_one_folder_take_their_donors_labels(y, rng):
    for donor in y.index[:4]:
        write_10x(f"geo/{donor}_", rng.poisson(20, (3, 4)), ["AAA", "CCC", "GGG"])
    dataset = load("geo")
    assert dataset.y.tolist() == np.repeat(y[:4], 3).tolist()
    assert dataset.sample_facts["sample"].tolist() == np.repeat(y.index[:4], 3).tolist()


def test_maxquant_without_decoys_contaminants_or_its_other_quantities(y):
    header = "Protein IDs\tGene names\tIntensity\tIntensity s00\tIntensity s01"
    header += "\tLFQ intensity s00\tLFQ intensity s01"
    rows = [
        "P1;P1-2\tALB;ALB2\t9\t900\t800\t1000\t0",
        "REV__P2\t\t9\t9\t9\t9\t9\t+",
        "P3\tKRT1\t9\t9\t9\t9\t9\t\t+",
        "P4\t\t9\t700\t600\t3000\t4000",
    ]
    path = write("proteinGroups.txt", "\n".join([f"{header}\tReverse\tPotential contaminant", *rows]))
    dataset = load(path)
    assert dataset.X.to_dict("list") == {"P1": [1000, 0], "P4": [3000, 4000]}
    assert dataset.feature_facts["symbol"].tolist() == ["ALB", None]
    assert set(dataset.feature_facts["measurement"]) == {"intensities"}
    assert load(path, layer="Intensity").X["P1"].tolist() == [900, 800]
    with pytest.raises(kofn.InputError, match="cut short"):
        load(write(path, Path(path).read_text().rpartition("\t")[0]))


@pytest.fixture
def npx(X, y):
    long = X.rename_axis("SampleID").reset_index().melt("SampleID", var_name="Assay", value_name="NPX")
    long["OlinkID"] = "OID" + long["Assay"]
    return long.assign(LOD=np.arange(120), label=y[long.SampleID].to_numpy(), PlateID="P1")


@pytest.mark.parametrize("form", ["csv", "semicolons", "parquet", "xlsx", "frame"])
def test_olink_long_form(npx, is_clean, form):
    controls = pd.concat([npx[:1].assign(SampleID="CONTROL_SAMPLE")] * 2)
    npx = pd.concat([npx, controls], ignore_index=True)
    save = {"parquet": npx.to_parquet, "xlsx": npx.to_excel}.get(form, npx.to_csv)
    save(f"npx.{form}", index=False, **({"sep": ";", "decimal": ","} if form == "semicolons" else {}))
    is_clean(dataset := load(npx if form == "frame" else f"npx.{form}", None))
    assert dataset.sample_facts.to_dict("list") == {"PlateID": ["P1"] * 24}


def test_olink_keeps_an_assay_of_two_panels_apart_and_refuses_a_second_run(npx):
    names = load(npx.replace({"Assay": {"MYC": "TP53"}}), None).X.columns
    assert names[[0, 3]].tolist() == ["TP53|OIDTP53", "TP53|OIDMYC"]
    with pytest.raises(kofn.InputError, match="more than one NPX.*'s00'"):
        load(pd.concat([npx, npx[:1]]), None)
    with pytest.raises(kofn.InputError, match="'s00' more than one 'label'"):
        load(npx.assign(label=["other", *npx.label[1:]]), None)


@pytest.mark.parametrize(
    "table", ["table.tsv", Path(__file__).with_name("feature-table.qza")], ids=["text", "qza"]
)
def test_qiime_tables_and_metadata(table):
    """The artifact holds a table that the biom-format package wrote."""
    rows = "asv1\t5.0\t0.0\t1.0\tk__B; p__X\nasv2\t0.0\t7.0\t2.0\tk__B; p__Y"
    write("table.tsv", f"# Constructed from biom file\n#OTU ID\ts00\ts01\ts02\ttaxonomy\n{rows}")
    types = "#q2:types\tcategorical\tnumeric\n# Checked\tby\thand"
    write("metadata.tsv", f"#SampleID\tlabel\tdepth\n{types}\ns02\tgut\t3\ns01\tskin\ns00\tgut\t1\n")
    for dataset in (load(table, "metadata.tsv"), load([table, "metadata.tsv"], None)):
        assert dataset.X.to_dict("list") == {"asv1": [5, 0, 1], "asv2": [0, 7, 2]}
        assert dataset.y.tolist() == ["gut", "skin", "gut"]
        assert dataset.sample_facts.to_dict("list") == {"depth": ["1", None, "3"]}


@pytest.mark.parametrize("header", ["{0}\tDetection Pval", "{0}.AVG_Signal\t{0}.Detection Pval"])
def test_illumina_without_its_detection_p_values(X, is_clean, header):
    lines = ["\t".join(["ID_REF", "SYMBOL", *map(header.format, X.index)])]
    lines += ["\t".join([gene, "x", *(f"{value}\t0.01" for value in X[gene])]) for gene in X]
    is_clean(load(write("non-normalized.txt", "\n".join(lines))))


def test_illumina_methylation_signals_become_betas(y):
    header = "\t{0} Unmethylated Signal\t{0} Methylated signal\t{0} Detection Pval"
    text = f"ID_REF{header.format('s00')}{header.format('s01')}\ncg1\t100\t800\t0\t900\t0\t0\n"
    assert load(write("signals.txt", text)).X["cg1"].tolist() == [0.8, 0]


def test_plink_and_gct_have_numbers_for_missing(y):
    rows = "F1 I 0 0 1 1 0 2\nF2 I 0 0 2 2 NA 1\nF3 I 0 0 0 -9 1 1\nF4 I 0 0 1 0 1 1\n"
    dataset = load(
        write("study.raw", f"FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_G\n{rows}"), None, "PHENOTYPE"
    )
    assert (dataset.y.to_dict(), dataset.X.columns.tolist()) == ({"F1_I": 1, "F2_I": 2}, ["rs1_A", "rs2_G"])
    gct = "#1.3\n1\t3\t0\t1\nid\ta\tb\tc\nlabel\till\t-666\twell\nTP53\t-666\t1.5\t2.5\n"
    dataset = load(write("t.gct", gct), None)
    assert (dataset.y.to_dict(), dataset.X["TP53"].isna().tolist()) == (
        {"a": "ill", "c": "well"},
        [True, False],
    )


def test_a_cls_file_that_two_programs_read_differently_is_asked_about(X):
    X.iloc[:5, :2].T.to_csv("rna.csv")
    write("t.cls", "5 2 1\n# MUT WT\n1 1 1 0 0\n")
    with pytest.raises(kofn.InputError, match="GenePattern reads that as 'WT', and GSEA as 'MUT'.*cls_order"):
        load("rna.csv", "t.cls")
    assert load("rna.csv", "t.cls", cls_order="number").y.tolist() == ["WT"] * 3 + ["MUT"] * 2
    assert load("rna.csv", "t.cls", cls_order="appearance").y.tolist() == ["MUT"] * 3 + ["WT"] * 2


MAF = "Hugo_Symbol\tEntrez_Gene_Id\tVariant_Classification\tMutation_Status\tTumor_Sample_Barcode\n"


@pytest.mark.parametrize(
    ("row", "gene"),
    [
        ("TP53\t0\tmissense_variant\tSomatic", "TP53"),
        ("TP53\t0\tsplice_region_variant&intron_variant\t", "TP53"),
        ("BRCA1\t0\tFrame_Shift_Del\tGermline", "BRCA1"),
        ("TERT\t0\t5'Flank\t", "TERT"),
        ("TERT\t0\tupstream_gene_variant\t", "TERT"),
        ("Unknown\t7157\tMissense_Mutation\t", "7157"),
        ("TERT\t0\tIntron\t", None),
        ("TP53\t0\t5'Flank\t", None),
        ("TP53\t0\tsynonymous_variant,NMD_transcript_variant\t", None),
        ("TP53\t0\tMissense_Mutation\tLOH", None),
        ("TP53\t0\tMissense_Mutation\tNone", None),
        ("Unknown\t0\tMissense_Mutation\t", None),
    ],
)
def test_what_counts_as_a_mutation(y, row, gene):
    dataset = load(write("t.maf", f"{MAF}KRAS\t0\tMissense_Mutation\t\ts00\n{row}\ts01\n"))
    assert dataset.X.columns[dataset.X.loc["s01"] == 1].tolist() == ([gene] if gene else [])


def test_concatenated_mafs_each_list_who_was_sequenced(y):
    part = "#version 2.4\n#sequenced_samples: {0} {1}\n" + MAF + "KRAS\t0\tMissense_Mutation\t\t{0}\n"
    text = part.format("s00", "s01") + part.format("s02", "s03")
    assert load(write("t.maf", text)).X.to_dict() == {"KRAS": {"s00": 1, "s02": 1, "s01": 0, "s03": 0}}
    with pytest.raises(kofn.InputError, match="line 9 starts another file"):
        load(write("t.maf", text + "Tumor_Sample_Barcode\tHugo_Symbol\n"))


def test_a_cbioportal_study_is_one_argument(X):
    ids = [f"P-{n // 2:07}-T0{n % 2 + 1}-IM3" for n in range(6)]
    clinical = "#Patient\t{0}\n#Patient\t{0}\n#STRING\tSTRING\n#1\t1\nPATIENT_ID\t{0}\n"
    write(
        "study/data_clinical_sample.txt",
        clinical.format("SAMPLE_ID") + "".join(f"{s[:9]}\t{s}\n" for s in ids),
    )
    write(
        "study/data_clinical_patient.txt",
        clinical.format("label") + "P-0000002\tb\nP-0000001\ta\nP-0000000\tb\n",
    )
    genes = (100 * X[4:10]).abs().set_axis(ids).T.rename_axis("Hugo_Symbol")
    genes.to_csv("study/data_mrna_seq_v2_rsem.txt", sep="\t")
    (-genes).to_csv("study/data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt", sep="\t")
    write("study/data_mutations.txt", f"{MAF}KRAS\t0\tSilent\t\t{ids[0]}\nALK\t0\tIntron\t\t{ids[1]}\n")
    write(
        "study/meta_mutations.txt",
        "genetic_alteration_type: MUTATION_EXTENDED\ndata_filename: data_mutations.txt\n"
        "variant_classification_filter: Missense_Mutation\n",
    )
    write("study/case_lists/seq.txt", "stable_id: s_sequenced\ncase_list_ids: " + "\t".join(ids[:5]))
    write(
        "study/data_gene_panel_matrix.txt",
        "SAMPLE_ID\tmutations\n" + f"{ids[0]}\tBIG\n{ids[1]}\tBIG\n{ids[2]}\tSMALL\n",
    )
    write("study/data_gene_panel_small.txt", "stable_id: SMALL\ngene_list: KRAS\tTP53\n")
    dataset = load("study", None)
    assert dataset.y.to_dict() == dict(zip(ids, "bbaab", strict=False))
    assert dataset.groups.tolist() == [name[:9] for name in ids[:5]]
    np.testing.assert_allclose(dataset.X.filter(like="mrna:"), genes.T[:5])
    np.testing.assert_array_equal(
        dataset.X.filter(like="mutations:").T, [[0, 1, np.nan, 0, 0], [1, 0, 0, 0, 0]]
    )
    assert dataset.feature_facts["measurement"].unique().tolist() == ["abundances", "as-is"]


def test_geo_prose_may_be_in_any_encoding(X, y, is_clean):
    body = X.T.to_csv(sep="\t", index_label="ID_REF")
    text = f'!Series_title\t"5 \xb5g"\n!series_matrix_table_begin\n{body}!series_matrix_table_end\n'
    Path("t.txt").write_bytes(text.encode("latin-1"))
    is_clean(load("t.txt"))


def test_anndata_gives_its_symbols_and_the_names_that_seurat_left_in_a_column(X, y, is_clean):
    obs = y.to_frame().set_axis(y.index.astype(object))
    data = anndata.AnnData(X.to_numpy(), obs, pd.DataFrame({"feature_name": X.columns}, [*GENES, "other"]))
    assert load(data, None).feature_facts["symbol"].tolist() == X.columns.tolist()
    data.raw = anndata.AnnData(X.to_numpy(), obs, pd.DataFrame({"_index": X.columns}, [*"01234"]))
    is_clean(load(data, None, layer="raw"))


def test_frames_are_read_as_their_files_would_be(X, y, table, is_clean):
    is_clean(load(table, None))
    is_clean(load(table.reset_index(), None))
    is_clean(load(X.T, y[::-1]))
    is_clean(load(X.astype(pd.SparseDtype(float, 0)).assign(label=y), None))
    assert load({"rna": X, "protein": X[::-1]}).X.columns[[0, -1]].tolist() == ["rna:TP53", "protein:ABL1"]
    with pytest.raises(kofn.InputError, match="a path, a DataFrame or an AnnData object; got ndarray"):
        load(X.to_numpy())
