from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import kofn
from kofn.preprocess.cohort_maps import linear_maps

QUICK = {"sweep": [], "baselines": "none"}
MARKERS = ["g0", "g1"]


@pytest.fixture
def cohort(genes):
    def make(seed, n=80, share=0.5, effect=1.3, width=30, drift=1.0):
        """g0 and g1 are higher in cases. With `drift`, each feature has a level and spread of its own."""
        X, generator = genes(n, seed, width), np.random.default_rng([seed, 2])
        y = generator.permutation(n) < share * n
        X[MARKERS] += effect * y[:, None]
        X = X * np.exp(0.5 * drift * generator.normal(size=width)) + 3 * drift * generator.normal(size=width)
        return X.round(4).assign(y=np.where(y, "case", "control"))

    return make


@pytest.fixture
def three(cohort):
    return {"a": cohort(0, 100, 0.15), "b": cohort(1, share=0.5), "c": cohort(2, share=0.85)}


def load(tables, **options):
    return kofn.load_dataset(tables, target="y", **options)


def features(table):
    return table.drop(columns="y")


def test_only_features_that_differ_within_cohorts_are_chosen(three):
    three["b"]["g2"] += 20 * (three["b"].y == "case")
    for objective in "predictive", "mrmr":
        names = kofn.SelectKofN(2, objective=objective, exclude=["g2"] * (objective == "mrmr")).fit(
            load(three)
        )
        assert sorted(names.selection_.names) == MARKERS


def test_a_feature_of_the_largest_cohort_alone_is_not_chosen(cohort):
    tables = {"large": cohort(0, 300, effect=0.9), "b": cohort(1, effect=0.9), "c": cohort(2, effect=0.9)}
    for name in ("g2", "g3", "g4"):
        tables["large"][name] += 3 * tables["large"][name].std() * (tables["large"].y == "case")
    assert sorted(kofn.fit_panel(load(tables), k=2).features) == MARKERS


def test_a_cohorts_share_of_cases_is_no_signal(cohort):
    tables = {
        name: cohort(seed, 100, share, 0)
        for seed, (name, share) in enumerate({"a": 0.1, "b": 0.5, "c": 0.9}.items())
    }
    result = kofn.evaluate(load(tables), k=3, permutations=1, **QUICK)
    assert result.verdict.outcome == "chance"
    assert [result.auc, *result.null.scores] == pytest.approx([0.5, 0.5], abs=0.13)


@pytest.mark.parametrize("drift", [0, 1])
def test_a_cohort_that_is_left_out_is_scored_as_predict_scores_it(cohort, drift):
    tables = {name: cohort(seed, share=0.3 + 0.2 * seed, drift=drift) for seed, name in enumerate("abc")}
    result = kofn.evaluate(load(tables), k=2, **QUICK)
    found = result.validation.predictions[0].probabilities["case"]
    for name, table in tables.items():
        panel = kofn.fit_panel(load({other: tables[other] for other in tables if other != name}), k=2)
        expected = panel.predict(features(table), calibrate=features(table), mixed=True).probabilities["case"]
        assert found[table.index].rank().equals(expected.rank())
        assert result.cohorts[name].metrics["auc"].value == pytest.approx(
            roc_auc_score(table.y == "case", expected)
        )
    assert result.auc == pytest.approx(
        np.mean([each.metrics["auc"].value for each in result.cohorts.values()])
    )
    assert result.auc > 0.85


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_cohorts_with_a_covariate_for_each_kind_of_target(cli, genes, outcome, kind):
    for seed, name in enumerate("abc"):
        X, age = genes(70, seed), np.random.default_rng(seed + 9).normal(size=70)
        risk = (X.g0 + X.g1).to_numpy() + age
        (X * (1 + seed) + 5 * seed).assign(age=60 + 9 * age, **outcome(kind, risk, seed)).to_csv(
            f"{name}.csv"
        )
    event = ["--event", "event"] if kind == "survival" else []
    found = cli(
        *["evaluate", "a.csv", "b.csv", "c.csv", "--target", "y", *event, "--adjust", "age", "-k", 2],
        *["--baselines", "random", "--sweep", "none", "--json", *(["--report", "r.html"] if event else [])],
    ).json
    metric = {"classes": "auc", "continuous": "r2", "survival": "c_index"}[kind]
    assert (sorted(found["features"]), found["verdict"]["outcome"]) == (MARKERS, "predicts")
    assert found[metric] == pytest.approx(
        np.mean([found["cohorts"][name][metric]["value"] for name in "abc"])
    )
    assert all(each["added_value"][metric]["value"] > 0 for each in found["cohorts"].values())
    assert not event or 'alt="Forest plot"' in Path("r.html").read_text()


