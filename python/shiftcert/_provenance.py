"""What a stored certificate is about."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from shiftcert import _native

AnyPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = AnyPath | Iterable[AnyPath]


def _hash(path: Path) -> tuple[str, str]:
    # Hashing a pipe would use up the bytes that the certificate is meant to be about.
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot hash {path}: it is not a regular file")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return os.fsencode(path.name).decode(errors="replace"), digest


def hashes(paths: Paths) -> list[tuple[str, str]]:
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [_hash(Path(path)) for path in several]


def provenance(data: Paths, model: Paths, step: int | None = None) -> _native.Provenance:
    return _native.provenance(hashes(data), hashes(model), step)
