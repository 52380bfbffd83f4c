"""Replace a report's files in a folder, and touch nothing else there."""

from collections.abc import Iterable, Mapping
from os.path import lexists
from pathlib import Path

from filelock import FileLock

from ..errors import InputError
from .records import write_text

MANIFEST = ".report-files"
OPTIONS = ".report-options.json"


def report_lock(results_dir: Path) -> FileLock:
    return FileLock(results_dir / ".report.lock")


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write `files`, by relative path, and remove those of the previous report that they do not replace.

    A table for a paper stays until another takes its name, since the user chose its rows and columns.
    """
    manifest = folder / MANIFEST
    try:
        # Before the manifest is read, since a report in another process lists a file and then writes it.
        present = {name for name in files if lexists(folder / name)}
        previous = set(manifest.read_text("utf-8").splitlines()) if manifest.exists() else set()
        if foreign := sorted(present - previous):
            raise InputError(
                f"{folder / foreign[0]}: the report would overwrite this file, which it did not write. "
                "Move it, or choose another folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        # First, so that a report that is interrupted can be written again.
        _list(manifest, previous | set(files))
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            data = content.encode(errors="replace") if isinstance(content, str) else content
            (folder / name).write_bytes(data)
        kept = {name for name in previous if _is_for_a_paper(name) and lexists(folder / name)}
        for name in previous - set(files) - kept:
            stale = (folder / name).resolve()
            if stale.is_relative_to(folder.resolve()) and stale.is_file():
                stale.unlink(missing_ok=True)
        _list(manifest, kept | set(files))
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot write the report: {error.strerror}") from error


def files_of_report(folder: Path) -> list[Path]:
    manifest = folder / MANIFEST
    names = manifest.read_text("utf-8", errors="replace").splitlines() if manifest.is_file() else []
    return [folder / name for name in names if (folder / name).is_file()]


def tables_for_a_paper(folder: Path) -> list[Path]:
    return [file for file in files_of_report(folder) if _is_for_a_paper(file.name)]


def _is_for_a_paper(name: str) -> bool:
    return Path(name).stem.rpartition("-")[2] == "paper"


def _list(manifest: Path, names: Iterable[str]) -> None:
    write_text(manifest, "".join(f"{name}\n" for name in sorted(names)))
