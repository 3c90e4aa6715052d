from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import f_classif

import kofn
from instances import DATA
from kofn.dataset.measurements import with_measurements
from kofn.dataset.memory import as_dataset
from kofn.matrices.frames import to_frame
from reference import needs_data


def kinds(dataset):
    return set(dataset.feature_facts["measurement"].dropna())


def prepared(dataset):
    if dataset.normaliser is None:
        return dataset.X
    return dataset.normaliser.fit_transform(dataset.X, dataset.y, dataset.batches)


def best(dataset, count=3):
    X = prepared(dataset)
    return set(X.columns[np.argsort(-f_classif(X.fillna(X.median()), dataset.y)[0])[:count]])


def estimated(X, rng):
    return rng.poisson(2**X) + (rng.random(X.shape) < 0.7) * rng.random(X.shape).round(3)


@pytest.mark.parametrize(
    ("measure", "kind"),
    [
        (lambda X, rng: rng.poisson(2**X), "counts"),
        (estimated, "counts"),
        (lambda X, rng: rng.poisson(2 ** (X - 4)) * rng.uniform(0.9, 1.1, X.shape), "counts"),
        (lambda X, rng: (2 ** (X + 16)).round(-2), "intensities"),
        (lambda X, rng: 2 ** (X + 2), "intensities"),
    ],
    ids=["whole", "estimated", "scaled", "rounded", "fractional"],
)
def test_the_amount_loaded_does_not_pose_as_biology(logs, load, rng, measure, kind):
    X, y = logs()
    deeper = X.add(2 * (y == "well"), axis=0)
    dataset = load(pd.DataFrame(measure(deeper, rng), X.index, X.columns), y)
    assert (kinds(dataset), best(dataset)) == ({kind}, {"g0", "g1", "g2"})


def test_fewer_fractions_that_rise_together_are_asked_about(logs, load, rng):
    X, y = logs(width=60)
    X = 2 ** X.add(2 * (y == "well"), axis=0)
    with pytest.raises(kofn.InputError, match="counts='total'.*measurement='abundances'"):
        load(X, y)
    assert best(load(X, y, counts="deseq2")) == {"g0", "g1", "g2"}


@pytest.mark.parametrize("width", [8, 120])
def test_large_values_beside_zeros_are_intensities_however_alike(load, logs, rng, width):
    X, y = logs(width=width)
    values = rng.normal(9000, 900, X.shape).round() * (rng.random(X.shape) > 0.1)
    assert kinds(load(pd.DataFrame(values, X.index, X.columns), y)) == {"intensities"}


@pytest.mark.parametrize("width", [8, 120])
def test_unlogged_amounts_become_their_logs(logs, load, width):
    X, y = logs(width=width, level=2)
    X.iloc[0, 4] = np.nan
    dataset = load(2 ** (1.5 * X), y)
    assert kinds(dataset) == {"abundances"}
    np.testing.assert_allclose(prepared(dataset), 1.5 * X)
    assert load(X, y).normaliser is None


def test_one_skewed_column_among_clinical_ones_is_logged(logs, load, rng):
    X, y = logs(width=8)
    facts = load(X.assign(CRP=rng.lognormal(1, 1.3, 80)), y).feature_facts
    assert facts["measurement"].dropna().to_dict() == {"CRP": "abundances"}


@pytest.mark.parametrize("blank", [0, np.nan])
def test_an_undetected_intensity_is_half_the_least_detected_one(logs, load, blank):
    X, y = logs(level=22)
    X.iloc[2:, 9] = 0
    intensities = (2**X).round().where(X > 20, blank)
    dataset = load(intensities, y)
    found = prepared(dataset)
    assert kinds(dataset) == {"intensities"}
    assert "g9" not in found
    detected = np.log2(intensities.where(intensities > 0))[found.columns]
    np.testing.assert_allclose(found, detected.fillna(detected.min() - 1))


def test_gaps_in_the_low_features_mean_undetected_and_in_the_high_ones_ct(logs, load, rng):
    X, y = logs(level=25)
    censored = X.where(X > 23)
    assert kinds(load(censored, y)) == {"log-intensities"}
    cycles = load(52 - censored, y)
    assert kinds(cycles) == {"ct"}
    assert best(cycles) == {"g0", "g1", "g2"}
    assert (prepared(cycles).g0[y == "ill"].mean() - prepared(cycles).g0[y == "well"].mean()) > 1
    assert load(X.where(rng.random(X.shape) > 0.1), y).normaliser is None


