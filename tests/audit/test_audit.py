"""There is no signal in most of these tables, so the score must be chance, or kofn must ask."""

import json

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.audit.relatives import seen_in_training
from kofn.dataset.memory import as_dataset
from reference import DATA, needs_data

QUICK = {"k": 5, "baselines": "none", "sweep": [], "pool_size": 15}


@pytest.fixture
def load(tmp_path):
    def load(values, y, ids=None, options=None, **columns):
        ids = [f"s{i}" for i in range(len(y))] if ids is None else ids
        table = pd.DataFrame(values, ids).add_prefix("g").round(3).assign(dx=y, **columns)
        table.to_csv(tmp_path / "t.csv", index_label="sample")
        return kofn.load_dataset(tmp_path / "t.csv", target="dx", **options or {})

    return load


def audit(dataset, **options):
    return kofn.SelectKofN(2, **options).audit(dataset)


def clustered(rng, origins, width=100, share=0.3):
    own = rng.normal(size=(origins.max() + 1, width))[origins]
    return np.sqrt(share) * own + np.sqrt(1 - share) * rng.normal(size=own.shape)


def same_groups(dataset, expected):
    return (
        len(set(zip(dataset.groups, expected, strict=True))) == dataset.groups.nunique() == len(set(expected))
    )


@pytest.mark.parametrize("spelling", ["text", "numbers", "ids"])
def test_donors_stay_whole_under_any_name(rng, load, spelling):
    donors = np.arange(480) // 30
    values, y = clustered(rng, donors, share=0.1), np.where(donors % 2, "ill", "well")
    if spelling == "ids":
        dataset = load(values, y, [f"AC{i}GT-{donor}" for i, donor in enumerate(donors)])
    else:
        dataset = load(
            values,
            y,
            whence=donors + 3 if spelling == "numbers" else np.array(list("kqzmwbxtrnplgdfj"))[donors],
        )
    result = kofn.evaluate(dataset, **QUICK)
    assert same_groups(result.panel.training.dataset, donors)
    assert result.validation.scores.metrics["auc"].low < 0.6
    assert "whence" not in result.panel.features


