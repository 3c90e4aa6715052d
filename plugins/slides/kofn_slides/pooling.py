"""The mean of a slide's tile embeddings, kept on disk as it grows so that a stopped run resumes."""

import hashlib
import itertools
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import kofn
from kofn_slides.options import Tiling
from kofn_slides.preview import save_preview
from kofn_slides.slide import Slide, SlideError
from kofn_slides.tissue import Tiles, find_tiles

if TYPE_CHECKING:
    from kofn_slides.encoder import Encoder

_SAVE_SECONDS = 2.0


class TileSum(kofn.Document):
    """The sum of the embeddings of the first `done` of a slide's `tiles`."""

    format: str = "kofn-slides-sum"
    version: int = 1
    tiles: int
    done: int
    total: list[float]

    @property
    def mean(self) -> np.ndarray:
        return (np.array(self.total) / self.done).astype(np.float32)


def pool_slide(slide: Slide, encoder: "Encoder", tiling: Tiling, stem: Path, label: str) -> TileSum:
    """Embed what is left of a slide. Its files are named `stem`, then a hash of what decides the sum."""
    key = hashlib.sha256(repr((slide.identity, encoder.identity, tiling)).encode()).hexdigest()[:12]
    record, preview = (stem.with_name(f"{stem.name}.{key}.{suffix}") for suffix in ("json", "jpg"))
    saved = None
    with suppress(kofn.InputError):  # An absent or damaged record only costs its work again.
        saved = kofn.read_document(TileSum, record)
    if saved and saved.done == saved.tiles:
        return saved

    tiles = find_tiles(slide, encoder.size, tiling, label)
    save_preview(tiles, preview)
    done, total = 0, np.zeros(1)
    if saved and saved.tiles == len(tiles):
        done, total = saved.done, np.array(saved.total)
        label += f", resumed after {done:,} tiles"

    due = time.monotonic() + _SAVE_SECONDS
    with closing(_embed(tiles, done, encoder)) as batches:
        for vector in kofn.track(
            itertools.chain.from_iterable(batches), f"{label}, tiles", len(tiles) - done
        ):
            if not np.isfinite(vector).all():
                raise SlideError("gets embeddings that are not finite. Try `precision` float32")
            done, total = done + 1, total + vector
            # Saved between batches, a resumed run forms the same ones, and the same sum to the last bit.
            if done == len(tiles) or (done % encoder.batch_size == 0 and time.monotonic() >= due):
                saved = TileSum(tiles=len(tiles), done=done, total=total.tolist())
                kofn.write_document(saved, record)
                due = time.monotonic() + _SAVE_SECONDS
    assert saved is not None
    return saved


def _embed(tiles: Tiles, start: int, encoder: "Encoder") -> Generator[np.ndarray]:
    """The embeddings from tile `start` on, batch by batch in order, with few batches under way at a time."""

    def embed_batch(first: int) -> np.ndarray:
        indices = range(first, min(first + encoder.batch_size, len(tiles)))
        return encoder(np.stack([np.asarray(tiles.read(index)) for index in indices]))

    threads = kofn.thread_count()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[np.ndarray]] = deque()
    try:
        for first in range(start, len(tiles), encoder.batch_size):
            pending.append(pool.submit(embed_batch, first))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (batch.result() for batch in pending)
    finally:
        pool.shutdown(cancel_futures=True)  # No thread may still read when the slide is closed.