def test_a_covariate_counts_for_what_it_does_within_cohorts(cohort, rng):
    tables = {"a": cohort(0, 200, 0.1), "b": cohort(1, 200, 0.7)}
    for table, typical in zip(tables.values(), (70, 40), strict=True):  # The younger cohort has more cases.
        table["age"] = typical + 5 * (table.y == "case") + 5 * rng.normal(size=200)
    panel = kofn.fit_panel(load(tables, adjust="age"), k=2)
    older, younger = (
        panel.predict(features(tables["a"]).assign(age=age), like="a").probabilities["case"]
        for age in (60, 50)
    )
    assert (older > younger).all()


def test_predict_never_guesses_the_scale(cli, three):
    kofn.fit_panel(load(three), k=2).save("p.json")
    panel, table = kofn.load_panel("p.json"), three["c"]
    features(table).iloc[:1].to_csv("one.csv")
    refused = cli("predict", "p.json", "one.csv")
    assert refused.code == 2
    assert "--like a" in refused.err
    assert "--calibrate" in refused.err
    found = panel.predict(features(table), like="c")
    assert (found.predicted == table.y).mean() > 0.75
    one = cli("predict", "p.json", "one.csv", "--like", "c", "--json").json["predictions"][0]
    assert one["probabilities"]["case"] == found.probabilities["case"].iloc[0]
    with pytest.raises(kofn.InputError, match="not on the panel's scale"):
        panel.predict(features(table), like="b")
    with pytest.raises(kofn.InputError, match="has the cohorts 'a', 'b', 'c'"):
        panel.predict(features(table), like="d")


def test_two_halves_of_one_study_share_a_scale(cohort):
    halves = {"a": cohort(0, share=0.25, drift=0), "b": cohort(1, share=0.75, drift=0)}
    result = kofn.evaluate(load(halves), k=2, **QUICK)
    whole, new = pd.concat(halves.values()), features(cohort(2, 5, drift=0))
    expected = kofn.fit_panel(features(whole), whole.y, k=2).predict(new).probabilities
    np.testing.assert_allclose(result.panel.predict(new).probabilities, expected, atol=0.1)
    assert result.balanced_accuracy > 0.75


@pytest.mark.parametrize("references", [0, 2])
def test_counts_in_one_cohort_and_logs_in_another(cohort, rng, references):
    logs, raw = cohort(0, 50, width=300, drift=0, effect=2.5), cohort(1, 60, width=300, drift=0, effect=2.5)
    depth = np.where(raw.y == "case", 5, 1)[:, None]
    counts = rng.poisson(depth * 2 ** (0.5 * features(raw) + rng.uniform(4, 10, 300)))
    raw = pd.DataFrame(counts, raw.index, features(raw).columns).assign(y=raw.y)
    dataset = load({"array": logs, "rnaseq": raw}, min_coverage=10)
    result = kofn.evaluate(dataset, k=2, references=references, **QUICK)
    assert sorted(result.panel.features) == MARKERS
    assert result.auc > 0.93
    for name, table in ("array", logs), ("rnaseq", raw):
        assert (result.panel.predict(features(table), like=name).predicted == table.y).mean() > 0.85


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_a_sample_in_two_cohorts_is_never_on_both_sides(cohort, keeps_ids):
    a, b = (cohort(seed, 60, effect=0, width=200, drift=0) for seed in (0, 1))
    repeats = a[:25] if keeps_ids else a[:25].rename(index="new {}".format)
    b = pd.concat([b, repeats])
    result = kofn.evaluate(load({"a": a, "b": (4 * features(b) + 9).assign(y=b.y)}), k=20, **QUICK)
    assert any(note.startswith("50 samples are repeated") for note in result.validation.notes)
    found = result.validation.predictions[0].probabilities["case"]
    assert roc_auc_score(repeats.y == "case", found[-25:]) < 0.75