@pytest.mark.parametrize(("patients", "draws", "share"), [(24, 4, 0.4), (40, 2, 0.6), (9, 10, 0.5)])
def test_repeats_are_found_from_the_rows_alone(rng, patients, draws, share):
    origins = rng.permutation(np.arange(patients * draws) // draws)
    X = clustered(rng, origins, 300, share) + np.outer(rng.normal(size=len(origins)), rng.normal(size=300))
    result = kofn.evaluate(X, origins % 2, **QUICK)
    assert same_groups(result.panel.training.dataset, origins)
    assert result.verdict.outcome == "chance"
    assert kofn.evaluate(X, origins % 2, groups=np.arange(len(X)), **QUICK).findings == ()


def test_one_repeated_row_is_found_and_subtypes_are_not(rng, load):
    subtypes = np.arange(120) % 4
    values = clustered(rng, subtypes, 200, 0.6)
    assert audit(load(values, np.arange(120) < 60)).findings == ()
    values[7] = values[90] + rng.normal(0, 0.05, 200)
    groups = audit(load(values, np.arange(120) < 60)).groups
    assert groups[groups.duplicated(keep=False)].index.tolist() == ["s7", "s90"]


@pytest.mark.parametrize(("name", "levels"), [("batch", [1, 2]), ("where", ["Leeds", "Oslo"]), ("x", [7, 9])])
def test_a_batch_that_nearly_decides_the_label_is_a_question(rng, load, name, levels):
    batches = np.arange(160) % 2
    y = np.where(batches ^ (rng.random(160) < 0.12), "case", "control")
    columns = {name: np.array(levels)[batches]}
    values = clustered(rng, batches)
    with pytest.raises(kofn.InputError, match=f"adjust=.'{name}'.*ignore=.'{name}'"):
        audit(load(values, y, **columns))
    assert audit(load(values, y, options={"ignore": [name]}, **columns)).findings == ()


def test_a_column_that_goes_with_the_label_and_leaves_its_signal_is_no_alarm(rng, load):
    y = np.arange(200) % 2
    values = rng.normal(size=(200, 100)) + np.outer(y, np.arange(100) < 10) * 1.5
    sheet = {
        "site": np.where(y ^ (rng.random(200) < 0.2), "A", "B"),
        "stage": np.where(y, rng.choice(["I", "II", "III"], 200), "none"),
        "tissue": np.where(y, "tumour", "normal"),
        "sex": rng.choice(["f", "m"], 200),
    }
    assert audit(load(values, y, **sheet)).findings == ()


@pytest.mark.parametrize(
    ("name", "levels", "remedy"),
    [("hospital", ["Leeds", "Oslo"], "no analysis"), ("x", ["a", "b", "c", "d"], "give group='x'")],
)
def test_few_sites_of_one_class_each_are_a_question(rng, load, name, levels, remedy):
    sites = np.arange(120) % len(levels)
    with pytest.raises(kofn.InputError, match=f"{remedy}.*ignore=.'{name}'"):
        audit(load(clustered(rng, sites), sites % 2, **{name: np.array(levels)[sites]}))


def test_counters_codes_and_outcomes_are_set_aside_unless_included(rng, load):
    y = np.arange(90) // 30
    leaks = {
        "Obs": np.arange(90) * 3 + 100,
        "order": rng.permutation(90),
        "code": np.array([5, 2, 9])[y],
        "is_c": (y == 2) * 1,
        "PFS_MONTHS": rng.random(90),
        "days_to_death": rng.random(90),
        "relapse_time": rng.random(90),
        "relapse_event": rng.integers(0, 2, 90),
    }
    kept = {
        "age_months": rng.normal(size=90),
        "ER_STATUS": rng.integers(0, 2, 90),
        "marker": y + rng.random(90) / 2,
    }
    dataset = load(rng.normal(size=(90, 10)), np.array(list("abc"))[y], **leaks, **kept)
    assert sorted(audit(dataset).set_aside) == sorted(leaks)
    assert kofn.SelectKofN(1).fit(dataset).selection_.names == ["marker"]
    assert set(kofn.SelectKofN(2, include=["code"]).fit(dataset).selection_.names) & set(leaks) == {"code"}


def test_endpoints_are_known_in_words_too(rng, load):
    outcomes = ["Overall Survival (Months)", "Disease Free (Months)", "Progress Free Survival (Months)"]
    outcomes += ["Months of disease-specific survival", "survival_time_days", "follow_up_days", "PFS"]
    outcomes += ["time_to_death", "SurvTime"]
    others = ["EFS", "Os", "time_to_peak", "Age (Years)", "survivin", "GOBP_CELL_SURVIVAL", "Pack Years"]
    columns = {name: rng.normal(size=40) for name in outcomes + others}
    dataset = load(rng.normal(size=(40, 3)), np.arange(40) % 2, **columns)
    assert sorted(audit(dataset).set_aside) == sorted(outcomes)


def test_a_measured_label_in_other_units_or_bands_is_set_aside(rng, load):
    age = rng.uniform(20, 80, 100).round(1)
    columns = {
        "months": age * 12,
        "logged": np.log(age),
        "band": age // 20,
        "clock": age + rng.normal(0, 3, 100),
    }
    assert sorted(audit(load(rng.normal(size=(100, 5)), age, **columns)).set_aside) == [
        "band",
        "logged",
        "months",
    ]


def test_a_perfect_mutation_among_mutations_is_a_marker(rng, load):
    y, values = np.arange(80) % 2, (rng.random((80, 60)) < 0.2) * 1
    values[:, 9] = y
    assert kofn.SelectKofN(1).fit(load(values, y)).selection_.names == ["g9"]


def test_a_few_mutations_or_genotypes_are_markers_where_the_format_says_what_they_are(tmp_path):
    ids, y = [f"s{i}" for i in range(40)], np.arange(40) % 2
    pd.DataFrame({"sample": ids, "dx": y}).to_csv(tmp_path / "dx.csv", index=False)
    rows = {"Hugo_Symbol": np.where(y, "TP53", "KRAS"), "Tumor_Sample_Barcode": ids}
    pd.DataFrame(rows).to_csv(tmp_path / "m.maf", sep="\t", index=False)
    fixed = {"FID": ids, "IID": ids, "PAT": 0, "MAT": 0, "SEX": 1, "PHENOTYPE": y + 1}
    genotypes = {"rs1_A": 2 * y, "rs2_C": np.arange(40) % 3}
    pd.DataFrame(fixed | genotypes).to_csv(tmp_path / "g.raw", sep=" ", index=False)
    for name in ("m.maf", "g.raw"):
        dataset = kofn.load_dataset(tmp_path / name, labels=tmp_path / "dx.csv", target="dx")
        assert audit(dataset).findings == ()


def test_training_samples_are_seen_on_another_scale(rng):
    first = pd.DataFrame(rng.normal(size=(60, 200)))
    second = pd.DataFrame(
        np.exp(np.vstack([first[:15] + rng.normal(0, 0.2, (15, 200)), rng.normal(size=(25, 200))]))
    )
    assert seen_in_training(first, second).tolist() == [True] * 15 + [False] * 25


def test_findings_reach_the_json_the_panel_and_the_report(cli, rng, load, tmp_path):
    load(rng.normal(size=(60, 6)), np.arange(60) < 30, Obs=np.arange(60))
    outputs = ["--save", tmp_path / "p.json", "--report", tmp_path / "r.html"]
    ran = cli("select", tmp_path / "t.csv", "--target", "dx", "-k", 2, "--json", *outputs)
    assert ran.json["findings"] == json.loads((tmp_path / "p.json").read_text())["findings"]
    assert ran.json["findings"][0]["set_aside"] == ["Obs"]
    assert "--include Obs" in ran.err
    assert "numbers the samples" in (tmp_path / "r.html").read_text()


@needs_data
@pytest.mark.parametrize("name", ["golub", "pair_msi_tcga", "pair_er_nki", "skf_lymphoma"])
def test_real_tables_raise_no_alarm(name):
    assert audit(kofn.load_dataset(DATA / "tables" / f"{name}.csv.gz", target="label")).findings == ()


@needs_data
def test_real_repeats_are_found_without_their_ids():
    table = pd.read_csv(DATA / "regression" / "stelzer_days_to_labour.csv.gz")
    women, y = table.pop("sample").str[:3], table.pop("label")
    groups = audit(as_dataset(table, y)).groups
    assert (groups.groupby(women).nunique() == 1).mean() > 0.9
    assert groups.nunique() >= 50


def test_symbols_are_shown_and_a_name_that_cannot_be_found_again_is_not_saved(cli, rng, tmp_path):
    y = np.arange(40) % 2
    genes = pd.DataFrame(
        rng.normal(size=(4, 40)) + np.outer([5, 0, 3, 0], y), columns=[f"s{i}" for i in range(40)]
    )
    pd.DataFrame({"sample": genes.columns, "dx": y}).to_csv(tmp_path / "y.csv", index=False)
    arguments = [tmp_path / "x.csv", "--labels", tmp_path / "y.csv", "--target", "dx", "-k", 1, "--json"]
    genes.set_axis(["A", "A", "B", "C"]).to_csv(tmp_path / "x.csv", index_label="gene")
    assert cli("select", *arguments, "--save", tmp_path / "p.json").json["features"] == ["B"]
    ids = pd.MultiIndex.from_arrays(
        [[f"ENSG0000000000{i}" for i in range(4)], ["TP53", "MYC", "ESR1", "PGR"]]
    )
    genes.set_axis(ids).to_csv(tmp_path / "x.csv", index_label=["gene_id", "gene_name"])
    (row,) = cli("select", *arguments, "--include", "MYC").json["panel"]
    assert (row["name"], row["symbol"]) == ("ENSG00000000001", "MYC")


def test_a_refit_suggests_only_its_own_options(rng, load):
    sites = np.arange(160) % 2
    y = np.where(sites ^ (rng.random(160) < 0.12), "case", "control")
    values = clustered(rng, sites)
    panel = kofn.fit_panel(load(values, y), k=2)
    with pytest.raises(kofn.InputError, match="refit on the samples of one level.*group=.*ignore=") as asked:
        kofn.refit(panel, load(values, y, site=np.array(["Leeds", "Oslo"])[sites]))
    assert "adjust" not in str(asked.value)
    assert "cohort" not in str(asked.value)
    # A column outside the panel cannot enter it, so there is nothing to ask.
    assert kofn.refit(panel, load(values, y, TP53_mut=(y == "case").astype(int))).features == panel.features
