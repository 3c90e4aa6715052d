import numpy as np
import pandas as pd
import pytest

import kofn

FEATURES = [f"Feature_{number}" for number in range(6)]


@pytest.fixture
def tiles(rng):
    """Twelve patients with two slides each, of one to four tiles, as DatasetFeatures.to_csv writes them."""
    slides = np.repeat(np.arange(24), rng.integers(1, 5, 24))
    about = pd.DataFrame(
        {"patient": [f"p{n // 2}" for n in range(24)], "slide": [f"w{n}" for n in range(24)]}
    )
    about.assign(label=["a", "a", "b", "b"] * 6)[::-1].to_csv("annotations.csv", index=False)
    frame = pd.DataFrame(rng.normal(size=(len(slides), 8)), columns=["Class_0", "Class_1", *FEATURES])
    return frame.set_axis(pd.Index(about.slide[slides], name="Slide"))


def by_patient(tiles):
    slides = [tiles.loc[[f"w{n}"], FEATURES].to_numpy().mean(axis=0) for n in range(24)]
    return np.reshape(slides, (12, 2, 6)).mean(axis=1)


def load(*paths):
    return kofn.load_dataset(paths, labels="annotations.csv", target="label")


@pytest.mark.parametrize("export", ["tiles", "slides", "to_df"])
def test_tiles_are_pooled_to_patients_and_binned_in_quartiles(tiles, export):
    path = "features.parquet" if export == "to_df" else "features.csv"
    if export == "to_df":
        columns = {
            "locations": [[0, 1]] * len(tiles),
            "tfr_index": 0,
            "activations": list(tiles[FEATURES].values),
        }
        pd.DataFrame(columns, tiles.index.rename(None)).to_parquet(path)
    else:
        (tiles if export == "tiles" else tiles.groupby("Slide", sort=False).mean()).to_csv(path)
    dataset = load(path)
    np.testing.assert_allclose(dataset.X, by_patient(tiles))
    assert dataset.y.to_dict() == {f"p{n}": "ab"[n % 2] for n in range(12)}
    assert (dataset.X.columns.tolist(), dataset.bins) == (FEATURES, (4,) * 6)


def test_slides_that_are_listed_by_file_name_still_find_their_patients(tiles):
    tiles.to_csv("slides.csv")
    listing = pd.read_csv("annotations.csv")
    listing.assign(slide=listing.slide.str.upper() + ".svs").to_csv("annotations.csv", index=False)
    np.testing.assert_allclose(load("slides.csv").X, by_patient(tiles))


def test_embeddings_join_another_modality_and_keep_their_own_bins(tiles, X):
    tiles.to_csv("slides.csv")
    X[:12].set_axis([f"p{n}" for n in range(12)])[::-1].T.to_csv("rna.csv")
    dataset = load("rna.csv", "slides.csv")
    np.testing.assert_allclose(dataset.X[::-1], np.hstack([X[:12], by_patient(tiles)]))
    assert dataset.bins == (5,) * 5 + (4,) * 6


def test_tcga_slides_find_their_patients_by_barcode(tiles):
    tiles.rename(lambda w: f"TCGA-AB-{int(w[1:]) // 2:04}-01Z-00-DX{int(w[1:]) % 2}.9F").to_csv("slides.csv")
    patients = [f"TCGA-AB-{n:04}" for n in range(12)]
    pd.DataFrame({"patient": patients, "label": ["a", "b"] * 6}).to_csv("annotations.csv", index=False)
    np.testing.assert_allclose(load("slides.csv").X, by_patient(tiles))


def test_a_patient_with_two_labels_is_an_error(tiles):
    tiles.to_csv("slides.csv")
    pd.read_csv("annotations.csv").assign(label=["a", "b"] * 12).to_csv("annotations.csv", index=False)
    with pytest.raises(kofn.InputError, match="more than one 'label'"):
        load("slides.csv")


def test_samples_that_share_a_microarray_slide_are_not_pooled(table):
    table.set_axis(["label", *FEATURES[:5]], axis=1).assign(slide=["A", "B"] * 12).to_csv("arrays.csv")
    assert kofn.load_dataset("arrays.csv", target="label").X.shape == (24, 5)
