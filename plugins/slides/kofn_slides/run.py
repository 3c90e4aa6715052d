"""From slide files to the table."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kofn
from kofn_slides import options
from kofn_slides.files import PathLike, check_table, find_slides, work_folder, write_table
from kofn_slides.pooling import TileSum, pool_slide
from kofn_slides.slide import SlideError, open_slide
from kofn_slides.sources import locate

log = logging.getLogger("kofn_slides")


@dataclass(frozen=True)
class Embeddings:
    """What `embed_slides` made.

    Attributes:
        table: What was written, a row for each slide: `Slide`, `Encoder`, `MPP`, `Tiles`, `Feature_0`, ...
        failures: The message for each slide that was left out, by its name.
        folder: Where the previews and the saved progress are.
    """

    table: pd.DataFrame
    failures: dict[str, str]
    folder: Path


def embed_slides(
    slides: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    model: PathLike = options.DEFAULT_MODEL,
    model_args: Mapping[str, Any] | None = None,
    mpp: float = 0.5,
    assume_mpp: float | None = None,
    min_tissue: float = 0.5,
    max_tiles: int | None = None,
    keep_ink: bool = False,
    precision: options.Precision = "float32",
    device: str | None = None,
    batch_size: int | None = None,
) -> Embeddings:
    """Write the mean embedding of each slide's tissue tiles, as a table that kofn reads.

    The same call again resumes a stopped run. A slide that cannot be embedded is logged as a warning and
    left out. `kofn.show_progress` and `kofn.use_threads` apply.

    Args:
        slides: Slide files, or folders to search at any depth. A slide is named after its file.
        output: The table, a .csv or .parquet file. A folder of that name plus `.work` is made beside it.
        model: A timm name, a Hugging Face repository, or a folder saved by timm or Transformers.
        model_args: Keywords that the model's card passes when it creates the model.
        mpp: The microns per pixel of the tiles. Their side in pixels is the model's own.
        assume_mpp: The microns per pixel of the slides that state neither those nor their objective, or
            state what no scanner has.
        min_tissue: The share of a tile, from 0 to 1, that must be tissue.
        max_tiles: Embed at most this many tiles of each slide, drawn at random with a fixed seed.
        keep_ink: Count the colours of pens as tissue, for stains such as trichrome.
        precision: The arithmetic of the model. The 16-bit kinds are faster where the hardware has them.
        device: A PyTorch device. By default a GPU if there is one.
        batch_size: The tiles in a batch. By default what suits the device.

    Returns:
        The table, and the slides that were left out.

    Raises:
        kofn.InputError: An option, a path or the model is wrong, or no slide could be embedded.

    Examples:
        ``embed_slides("slides", "slides.csv", max_tiles=1000).failures`` is empty if all went well.
    """
    options.check_range("mpp", mpp, options.FINEST_SCAN, options.COARSEST_SCAN)
    options.check_range("min_tissue", min_tissue, 0, 1)
    options.check_count("max_tiles", max_tiles)
    if assume_mpp is not None:
        options.check_range("assume_mpp", assume_mpp, options.FINEST_SCAN, options.COARSEST_SCAN)
    options.check_count("batch_size", batch_size)
    options.check_precision(precision)
    tiling = options.Tiling(float(mpp), float(min_tissue), max_tiles and int(max_tiles), bool(keep_ink))
    output = Path(output).expanduser()
    paths = find_slides(slides)
    check_table(output, paths)

    # Opening every slide first tells of most faults in seconds, not hours into the run.
    failures: dict[str, str] = {}
    for name, path in kofn.track(paths.items(), "Opening slides", len(paths)):
        with _noting_failure(name, path, failures), open_slide(path, mpp, assume_mpp):
            pass
    _require_a_slide(paths, failures)
    usable = {name: path for name, path in paths.items() if name not in failures}
    source = locate(str(model))

    from kofn_slides.encoder import Encoder, one_core_a_batch  # PyTorch takes seconds to import.

    encoder = Encoder(source, model_args or {}, precision, device, batch_size)
    log.info(f"{model} on {encoder.device}: tiles of {encoder.size} pixels at {mpp:g} microns per pixel")
    folder = _make_folder(work_folder(output))
    sums: dict[str, TileSum] = {}
    with one_core_a_batch():
        for number, (name, path) in enumerate(usable.items(), 1):
            label = f"Slide {number:,} of {len(usable):,}, {name!r}"
            with _noting_failure(name, path, failures), open_slide(path, mpp, assume_mpp) as slide:
                sums[name] = pool_slide(slide, encoder, tiling, folder / name, label)
                log.info(f"{label}: {sums[name].tiles:,} tiles")
    _require_a_slide(paths, failures)
    table = _table(sums, str(model), tiling.mpp)
    write_table(table, output)
    return Embeddings(table, failures, folder)


@contextmanager
def _noting_failure(name: str, path: Path, failures: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except SlideError as error:
        failures[name] = f"{str(path)!r} {error}."
        log.warning(f"Left out: {failures[name]}")


def _require_a_slide(paths: Mapping[str, Path], failures: Mapping[str, str]) -> None:
    if len(failures) == len(paths):
        raise kofn.InputError(f"No slide could be embedded. {next(iter(failures.values()))}")


def _make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise kofn.InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return folder


def _table(sums: Mapping[str, TileSum], model: str, mpp: float) -> pd.DataFrame:
    tiles = [each.tiles for each in sums.values()]
    about = pd.DataFrame({"Slide": list(sums), "Encoder": model, "MPP": mpp, "Tiles": tiles})
    return about.join(pd.DataFrame(np.stack([each.mean for each in sums.values()])).add_prefix("Feature_"))