@pytest.mark.parametrize(
    "layout", ["one sheet", "a sheet each", "ids from 1", "no ids", "a column", "in memory"]
)
def test_each_layout_gives_the_same_cohorts(three, layout):
    whole, options = pd.concat(three.values()), {}
    names = np.repeat(list(three), [len(table) for table in three.values()])
    for name, table in three.items():
        if layout in ("ids from 1", "a sheet each"):
            table = table.set_axis(pd.Index([f"P{row}" for row in range(len(table))], name="sample"))
        if "sheet" in layout:
            features(table).T[:: -1 if name == "b" else 1].to_csv(f"{name}.csv")
            table.y.to_csv(f"{name} labels.csv")
        else:
            table.to_csv(f"{name}.csv", index=layout != "no ids")
    if "sheet" in layout:
        options["labels"] = (
            whole.y[::-1] if layout == "one sheet" else [f"{name} labels.csv" for name in three]
        )
    if layout == "in memory":
        dataset = kofn.fit_panel(features(whole), whole.y, cohorts=names, k=1).training.dataset
    elif layout == "a column":
        dataset = load(whole.assign(study=names), cohort="study")
    else:
        dataset = load([f"{name}.csv" for name in three], **options)
    assert (dataset.cohorts.tolist(), dataset.y.tolist()) == (names.tolist(), whole.y.tolist())
    np.testing.assert_allclose(dataset.X, features(whole))
    assert dataset.groups is None
    assert not any("Dropped" in note for note in dataset.notes)


def test_the_same_samples_are_modalities_and_cohorts_can_have_several(cohort):
    a, b = cohort(0), cohort(1)
    assert load({"rna": a, "cnv": features(cohort(2)).set_axis(a.index)}).cohorts is None
    protein = [features(cohort(seed + 5)).set_axis(t.index).add_prefix("p") for seed, t in enumerate((a, b))]
    dataset = load({"rna": a, "protein": protein[0], "rna2": b, "protein2": protein[1]})
    assert dataset.X.shape == (160, 60)
    assert dataset.X.loc[b.index, "protein:pg3"].equals(protein[1].pg3)


def test_only_shared_features_are_used(cohort):
    dataset = load(
        {"a": cohort(0).drop(columns="g5"), "b": cohort(1).assign(g6=np.nan).rename(columns={"g7": "G7"})}
    )
    assert dataset.X.columns.tolist() == [f"g{place}" for place in range(30) if place not in (5, 6)]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"control": "case"}, {"case": "control"}, "has one class"),
        ({}, {"control": "healthy"}, "Spell each class one way"),
        ({}, {"case": "Case"}, "differ only in letter case"),
    ],
)
def test_labels_that_cannot_be_compared_are_refused(cohort, first, second, message):
    with pytest.raises(kofn.InputError, match=message):
        load({"a": cohort(0).replace(first), "b": cohort(1).replace(second)})


def test_a_cohort_of_controls_is_learnt_from_and_a_small_one_is_tested(cohort):
    tables = {"a": cohort(0), "controls": cohort(1, 30, share=0), "b": cohort(2), "small": cohort(3, 14)}
    result = kofn.evaluate(load(tables), k=2, **QUICK)
    assert list(result.cohorts) == ["a", "b", "small"]
    assert (result.folds[0, 80:110] == -1).all()
    assert result.validation.truth.index.equals(pd.concat([tables[name] for name in result.cohorts]).index)
    assert result.auc > 0.8


def test_sites_that_are_large_enough_get_their_own_scores(cohort):
    table = cohort(0, 130, drift=0).assign(centre=np.repeat(list("ABCD"), [50, 40, 30, 10]))
    result = kofn.evaluate(load(table, group="centre"), k=2, **QUICK)
    found, sites = result.validation.predictions[0].probabilities["case"], result.validation.sites["centre"]
    assert list(sites) == list("ABC")
    for name, scores in sites.items():
        own, auc = table.centre == name, scores.metrics["auc"]
        assert auc.value == pytest.approx(roc_auc_score(table.y[own] == "case", found[own]))
        assert auc.high - auc.low > 0.1


def test_a_scale_is_found_beside_the_label_and_keeps_what_is_undetected(rng):
    labels = [(rng.random(3000) < share).astype(float)[:, None] for share in (0.2, 0.8)]
    values = [
        np.c_[
            2 * y + rng.normal(size=y.shape),
            (rng.random(y.shape) < 0.1 + 0.4 * y) * rng.uniform(1, 2, y.shape),
        ]
        for y in labels
    ]
    found = linear_maps([values[0], values[1] * 4 + [7, 0]], labels)[1]
    assert found.slope == pytest.approx([0.25, 0.25], rel=0.06)
    assert found.offset == pytest.approx([-1.75, 0], abs=0.15)
    assert found.offset[1] == 0


