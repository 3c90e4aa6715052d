"""A network on its device, turning batches of tiles into vectors."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch

import kofn
from kofn_slides.networks import load_network
from kofn_slides.sources import Source

# A small batch stays in a core's cache, which is far faster there than a large one.
_CPU_BATCH, _ACCELERATOR_BATCH = 4, 64


class Encoder:
    """Embeds tiles, from any number of threads.

    Attributes:
        size: The side of a tile in pixels.
        batch_size: The tiles to give in one call.
        identity: What changes when the vectors would: the weights themselves, not the name that led to them.
    """

    def __init__(
        self,
        source: Source,
        arguments: Mapping[str, Any],
        precision: str,
        device: str | None,
        batch_size: int | None,
    ) -> None:
        self.device = _device(device)
        is_cpu = self.device.type == "cpu"
        self.batch_size = batch_size or (_CPU_BATCH if is_cpu else _ACCELERATOR_BATCH)
        self._turn = nullcontext() if is_cpu else threading.Lock()
        self._dtype = getattr(torch, precision)
        try:
            network = load_network(source, arguments)
            self.size = network.size
            settings = (network.size, network.settings, sorted(arguments.items()), precision)
            self.identity = (_digest(network.module), repr(settings))
            self._prepare = network.prepare
            self._module = network.module.eval().to(self.device)
            self._module.to(memory_format=torch.channels_last)
            self(np.zeros((1, self.size, self.size, 3), np.uint8))
        except Exception as error:  # The libraries raise every kind for a wrong name, file or argument.
            reason = " ".join(str(error).split())[:400].rstrip(".")
            raise kofn.InputError(f"Cannot embed images with the model {source.name}: {reason}.") from error

    def __call__(self, tiles: np.ndarray) -> np.ndarray:
        """One vector for each tile of a (tiles, height, width, RGB) array of bytes."""
        rounding = torch.autocast(self.device.type, self._dtype, enabled=self._dtype != torch.float32)
        with self._turn, torch.inference_mode():
            images = self._prepare(torch.from_numpy(tiles).to(self.device).permute(0, 3, 1, 2))
            with rounding:
                vectors = self._module(images.contiguous(memory_format=torch.channels_last))
            if vectors.ndim == 3:  # A vision transformer without pooling gives every token, its class first.
                vectors = vectors[:, 0]
            if vectors.ndim != 2:
                raise ValueError("it gives a map for each image, not a vector")
            return vectors.float().cpu().numpy()


@contextmanager
def one_core_a_batch() -> Iterator[None]:
    """Batches side by side use the cores better than one batch that is split among them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise kofn.InputError(f"Cannot use `device` {name!r}: {str(error).splitlines()[0]}") from error


def _digest(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weights in module.state_dict().values():
        digest.update(weights.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
