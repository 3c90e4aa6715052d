"""Reads a MedMNIST file or a folder of images."""

import math
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from kofn.errors import InputError, KofnError, LimitError
from kofn.images.folders import MAX_BYTES, read_folder
from kofn.images.image_set import Images, ImageSet, check_image_size

_SPLITS = ("train", "test")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, tokenize.TokenError)


def load_images(path: str | os.PathLike[str]) -> ImageSet:
    """Read a MedMNIST .npz file, or a folder with a subfolder for each class. `val` is never read.

    Args:
        path: The file or folder.

    Returns:
        The training and the test images.

    Raises:
        InputError: The images cannot be read, or differ in size.
        LimitError: They are too large once unpacked.

    Example:
        >>> values = np.random.default_rng(0).integers(0, 256, (40, 4, 4), np.uint8)
        >>> np.savez("set.npz", train_images=values[:30], test_images=values[30:])
        >>> len(kofn.images.load_images("set.npz").train)
        30
    """
    source = Path(path)
    try:
        parts = read_folder(source) if source.is_dir() else _read_medmnist(source)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error
    try:
        return ImageSet(*parts)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _read_medmnist(path: Path) -> tuple[Images, Images, tuple[str, ...]]:
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a MedMNIST .npz file, or it is damaged or cut short. Give such a file, or a "
            "folder of images."
        ) from error
    with archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        wanted = [f"{split}_images.npy" for split in _SPLITS]
        if any(f"{split}_labels.npy" in sizes for split in _SPLITS):
            wanted += [f"{split}_labels.npy" for split in _SPLITS]
        if missing := [name.removesuffix(".npy") for name in wanted if name not in sizes]:
            held = ", ".join(name.removesuffix(".npy") for name in list(sizes)[:8]) or "nothing"
            raise InputError(f"{path} has no {' and no '.join(missing)}. It holds: {held}.")
        if (size := sum(sizes[name] for name in wanted)) > MAX_BYTES:
            raise LimitError(
                f"{path} unpacks to {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:.0f} GB. "
                "Use fewer or smaller images."
            )
        arrays = {name: _read_array(archive, name, path) for name in wanted}
    train, test = (
        Images(arrays[f"{split}_images.npy"], arrays.get(f"{split}_labels.npy"), f"{split}_images of {path}")
        for split in _SPLITS
    )
    return train, test, ()


def _read_array(archive: zipfile.ZipFile, name: str, path: Path) -> np.ndarray:
    title = f"{name.removesuffix('.npy')} of {path}"
    try:
        with archive.open(name) as member:
            _check_header(member, archive.getinfo(name).file_size, title)
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False)
    except KofnError:
        raise
    except MemoryError as error:
        raise LimitError(f"Cannot read {title}: it does not fit in this machine's memory.") from error
    except _DAMAGE as error:
        raise InputError(f"Cannot read {title}: the file is damaged ({error}).") from error


def _check_header(member: IO[bytes], size: int, title: str) -> None:
    """NumPy allocates what the header claims, whatever follows it."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(member)
    if dtype.hasobject:
        raise InputError(
            f"Cannot read {title}: it holds Python objects, as images of unequal size do, and kofn reads "
            "only plain arrays."
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise InputError(f"Cannot read {title}: the file is damaged (too short for the shape {shape}).")
    if len(shape) > 2:
        check_image_size(shape[1], shape[2], title)
