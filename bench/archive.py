"""The file format of saved models and galleries: a NumPy `.npz` archive with a JSON header, and no pickle."""

import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .memory import require_memory

FORMAT = 1


def write_archive(path: str | Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    path = Path(path).expanduser()
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            np.savez(file, header=json.dumps({"format": FORMAT, "kind": kind, **header}), **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot save the {kind}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def reading(path: str | Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """Yield the header and arrays. A missing key or wrong value in the block counts as a damaged file."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip
            size = sum(member.file_size for member in archive.zip.infolist())
            require_memory(size, f"{path}: the {kind}", "open it on a larger machine")
            header = json.loads(str(archive["header"]))
            if header["format"] > FORMAT:
                raise InputError(
                    f"{path}: format {header['format']} is from a newer vfbench: upgrade to open it"
                )
            if header["kind"] != kind:
                raise InputError(f"{path}: this is a saved {header['kind']}, not a {kind}")
            arrays = {name: archive[name] for name in archive.files}
        yield header, arrays
    except OSError as error:
        raise InputError(f"{path}: cannot read the {kind}: {error.strerror or error}") from error
    except (LookupError, TypeError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a saved {kind}, or a damaged one ({error})") from error