def test_a_protein_that_is_switched_off_is_found_and_one_that_was_not_measured_is_not(logs, load, rng):
    X, y = logs(n=120, width=40, level=25, effect=0)
    X, is_ill = X.iloc[:, :-3], (y == "ill").to_numpy()
    batch = np.where(is_ill & (rng.random(120) < 0.8), "B", "A")
    X = X.assign(
        ONOFF=np.where(is_ill ^ (rng.random(120) < 0.04), rng.normal(19, 1, 120), np.nan),
        RARE=np.where(is_ill & (np.cumsum(is_ill) < 3), 19.0, np.nan),
        UNRUN=np.where(batch == "A", rng.normal(25, 1, 120), np.nan),
    )
    bare = replace(as_dataset(X, y), sample_facts=pd.DataFrame({"plate": batch}, X.index))
    for stated in (None, "log-intensities"):
        found = prepared(with_measurements(bare, measurement=stated))
        assert ((found.ONOFF.min() < found.ONOFF) == is_ill).mean() > 0.9
        assert found.UNRUN.isna().sum() == (batch == "B").sum()
        assert "RARE" not in found or found.RARE.count() == 2


def test_gaps_that_decide_the_label_and_are_not_explained_are_asked_about(logs, load):
    X, y = logs(width=40, level=25, effect=0)
    X.loc[y == "well", "g0"] = np.nan
    with pytest.raises(kofn.InputError, match="'g0'.*measurement='log-intensities'.*measurement='as-is'"):
        load(X, y)
    assert best(load(X, y, measurement="log-intensities"), 1) == {"g0"}
    assert load(X, y, measurement="as-is").normaliser is None


def test_the_user_overrules_the_file_and_the_file_the_values(logs):
    X, y = logs(width=12)
    dataset = as_dataset(2**X, y)
    facts = dataset.feature_facts.assign(modality=["a"] * 6 + ["b"] * 6, measurement="intensities")
    dataset = replace(dataset, feature_facts=facts)

    def settled(**options):
        return with_measurements(dataset, **options).feature_facts["measurement"].iloc[[0, 1, 6]].tolist()

    assert settled() == ["intensities"] * 3
    assert settled(counts="total") == settled(measurement="counts") == ["counts"] * 3
    assert settled(counts="no") == ["as-is"] * 3
    assert settled(measurement={"a": "abundances", "g1": "as-is"}) == ["abundances", "as-is", "intensities"]
    for wrong, message in [("tpm", "must be one of"), ({"c": "ct"}, "none of the modalities")]:
        with pytest.raises(kofn.InputError, match=message):
            settled(measurement=wrong)
    with pytest.raises(kofn.InputError, match="negative"):
        with_measurements(as_dataset(X - 8, y), measurement="abundances")


def test_the_command_line_states_a_kind_by_file(cli, logs):
    X, y = logs(width=12)
    (35 - X.iloc[:, :6]).join(y).to_csv("pcr.csv")
    X.iloc[:, 6:].to_csv("rna.csv")
    arguments = ["select", "pcr.csv", "rna.csv", "--target", "label", "-k", 1, "--measurement", "pcr=ct"]
    assert "'pcr' holds Ct values" in cli(*arguments).err
    assert "NAME=KIND" in cli(*arguments, "--measurement", "ct").err


def test_sparse_abundances_stay_sparse(logs):
    X, y = logs(level=2)
    amounts = (2**X).where(X > 3, 0)
    dataset = as_dataset(to_frame(sparse.csc_array(amounts.to_numpy()), X.index, X.columns), y)
    found = prepared(with_measurements(dataset, measurement="abundances"))
    np.testing.assert_allclose(found.sparse.to_dense(), np.log2(1 + amounts))


def test_the_markers_of_a_rare_class_pass_the_filter(rng):
    y = pd.Series(np.where(np.arange(300) < 6, "rare", "common"))
    X = pd.DataFrame(rng.poisson(100, (300, 30))).add_prefix("g").assign(marker=50 * (y == "rare"))
    assert "marker" in kofn.data.Normaliser().fit_transform(X, y)


@needs_data
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tables/madelon", set()),
        ("tables/golub", set()),
        ("tables/pair_er_nki", set()),
        ("omics/mahe_maldi_species", set()),
        ("omics/stabl_ssi_cytof", set()),
        ("omics/langevin_hnscc_blood_meth", set()),
        ("tables/tcga_crc_counts", {"counts"}),
    ],
)
def test_real_tables_are_taken_for_what_they_are(name, expected):
    assert kinds(kofn.load_dataset(DATA / f"{name}.csv.gz", target="label")) == expected
