"""The interface of a reader of data files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from kofn.io.read.source import Source
    from kofn.io.table import Table


class Reader(ABC):
    """Turns one format into a `kofn.Table`. A plugin offers one through `register_readers`.

    A path goes to the first reader that recognises it, and plugins are asked before the core.

    Attributes:
        endings: The lower-case endings of its files, such as ".gct", without that of any compression.
        reads_one_sample: Whether a file is one sample. Several such files, or a folder of them, then make
            one table, in which a sample whose id is empty is named after its file.
        unlisted: The value of a feature that only some of those files list. With None, all must list the
            same. With a value, files of several samples make one table too, as plates do.

    Example:
        >>> "gct" in kofn.available("reader")
        True
    """

    name: ClassVar[str]
    endings: ClassVar[tuple[str, ...]] = ()
    reads_one_sample: ClassVar[bool] = False
    unlisted: ClassVar[float | None] = None

    def recognises(self, source: "Source") -> bool:
        """Whether this file or folder is in the format. By default, its ending decides."""
        return source.ending in self.endings

    def evidence(self, source: "Source") -> str:
        """Why `recognises` said yes, for `kofn inspect`."""
        if source.ending in self.endings:
            return f"its name ends in {source.ending}"
        return "by the files in it" if source.is_folder else "by its first lines"

    @abstractmethod
    def read(self, source: "Source") -> "Table | Mapping[str, Table]":
        """Return the table, or {name: table} for a folder that holds several, or raise `InputError`."""
