"""kofn-slides against a plain OpenSlide and timm loop, and its memory by slide size. See its README.

Usage: python benchmarks/slide_embedding.py [speed] [memory] [--model timm/resnet18.a1_in1k]

Each run is a fresh process on one thread, timed in CPU seconds. The large slides repeat a piece of a real
one, and writing them needs `pip install imagecodecs`.
"""

import argparse
import io
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openslide
import tifffile
from PIL import Image

from instances import DATA

SKIN = DATA / "slides" / "cmu-1-small-region.svs"
TUMOUR = DATA / "slides" / "tcga-cr-7395-01a-01-ts1.svs"
STORED_TILE = 256


def write_large_slide(path: Path, side: int, mpp: float, has_pyramid: bool = True) -> None:
    """A square of tissue in JPEG tiles, with levels a quarter as wide each, as scanners write them."""
    with openslide.OpenSlide(SKIN) as slide:
        piece = slide.read_region((900, 1900), 0, (STORED_TILE, STORED_TILE)).convert("RGB")
    piece.save(jpeg := io.BytesIO(), "JPEG", quality=70, subsampling="4:2:0")
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level in range(4 if has_pyramid else 1):
            width = side // 4**level
            file.write(
                itertools.repeat(jpeg.getvalue(), math.ceil(width / STORED_TILE) ** 2),
                shape=(width, width, 3),
                dtype=np.uint8,
                tile=(STORED_TILE, STORED_TILE),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                subfiletype=int(level > 0),
                resolution=(1e4 / mpp, 1e4 / mpp),
                resolutionunit="centimeter",
                metadata=None,
            )


def plain_loop(path: str, model: str, scan_mpp: float, mpp: float) -> int:
    """What a user would write: a mask from a thumbnail, timm's own transform, and batches of 32."""
    import timm
    import torch

    network = timm.create_model(f"hf-hub:{model}", pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(network) | {"crop_pct": 1.0}
    transform = timm.data.create_transform(**config)
    slide = openslide.OpenSlide(path)
    span = round(config["input_size"][-1] * mpp / scan_mpp)
    columns, rows = (side // span for side in slide.dimensions)
    saturation = slide.get_thumbnail((2048, 2048)).convert("HSV").getchannel("S")
    shares = saturation.point(lambda value: 255 * (value > 15)).resize((columns, rows), Image.Resampling.BOX)
    corners = (span * np.argwhere(np.asarray(shares) >= 128)[:, ::-1]).tolist()
    vectors = []
    with torch.inference_mode():
        for first in range(0, len(corners), 32):
            tiles = [slide.read_region(corner, 0, (span, span)) for corner in corners[first : first + 32]]
            vectors.append(network(torch.stack([transform(tile.convert("RGB")) for tile in tiles])))
    torch.cat(vectors).mean(0)
    return len(corners)


def measure(way: str, path: str, model: str, scan_mpp: float, options: dict) -> dict:
    import timm  # noqa: F401  # Imports are timed apart from the work.
    import torch

    torch.set_num_threads(1)
    if way != "plain":
        import kofn_slides

        from kofn import use_threads
    started = time.process_time()
    if way == "plain":
        tiles = plain_loop(path, model, scan_mpp, options["mpp"])
    else:
        with tempfile.TemporaryDirectory() as folder, use_threads(1):
            options |= {"model": model, "assume_mpp": scan_mpp, "precision": way, "device": "cpu"}
            tiles = int(kofn_slides.embed_slides(path, Path(folder, "t.csv"), **options).table["Tiles"][0])
    whole = time.process_time()
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return {"tiles": tiles, "work": whole - started, "whole": whole, "MB": int(peak.split()[1]) / 1024}


def in_a_process(*arguments: object) -> dict:
    command = [sys.executable, __file__, "--measure", json.dumps(arguments, default=str)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def speed(folder: Path, model: str) -> None:
    write_large_slide(folder / "40x.tiff", 11_200, 0.25)
    cases = [("skin, 20x", SKIN, 0.499, 0.5), ("tumour, JPEG 2000", TUMOUR, 1, 1)]
    print("| slide | way | tiles | ms a tile | times faster | whole process, s | peak MB |")
    for name, path, scan_mpp, mpp in [*cases, ("repeated, 40x", folder / "40x.tiff", 0.25, 0.5)]:
        runs = {way: in_a_process(way, path, model, scan_mpp, {"mpp": mpp}) for way in WAYS}
        for way, run in runs.items():
            each, plain = (1000 * of["work"] / of["tiles"] for of in (run, runs["plain"]))
            cells = f"{run['tiles']} | {each:.1f} | {plain / each:.2f} | {run['whole']:.1f} | {run['MB']:.0f}"
            print(f"| {name} | {way} | {cells} |", flush=True)


def memory(folder: Path, model: str) -> None:
    print("| side, pixels | pyramid | tiles embedded | CPU s | peak MB |")
    cases = [(4_000, True, 200), (100_000, True, 200), (20_000, False, 200), (100_000, True, 1_000)]
    for side, has_pyramid, max_tiles in cases:
        write_large_slide(folder / "large.tiff", side, 0.5, has_pyramid)
        run = in_a_process("float32", folder / "large.tiff", model, 0.5, {"max_tiles": max_tiles})
        print(
            f"| {side:,} | {has_pyramid} | {run['tiles']:,} | {run['work']:.1f} | {run['MB']:.0f} |",
            flush=True,
        )


WAYS = ("plain", "float32", "bfloat16")
PARTS = {"speed": speed, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--model", default="timm/resnet18.a1_in1k")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*json.loads(arguments.measure))))
        return
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            PARTS[part](Path(folder), arguments.model)


if __name__ == "__main__":
    main()
