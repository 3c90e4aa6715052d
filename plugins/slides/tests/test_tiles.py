import tracemalloc

import numpy as np
import pytest
import tifffile
from kofn_slides.options import Tiling
from kofn_slides.slide import SlideError, open_slide
from kofn_slides.tissue import find_tiles
from PIL import Image


def tiles_of(path, mpp=0.5, assume_mpp=None, min_tissue=0.5, max_tiles=None, keep_ink=False):
    """The tiles' pixels by column and row."""
    with open_slide(path, mpp, assume_mpp) as slide:
        tiles = find_tiles(slide, 224, Tiling(mpp, min_tissue, max_tiles, keep_ink), "")
        return {tuple(cell.tolist()): np.asarray(tiles.read(i)) for i, cell in enumerate(tiles.cells)}


def glass(colour, shape=(448, 448)):
    return np.random.default_rng(0).normal(colour, 2, (*shape, 3)).clip(0, 255).astype(np.uint8)


def test_a_real_slide_keeps_the_tiles_that_are_dark_at_full_resolution(skin, cut):
    pixels = cut(skin, (0, 0), (9 * 224, 13 * 224))
    dark = (pixels.min(axis=2) < 220).reshape(13, 224, 9, 224).mean(axis=(1, 3)).T
    tiles = tiles_of(skin)
    assert set(map(tuple, np.argwhere(dark > 0.5))) <= set(tiles) <= set(map(tuple, np.argwhere(dark > 0.2)))
    for (column, row), tile in tiles.items():
        assert np.array_equal(tile, pixels[224 * row :, 224 * column :][:224, :224])


@pytest.mark.parametrize("paleness", [0, 0.7])
def test_a_slide_that_is_all_tissue_keeps_every_tile(write_slide, dermis, paleness):
    faded = (dermis + paleness * (255 - dermis)).astype(np.uint8)
    assert len(tiles_of(write_slide("full.tiff", faded))) == 4


@pytest.mark.parametrize(
    "colour", [(243, 243, 243), (235, 225, 190), (5, 5, 5), (200, 30, 40), (30, 60, 170)]
)
def test_glass_of_any_tint_and_thick_ink_are_no_tissue(write_slide, dermis, colour):
    half = write_slide("half.tiff", np.hstack([glass(colour), dermis]))
    assert set(tiles_of(half)) == {(2, 0), (2, 1), (3, 0), (3, 1)}
    with pytest.raises(SlideError, match="no tile that is 50% tissue"):
        tiles_of(write_slide("empty.tiff", glass(colour)))


@pytest.mark.parametrize("ink", [(0.2, 0.7, 0.45), (0.2, 0.5, 0.9)])
def test_tissue_under_green_or_blue_ink_is_left_out_unless_asked_for(write_slide, dermis, ink):
    path = write_slide("marked.tiff", np.hstack([dermis, (dermis * ink).astype(np.uint8)]))
    assert set(tiles_of(path)) == {(0, 0), (0, 1), (1, 0), (1, 1)}
    assert len(tiles_of(path, keep_ink=True)) == 8


@pytest.mark.parametrize(
    ("mpp", "downsamples"), [((0.25, 0.25), (1,)), ((0.125, 0.125), (1, 4, 16)), ((0.25, 0.4), (1, 4))]
)
def test_tiles_cover_the_same_microns_whatever_the_scan(write_slide, dermis, mpp, downsamples):
    size = [round(448 * 0.5 / each) for each in mpp]
    finer = np.asarray(Image.fromarray(dermis).resize(size, Image.Resampling.LANCZOS))
    tiles = tiles_of(write_slide("fine.tiff", finer, mpp, downsamples), assume_mpp=3)
    assert len(tiles) == 4
    assert np.corrcoef(tiles[1, 1].ravel(), dermis[224:, 224:].ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("mpp", "message"),
    [
        (25_400 / 72, "states 353 microns per pixel, which is no scanner's"),
        (2, "2 microns per pixel, too coarse for tiles at 0.5"),
        (0.12, "smaller than one tile of 112 microns"),
    ],
)
def test_a_scan_that_cannot_give_the_tiles_says_why(write_slide, dermis, mpp, message):
    with pytest.raises(SlideError, match=message):
        tiles_of(write_slide("odd.tiff", dermis, (mpp, mpp)))


def test_max_tiles_draws_the_same_tiles_from_all_over(skin):
    some = tiles_of(skin, max_tiles=12)
    assert len(some) == 12
    assert set(some) == set(tiles_of(skin, max_tiles=12)) < set(tiles_of(skin))
    assert np.ptp([row for _, row in some]) >= 8


def test_finding_tissue_takes_no_more_memory_on_a_larger_slide_without_a_pyramid(write_slide, dermis):
    peaks = []
    for repeats in (3, 9):
        with open_slide(write_slide("flat.tiff", np.tile(dermis, (repeats, repeats, 1))), 0.5, None) as slide:
            tracemalloc.start()
            tiles = find_tiles(slide, 224, Tiling(0.5, 0.5, None, False), "")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert len(tiles) == (2 * repeats) ** 2
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("ink", [(210, 40, 60), (40, 35, 55), (150, 40, 170), (240, 130, 30)])
@pytest.mark.parametrize("angle", [0, 0.5])
def test_a_streaky_pen_stroke_on_glass_is_no_tissue(write_slide, dermis, ink, angle):
    y, x = np.mgrid[:448, :448]
    across = x * np.cos(angle) + y * np.sin(angle)
    cover = (0.75 + 0.12 * np.sin(across / 11) + 0.1 * np.sin(across / 23))[..., None]
    stroke = (cover * ink + (1 - cover) * glass((243, 243, 243))).astype(np.uint8)
    assert set(tiles_of(write_slide("pen.tiff", np.hstack([dermis, stroke])))) == {
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    }


def test_tissue_with_only_a_faint_counterstain_is_kept(write_slide, dermis):
    darkness = 1 - dermis.mean(axis=2, keepdims=True) / 255
    pale = (243 - darkness * (42, 44, 28)).astype(np.uint8)
    assert len(tiles_of(write_slide("ihc.tiff", np.hstack([dermis, pale, glass((243, 243, 243))])))) == 8


def write_aperio(path, pixels, about):
    description = f"Aperio Image Library v12.0.0\n{len(pixels)}x{len(pixels)} (256x256)|{about}"
    tifffile.imwrite(path, pixels, tile=(256, 256), description=description, metadata=None)
    return path


@pytest.mark.parametrize("assume_mpp", [None, 0.5])
@pytest.mark.parametrize("power", [20, 40])
def test_the_objective_gives_the_scale_of_a_slide_that_states_no_other(tmp_path, dermis, power, assume_mpp):
    pixels = np.asarray(Image.fromarray(dermis).resize([448 * power // 20] * 2))
    assert (
        len(tiles_of(write_aperio(tmp_path / "a.svs", pixels, f"AppMag = {power}"), assume_mpp=assume_mpp))
        == 4
    )


@pytest.mark.parametrize("about", ["MPP = 0.06", "MPP = 10.58", "AppMag = 40|MPP = 2"])
def test_a_resolution_that_no_scanner_has_is_asked_about(tmp_path, dermis, about):
    path = write_aperio(tmp_path / "a.svs", dermis, about)
    with pytest.raises(SlideError, match="no scanner.*assume_mpp"):
        tiles_of(path)
    assert len(tiles_of(path, assume_mpp=0.5)) == 4
