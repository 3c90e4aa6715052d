import sys

import numpy as np
import pandas as pd
import pytest
from pydeseq2.preprocessing import deseq2_norm_fit, deseq2_norm_transform
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import kofn
from kofn.data import (
    BatchCorrection,
    LogCPM,
    LowExpressionFilter,
    Normaliser,
    NormaliserState,
)
from kofn.matrices.frames import to_frame
from kofn.preprocess.applying import normalised


def load(X, y, **options):
    pd.concat([y, X], axis=1).to_csv("counts.csv")
    return kofn.load_dataset("counts.csv", target="label", **options)


def test_size_factors_are_deseq2s_median_of_ratios(counts):
    training, new = counts[0].to_numpy(float)[:40], counts[0].to_numpy(float)[40:]
    factors = deseq2_norm_transform(new, *deseq2_norm_fit(training))[1]
    depth = factors * np.exp(np.log(training.sum(axis=1)).mean())
    np.testing.assert_allclose(LogCPM().fit(training).transform(new), np.log2(1 + 1e6 * new / depth[:, None]))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_totals_give_counts_per_million(counts, store):
    values = counts[0].to_numpy(float)
    logs = LogCPM(size_factors="total").fit_transform(store(values))
    assert sparse.issparse(logs) == (store is sparse.csr_array)
    expected = np.log2(1 + 1e6 * values / values.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(sparse.csr_array(logs).toarray(), expected)


def test_the_filter_keeps_genes_with_ten_counts_in_a_twentieth_of_samples(counts):
    expected = (counts[0] >= 10).sum() >= 3
    assert 280 < expected.sum() <= 290
    assert LowExpressionFilter().fit(counts[0]).get_support().tolist() == expected.tolist()


def test_library_size_does_not_pose_as_biology(counts):
    dataset = load(*counts)
    selector = kofn.SelectKofN(k=2, objective="mrmr")
    pipeline = make_pipeline(dataset.normaliser, clone(selector)).fit(dataset.X, dataset.y)
    assert set(pipeline.get_feature_names_out()) & {"g0", "g1"}
    assert not set(clone(selector).fit(*counts).get_feature_names_out()) & {"g0", "g1"}


def test_select_gives_the_same_panel_however_deeply_a_class_was_sequenced(cli, counts):
    (X, y), results = counts, []
    for factor in (1, 8):
        load(X.iloc[:, :120].mul(np.where(y == "well", factor, 1), axis=0), y)
        results.append(cli("select", "counts.csv", "--target", "label", "-k", 2, "--json").json)
    assert results[0]["features"] == results[1]["features"]
    assert set(results[0]["features"]) & {"g0", "g1"}


def test_loaded_counts_cannot_be_selected_on_as_they_are(counts):
    dataset = load(*counts)
    with pytest.raises(kofn.InputError, match="raw counts"):
        kofn.SelectKofN(k=2).fit(dataset.X[:50], dataset.y[:50])
    with pytest.raises(kofn.InputError, match="raw counts"):
        kofn.build_problem(dataset.X.iloc[:, :8], dataset.y, k=2)
    for allowed in (np.log1p(dataset.X), load(*counts, counts="no").X):
        assert kofn.build_problem(allowed.iloc[:, :8], dataset.y, k=2).k == 2


def test_a_saved_normaliser_treats_a_sample_alone_as_in_any_company(counts):
    (X, y), batches = counts, np.repeat(["a", "b", "c"], 20)
    normaliser = Normaliser().fit(X[:50], y[:50], batches[:50])
    together = normaliser.transform(X[50:], batches[50:])[["g0", "g7"]]
    saved = NormaliserState.model_validate_json(normaliser.state(["g0", "g7"]).model_dump_json())
    alone = normalised(saved, X[55:56], ["c"])[["g0", "g7"]]
    np.testing.assert_allclose(alone, together[5:6])
    with pytest.raises(kofn.InputError, match="whole table"):
        normaliser.transform(X[["g0", "g7"]])
    with pytest.raises(kofn.InputError, match="Raw counts were expected"):
        normaliser.transform(np.log2(X + 1.5))


def test_single_cells_are_scaled_by_their_totals(rng):
    cells = rng.poisson(np.repeat([50, 0.5], [30, 970]), (80, 1000))
    np.testing.assert_allclose((2 ** LogCPM().fit_transform(cells) - 1).sum(axis=1), 1e6)


def test_sparse_counts_stay_sparse(counts):
    X = counts[0].astype(float)
    logs = Normaliser().fit_transform(to_frame(sparse.csc_array(X.to_numpy()), X.index, X.columns))
    np.testing.assert_allclose(logs.sparse.to_dense(), Normaliser().fit_transform(X))


def test_covariates_and_mutations_beside_counts_are_left_as_they_are(counts, rng):
    beside = {"age": rng.integers(30, 90, 60), "TP53_mut": rng.integers(2, size=60), "purity": rng.random(60)}
    beside["platelets"] = rng.integers(150, 400, 60)
    dataset = load(counts[0].assign(**beside), counts[1])
    logs = dataset.normaliser.fit_transform(dataset.X)
    np.testing.assert_allclose(logs[list(beside)], pd.DataFrame(beside))
    assert "so left as they are: 'age', 'TP53_mut', 'purity' and 1 more." in "".join(dataset.notes)


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(
            lambda rng, shape: rng.binomial(2, rng.uniform(0, 0.5, shape[1]), shape), id="genotypes"
        ),
        pytest.param(lambda rng, shape: rng.poisson(rng.lognormal(-3, 1, (60, 1)), shape), id="mutations"),
        pytest.param(lambda rng, shape: rng.integers(256, size=shape), id="pixels"),
        pytest.param(lambda rng, shape: rng.normal(500, 30, shape).round(), id="rounded measurements"),
        pytest.param(
            lambda rng, shape: rng.lognormal(rng.normal(2, 2, shape[1]), 1, shape).round(2), id="TPM"
        ),
    ],
)
def test_other_numbers_are_not_taken_for_counts(counts, rng, draw):
    X, y = counts
    dataset = load(pd.DataFrame(draw(rng, X.shape), X.index, X.columns), y)
    assert "counts" not in set(dataset.feature_facts["measurement"])


