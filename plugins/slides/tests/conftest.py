import os

import numpy as np
import openslide
import pytest
import tifffile
from huggingface_hub import hf_hub_download
from PIL import Image

from instances import DATA


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def real_slide(name):
    if not (DATA / "slides" / name).is_file():
        unavailable(f"the real slide {name} is not in {DATA / 'slides'}; set KOFN_DATA")
    return DATA / "slides" / name


@pytest.fixture(scope="session")
def skin():
    """A scan at 0.499 microns per pixel, in JPEG tiles."""
    return real_slide("cmu-1-small-region.svs")


@pytest.fixture(scope="session")
def tumour():
    """A scan that states no resolution."""
    return real_slide("tcga-cr-7395-01a-01-ts1.svs")


@pytest.fixture(scope="session")
def resnet():
    name = "timm/resnet18.a1_in1k"
    try:
        for file in ("config.json", "model.safetensors"):
            hf_hub_download(name, file)
    except OSError as error:
        unavailable(f"{name} could not be downloaded: {error}")
    return name


@pytest.fixture(scope="session")
def cut():
    def cut(path, corner, size):
        with openslide.OpenSlide(path) as slide:
            return np.array(slide.read_region(corner, 0, size).convert("RGB"))

    return cut


@pytest.fixture(scope="session")
def dermis(skin, cut):
    """Two by two tiles of nothing but tissue."""
    return cut(skin, (820, 2100), (448, 448))


@pytest.fixture
def write_slide(tmp_path):
    def write(name, pixels, mpp=(0.5, 0.5), downsamples=(1,)):
        path = tmp_path / "slides" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with tifffile.TiffWriter(path) as file:
            for downsample in downsamples:
                file.write(
                    np.asarray(Image.fromarray(pixels).reduce(downsample)),
                    tile=(256, 256),
                    subfiletype=int(downsample > 1),
                    resolution=(1e4 / mpp[0], 1e4 / mpp[1]),
                    resolutionunit="centimeter",
                )
        return path

    return write