def test_calibration_keeps_a_marker_that_a_new_cohort_detects_more_often(rng):
    def detected(share):
        y = np.arange(200) % 2
        return pd.DataFrame({"bug": (rng.random(200) < share * y) * rng.uniform(2, 4, 200)}), y

    panel, (new, _) = kofn.fit_panel(*detected(0.3), k=1), detected(0.7)
    found = panel.predict(10 * new, calibrate=10 * new).probabilities[1]
    assert found[new.bug > 0].min() > found[new.bug == 0].max()


def test_a_price_list_may_name_a_feature_that_one_cohort_lacks(rng):
    table = pd.DataFrame(rng.normal(size=(120, 4)), columns=["a", "b", "c", "chol"])
    table["site"] = np.repeat(["north", "south"], 60)
    table["label"] = np.where(table.a > 0, "ill", "well")
    table.loc[table.site == "south", "chol"] = np.nan
    dataset = kofn.load_dataset(table, target="label", cohort="site")
    costs = {"a": 1, "b": 2, "c": 2, "chol": 1}
    assert kofn.SelectKofN(costs=costs, budget=1).fit(dataset).selection_.names == ["a"]
    with pytest.raises(kofn.InputError, match="xyz"):
        kofn.SelectKofN(costs=costs | {"xyz": 1}, budget=1).fit(dataset)


@pytest.mark.parametrize("is_one_table", [False, True])
def test_a_cohort_of_ct_values_among_others_is_asked_about_and_then_turned_round(cohort, is_one_table):
    tables = {name: cohort(seed, drift=0) for seed, name in enumerate(("a", "b", "plate"))}
    genes = features(tables["plate"]).columns
    for table in tables.values():
        table[genes] += 8 - table[genes].mean()
    tables["plate"][genes] = 35 - tables["plate"][genes]
    options = {"target": "y"}
    if is_one_table:
        tables = pd.concat([table.assign(lab=name) for name, table in tables.items()], ignore_index=True)
        options["cohort"] = "lab"
    with pytest.raises(kofn.InputError, match="'plate' may be qPCR's Ct"):
        kofn.load_dataset(tables, **options)
    kofn.load_dataset(tables, **options, measurement={"plate": "as-is"})
    data = kofn.load_dataset(tables, **options, measurement={"plate": "ct"})
    result = kofn.evaluate(data, k=3, sweep=[], baselines="none")
    assert min(scores.metrics["auc"].value for scores in result.cohorts.values()) > 0.8


@pytest.mark.parametrize("prefixes", [[""], ["rna:"], ["rna:", "protein:"]])
@pytest.mark.parametrize("files", [["a", "plate"], ["plate", "a"], ["study"], ["plate"]])
def test_the_answer_about_ct_values_reaches_that_cohort_alone(cohort, tmp_path, files, prefixes):
    tables = {name: cohort(seed, drift=0) for seed, name in enumerate(("a", "plate"))}
    genes = features(tables["a"]).columns
    names = {gene: prefixes[place % len(prefixes)] + gene for place, gene in enumerate(genes)}
    for table, level in zip(tables.values(), (8, 27), strict=True):
        table[genes] += level - table[genes].mean()
    options = {"target": "y"}
    if len(files) == 1:
        tables = {files[0]: pd.concat([table.assign(lab=name) for name, table in tables.items()])}
        options["cohort"] = "lab"
    paths = [tmp_path / f"{name}.csv" for name in files]
    for path in paths:
        tables[path.stem].rename(columns=names).to_csv(path, index_label="sample")
    with pytest.raises(kofn.InputError, match="'plate' may be qPCR's Ct"):
        kofn.load_dataset(paths, **options)
    normalisers = kofn.load_dataset(paths, **options, measurement={"plate": "ct"}).cohort_normalisers
    assert list(normalisers) == ["plate"]
    cycles = [name for assay in normalisers["plate"].assays if assay.kind == "ct" for name in assay.features]
    assert len(cycles) == len(genes)


def test_a_cohort_at_the_level_of_ct_values_that_plainly_rises_with_the_others_is_not_asked_about(cohort):
    tables = {name: cohort(seed, drift=0) for seed, name in enumerate(("rna", "protein"))}
    genes = features(tables["rna"]).columns
    for table, typical in zip(tables.values(), (8, 25), strict=True):
        table[genes] += typical + np.linspace(-3, 3, len(genes)) - table[genes].mean()
    assert load(tables).cohorts.nunique() == 2