def test_a_few_genes_of_counts_are_asked_about(counts):
    X, y = counts[0].iloc[:, :30], counts[1]
    with pytest.raises(kofn.InputError, match="may hold raw counts.*counts='total'.*counts='no'"):
        load(X, y)
    assert load(X, y, counts="no").normaliser is None
    assert load(X, y, counts="total").normaliser.counts == {"counts": tuple(X.columns)}


def test_the_coverage_screen_counts_three_bands_and_drops_the_low_one(rng):
    covered = np.array([4999, 5000, 11999, 12000, 12500, 13000])
    values = np.where(np.arange(13000) < covered[:, None], 11 + rng.lognormal(4, 2, (6, 13000)) // 1, 10)
    X = pd.DataFrame(values, pd.Index(list("abcdef"), name="sample")).add_prefix("g")
    y = pd.Series(["x", "y"] * 3, X.index, name="label")
    dataset = load(X, y)
    assert "1 low (under 5,000), 2 mid, 3 high" in "".join(dataset.notes)
    assert dataset.y.index.tolist() == list("bcdef")
    assert load(X, y, min_coverage=12000).y.index.tolist() == list("def")


def test_nothing_depends_on_pydeseq2_being_installed(counts, monkeypatch):
    expected = load(*counts, counts="deseq2").normaliser.fit_transform(counts[0])
    for module in ("pydeseq2", "pydeseq2.preprocessing"):
        monkeypatch.setitem(sys.modules, module, None)
    assert load(*counts).normaliser.fit_transform(counts[0]).equals(expected)


def test_batch_correction_removes_the_offset_and_keeps_the_class_signal():
    batches = np.repeat(["a", "b"], 20)
    y = np.repeat([0, 1, 0, 1], [14, 6, 6, 14])
    X = (3.0 * y + 10 * (batches == "b"))[:, None]
    correction = BatchCorrection().fit(X, y, batches)
    np.testing.assert_allclose(correction.transform(X, batches)[:, 0], 3 * y + 5)
    np.testing.assert_array_equal(correction.transform(X, ["unseen"] * 40), X)


def test_batches_are_corrected_only_when_named_and_never_when_confounded(counts):
    X, y = counts
    X = X.assign(batch=np.arange(60) // 20, run=np.where(y == "ill", "r1", "r2"))
    X.loc[X.batch == 0, "g5"] *= 8
    gaps = []
    for batch in (None, "batch"):
        dataset = load(X, y, batch=batch)
        assert "batch" not in dataset.X
        g5 = dataset.normaliser.fit_transform(dataset.X, dataset.y, dataset.batches)["g5"]
        gaps.append(g5[:20].mean() - g5[20:].mean())
    assert gaps == pytest.approx([3, 0], abs=0.3)
    with pytest.raises(kofn.InputError, match="confounded"):
        load(X, y, batch="run")


def test_intensities_on_a_floor_are_no_counts(counts):
    X, y = counts
    assert not load(X.clip(lower=100), y).normaliser.counts
    assert load(X + 1, y).normaliser.counts


@pytest.mark.parametrize("n_samples", [4, 30])
@pytest.mark.parametrize(
    ("form", "kind"),
    [
        ("tpm", "abundances"),
        ("fpkm", "abundances"),
        ("less a blank", "abundances"),
        ("scaled reads", "counts"),
        ("logs", None),
    ],
)
def test_a_whole_transcriptome_of_mostly_silent_genes(rng, n_samples, form, kind):
    depths = rng.uniform(0.5, 2, (n_samples, 1))
    reads = rng.poisson(depths * rng.lognormal(0, 3.2, 3000) * rng.gamma(4, 0.25, (n_samples, 3000)))
    tpm = reads / depths / rng.lognormal(2.3, 0.5, 3000)
    values = {
        "tpm": tpm,
        "fpkm": tpm * depths,
        "less a blank": tpm + rng.normal(0, 0.5, tpm.shape),
        "scaled reads": reads / depths,
        "logs": np.log2(1 + tpm),
    }[form]
    frame = pd.DataFrame(values).add_prefix("g").assign(label=["ill", "well"] * (n_samples // 2))
    dataset = kofn.load_dataset(frame, target="label")
    assert dataset.feature_facts["measurement"].mode(dropna=False)[0] in (kind, kind or "as-is")
    assert kind is None or np.isfinite(
        dataset.normaliser.fit_transform(dataset.X).iloc[:, :50].max(axis=None)
    )
