"""Versioned JSON files: the envelope that every stored format shares."""

import json
import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from kofn.errors import InputError
from kofn.runtime.files import replacing


class Document(BaseModel, strict=True, allow_inf_nan=False):
    """A stored format. A subclass gives `format` and `version` their defaults and adds its fields.

    Example:
        >>> class Note(kofn.Document):
        ...     format: str = "my-note"
        ...     version: int = 1
        ...     text: str
        >>> Note(text="a").version
        1
    """

    format: str
    version: int

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The JSON of an older version, as the newest version has it."""
        return fields


Stored = TypeVar("Stored", bound=Document)


def write_document(document: Document, path: str | os.PathLike[str]) -> None:
    """Write a document as UTF-8 JSON, whole or not at all.

    Args:
        document: What to store.
        path: The file to write.

    Raises:
        InputError: `path` cannot be written.

    Example:
        >>> class Note(kofn.Document):
        ...     format: str = "my-note"
        ...     version: int = 1
        ...     text: str
        >>> kofn.write_document(Note(text="a"), "note.json")
    """
    with replacing(path) as scratch:
        scratch.write_text(document.model_dump_json() + "\n", encoding="utf-8")


def read_document(kind: type[Stored], path: str | os.PathLike[str]) -> Stored:
    """Read a file of the format `kind`, or name the file and what is wrong with it.

    Args:
        kind: A subclass of `Document`.
        path: The file to read.

    Returns:
        The document, upgraded if its version is an older one.

    Raises:
        InputError: The file is absent, damaged, of another format or of a newer version.

    Example:
        >>> class Note(kofn.Document):
        ...     format: str = "my-note"
        ...     version: int = 1
        ...     text: str
        >>> kofn.write_document(Note(text="a"), "note.json")
        >>> kofn.read_document(Note, "note.json").text
        'a'
    """
    expected, newest = (kind.model_fields[name].default for name in ("format", "version"))
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        envelope = Document.model_validate_json(text)
        if envelope.format != expected:
            raise InputError(f"{path} is a {envelope.format!r} file, not a {expected!r} file.")
        if not 1 <= envelope.version <= newest:
            raise InputError(
                f"{path} has format version {envelope.version}, and this kofn reads up to version "
                f"{newest}. Upgrade kofn."
            )
        if envelope.version < newest:
            text = json.dumps(kind.upgraded(json.loads(text)))
        return kind.model_validate_json(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a {expected} file: it is not UTF-8 text.") from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise InputError(f"{path} is not a valid {expected} file ({cause}).") from error
