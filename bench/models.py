"""Model files: from the user's folder or, failing that, from the Hugging Face hub."""

import functools
import hashlib
import os
import re
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import quote, unquote

from .cache.files import file_digest
from .errors import InputError, Unavailable

_one_at_a_time = threading.Lock()
# As the hub's file system spells it: a slash in a revision is %2F, except in the hub's own refs.
_ADDRESS = re.compile(r"hf:/+([\w.-]+/[\w.-]+)(?:@(refs/pr/\d+|refs/convert/[\w.-]+|[^/]+))?/(.+)")


@dataclass(frozen=True)
class ModelFile:
    repository: str
    name: str
    sha256: str | None = None
    """With none, a large file is checked against the hash that the hub states."""
    licence: str | None = None
    revision: str | None = None
    """A branch, a tag or a commit. With none, it is the main branch."""

    def path(self) -> Path:
        """Where the file is. It is downloaded if need be, and its hash is checked."""
        with _one_at_a_time:
            path, expected = _fetched(self, models_folder())
            digest = file_digest(path, watch=True)
            if expected and (found := _sha256(path, digest)) != expected:
                raise InputError(
                    f"{path}: it is damaged, or another file: its SHA-256 is {found}, not {expected}. "
                    f"Delete it, and get it again from https://huggingface.co/{self.repository}"
                )
        return path


def model_path(text: str | Path) -> Path:
    """The file that a user names: a path, a name in the models folder, or `hf://owner/repository/file`."""
    if model := _on_hub(text):
        return model.path()
    path, folder = Path(text).expanduser(), models_folder()
    for candidate in (path, *([folder / path] if folder else [])):
        if candidate.is_file():
            return candidate.absolute()
    raise InputError(f"{path}: there is no such file{f', here or in {folder}' if folder else ''}")


def path_beside(text: str | Path, name: str) -> Path:
    """A file that belongs to the model which a user names, by its path from that model's folder."""
    path, model = model_path(text), _on_hub(text)
    if model and path != _in_folder(model, models_folder()):
        # From the model's own commit, since its branch may have moved on.
        commit = path.parents[len(PurePosixPath(model.name).parts) - 1].name
        return replace(model, name=str(PurePosixPath(model.name).parent / name), revision=commit).path()
    if not (beside := path.parent / name).is_file():
        raise InputError(f"{beside}: there is no such file, and {path.name} keeps weights in it")
    return beside


def models_folder() -> Path | None:
    if folder := os.environ.get("VFBENCH_MODELS"):
        return Path(folder).expanduser().absolute()
    data = os.environ.get("VFBENCH_DATA")
    return Path(data).expanduser().absolute() / "models" if data else None


def _on_hub(text: str | Path) -> ModelFile | None:
    if not str(text).startswith("hf:"):
        return None
    parts = _ADDRESS.fullmatch(str(text).replace("\\", "/"))
    if (
        not parts
        or PureWindowsPath(parts[3]).anchor
        or ".." in unquote(parts[0]).replace("@", "/").split("/")
    ):
        raise InputError(f"{text}: write hf://owner/repository/file, or hf://owner/repository@revision/file")
    return ModelFile(parts[1], str(PurePosixPath(parts[3])), revision=parts[2] and unquote(parts[2]))


def _place(model: ModelFile) -> str:
    """Its path within the models folder."""
    # Only a hash can tell that a file of so common a name as `model.onnx` is the one meant.
    if model.sha256:
        return Path(model.name).name
    revision = f"@{quote(model.revision, safe='')}" if model.revision else ""
    return f"{model.repository}{revision}/{model.name}"


def _in_folder(model: ModelFile, folder: Path | None) -> Path | None:
    return folder / _place(model) if folder and (folder / _place(model)).is_file() else None


@functools.cache
def _fetched(model: ModelFile, folder: Path | None) -> tuple[Path, str | None]:
    """The file, and the SHA-256 that it should have."""
    path, expected = _in_folder(model, folder), model.sha256
    if path is None:
        path = _from_hub(model, folder)
        expected = expected or _stated_hash(path)
    return path, expected


@functools.cache
def _sha256(path: Path, digest: str) -> str:
    """`digest` is the file's quick one, so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stated_hash(cached: Path) -> str | None:
    """The cache links a large file to its SHA-256. That may link on to a Xet hash, which looks alike."""
    name = cached.readlink().name if cached.is_symlink() else ""
    return name if re.fullmatch("[0-9a-f]{64}", name) else None


def _from_hub(model: ModelFile, folder: Path | None) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

    page = f"https://huggingface.co/{model.repository}"
    if model.revision:
        page += f"/tree/{quote(model.revision, safe='')}"
    terms = f"licence: {model.licence}" if model.licence else "its licence is on that page"
    try:
        cached = try_to_load_from_cache(model.repository, model.name, revision=model.revision)
        if isinstance(cached, str):
            return Path(cached)
        print(f"vfbench: downloading {model.name} from {page} ({terms})", file=sys.stderr, flush=True)
        return Path(hf_hub_download(model.repository, model.name, revision=model.revision))
    except Exception as error:  # The errors are those of whichever HTTP library this version uses.
        target = folder / _place(model) if folder else f"DIR/{_place(model)}, and set VFBENCH_MODELS=DIR"
        raise Unavailable(
            f"{model.name} could not be downloaded ({type(error).__name__}). Get it from {page}, and save it "
            f"as {target}"
        ) from None
