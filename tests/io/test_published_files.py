"""Files as their sources publish them, checked against pandas and the studies' own class sizes."""

import numpy as np
import pandas as pd
import pytest

import kofn
from instances import DATA
from reference import needs_data

pytestmark = needs_data
FORMATS = DATA / "formats"
CBIOPORTAL = "cbioportal_study_es_0/data_expression_median.txt"
LINKEDOMICS = "linkedomics/cptac_colon_rna_1000rows.cct", "linkedomics/cptac_colon_clinical.tsi"
PBMC = "h5ad/pbmc68k_reduced_250cells.h5ad"
SUBTYPES = {"Luminal A": 232, "Luminal B": 129, "basal-like": 80, "Her2 enriched": 58, "Claudin low": 2}
CASES = {
    "cbioportal": (
        CBIOPORTAL,
        "cbioportal_study_es_0/data_clinical_samples.txt",
        "SUBTYPE",
        501,
        6,
        SUBTYPES,
    ),
    "geo": (
        "geo/GSE51280_series_matrix.txt.gz",
        None,
        "pam50_call",
        24,
        123,
        {"Basal": 19, "Normal": 3, "Her2": 2},
    ),
    "gct": ("gct/Leukemia_hgu95av2_2000rows.gct", "gct/Leukemia.cls", None, 48, 2000, {"ALL": 24, "AML": 24}),
    "h5ad": (PBMC, None, "bulk_labels", 250, 765, {"Dendritic": 86}),
    "linkedomics": (*LINKEDOMICS, "Mutation_Phenotype", 105, 1000, {"MSS": 81, "MSI-H": 24}),
    "xena": (
        "xena_relaid/expression.tsv",
        "xena_relaid/phenotype.tsv",
        "cohort",
        180,
        600,
        {"BLCA": 60, "COADREAD": 60, "STAD": 60},
    ),
}


def load(data, labels, target, **options):
    return kofn.load_dataset(FORMATS / data, labels=labels and FORMATS / labels, target=target, **options)


@pytest.mark.parametrize("case", CASES)
def test_select_needs_only_the_files_and_the_target(cli, case):
    data, labels, target, n_samples, n_features, classes = CASES[case]
    flags = [*(["--labels", FORMATS / labels] if labels else []), *(["--target", target] if target else [])]
    ran = cli("select", FORMATS / data, *flags, "-k", 2, "--json")
    assert (ran.json["n_samples"], ran.json["n_features"]) == (n_samples, n_features)
    assert classes.items() <= ran.json["classes"].items()
    assert len(ran.json["classes"]) == (10 if case == "h5ad" else len(classes))
    assert f"Using {n_samples} samples and {n_features:,} features" in ran.err


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("cbioportal", {}),
        ("geo", {"comment": "!"}),
        ("gct", {"skiprows": 2}),
        ("linkedomics", {}),
        ("xena", {}),
    ],
)
def test_values_are_those_that_pandas_reads(case, options):
    dataset = load(*CASES[case][:3])
    expected = pd.read_csv(FORMATS / CASES[case][0], sep="\t", index_col=0, **options)[dataset.X.index].T
    np.testing.assert_allclose(dataset.X, expected.astype(float))
    assert [name.removesuffix(" (2)") for name in dataset.X] == expected.columns.astype(str).tolist()


def test_linkedomics_labels_follow_their_ids():
    y = load(*CASES["linkedomics"][:3]).y
    clinical = pd.read_csv(FORMATS / LINKEDOMICS[1], sep="\t", index_col=0)
    assert y.tolist() == clinical.loc["Mutation_Phenotype", y.index].tolist()


def test_cbioportal_patients_label_their_samples():
    patients = "cbioportal_study_es_0/data_clinical_patients.txt"
    y = load(CBIOPORTAL, patients, "OS_STATUS").y
    listed = pd.read_csv(FORMATS / patients, sep="\t", comment="#", index_col="PATIENT_ID")["OS_STATUS"]
    assert len(y) > 400
    assert y.tolist() == listed[y.index.str[:12]].tolist()


def test_h5ad_says_which_matrix_was_read():
    scaled, raw = load(PBMC, None, "bulk_labels"), load(PBMC, None, "bulk_labels", layer="raw")
    assert "matrix X; layer= can choose another: 'raw'" in "".join(scaled.notes)
    assert "matrix raw" in "".join(raw.notes)
    assert scaled.X.to_numpy().min() < 0 == raw.X.to_numpy().min()


@pytest.mark.parametrize(
    ("name", "shape", "group"),
    [
        ("all_chiaretti", (126, 12625), None),
        ("cptac_colon_rna", (85, 13482), None),
        ("golub", (72, 7129), None),
        ("madelon", (2600, 500), None),
        ("pair_er_nki", (150, 254), None),
        ("pair_er_vdx", (150, 254), None),
        ("pair_msi_cptac", (105, 1187), None),
        ("pair_msi_tcga", (295, 1187), None),
        ("skf_lymphoma", (96, 4026), None),
        ("srbct", (63, 2308), None),
        ("tcga_3tissue_rna", (1013, 1577), None),
        ("tcga_3tissue_rna_mut", (866, 3108), "site"),
        ("tcga_brca_multiomics", (653, 3067), "site"),
        ("tcga_crc_counts", (63, 16863), None),
        ("tcga_pancan_mut", (8948, 5033), "site"),
    ],
)
def test_tables_load_with_defaults_and_only_counts_are_taken_for_counts(name, shape, group):
    dataset = kofn.load_dataset(DATA / "tables" / f"{name}.csv.gz", target="label", group=group)
    assert dataset.X.shape == shape
    assert (dataset.normaliser is not None) == (name == "tcga_crc_counts")
    if name == "tcga_pancan_mut":
        assert {"NA", "02"} <= set(dataset.groups)


@pytest.mark.parametrize("name", ["breastmnist", "retinamnist", "pneumoniamnist_balanced_subset", "mnist5k"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_pixels_are_no_counts(name, is_shuffled, rng):
    with np.load(DATA / "images" / f"{name}.npz") as images:
        pixels = pd.DataFrame(images["train_images"][:150].reshape(150, -1)).add_prefix("p")
    pixels = pixels.sample(frac=1, axis=1, random_state=0) if is_shuffled else pixels
    pixels.assign(label=rng.integers(2, size=150)).to_csv("pixels.csv", index=False)
    assert kofn.load_dataset("pixels.csv", target="label").normaliser is None


def test_real_counts_lose_their_shallow_sample_and_their_library_size(rng):
    table = pd.read_csv(DATA / "tables" / "tcga_crc_counts.csv.gz", index_col="sample")
    genes = table.select_dtypes("number")
    thinned = rng.binomial(genes, np.array([0.001, 0.2, *[1] * 61])[:, None])
    pd.DataFrame(thinned, genes.index, genes.columns).T.to_csv("counts.tsv", sep="\t")
    table["label"].to_csv("labels.csv")
    dataset = kofn.load_dataset("counts.tsv", labels="labels.csv", target="label")
    assert f"Dropped 1 sample with a coverage under 5,000: {table.index[0]!r}." in dataset.notes
    normaliser = dataset.normaliser.fit(dataset.X)
    shallow, deep = normaliser.transform(dataset.X[:1]).iloc[0], normaliser.transform(genes[1:2]).iloc[0]
    assert abs((shallow - deep)[deep > 4].median()) < 0.02
