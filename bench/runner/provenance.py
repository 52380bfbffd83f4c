"""What a reader needs in order to repeat a run."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
import xxhash

from ..cache.reads import current_reads
from ..cache.sources import authored_sources, library_versions, outside_modules
from ..contracts.named_files import named_files
from ..contracts.registration import name_of, settings_of
from ..contracts.result import Conditions, PluginVersion, Provenance, Result
from ..errors import Skip
from ..registry.axes import AXES, NAMED
from .preparing import declared_preprocessor

_PACKAGES = ("vfbench", "numpy", "scipy", "scikit-learn", "numba", "opencv-contrib-python-headless")
_MOST_FILES = 100


def blank_result(
    plugins: Mapping[str, Any], config: Mapping[str, Any], seed: int, n_jobs: int, command: str = ""
) -> Result:
    """The result of a run that starts now, as far as it is known before any data are read."""
    recorded: dict[str, Any] = {
        key: None if plugin is None else {"name": name_of(plugin), **settings_of(plugin)}
        for key, plugin in plugins.items()
    }
    recorded |= {
        key: {"name": axis.default} for key, axis in AXES.items() if axis.default and not recorded[key]
    }
    recorded |= {"seed": seed, "experiment": None, **config}
    versions = {
        key: version_of(plugin)
        for key, plugin in plugins.items()
        if plugin is not None and name_of(plugin) != AXES[key].default
    }
    provenance = provenance_now(recorded, seed, command, n_jobs)
    libraries = dict(provenance.versions)
    for plugin in plugins.values():
        if plugin is not None:
            libraries |= library_versions(type(plugin))
    provenance = replace(provenance, plugins=versions, versions=libraries)
    method, dataset, protocol, train = (plugins[key] for key in (*NAMED, "train"))
    conditions = Conditions(
        protocol.task,
        outside_data=method.outside_data or train is not None,
        trained_on=None if train is None else name_of(train),
        preprocess=name_of(plugins["preprocess"] or declared_preprocessor(method)),
        declared_preprocess=name_of(declared_preprocessor(method)),
        synthetic=dataset.synthetic,
    )
    names = name_of(method), name_of(dataset), name_of(protocol)
    return Result("skipped", *names, conditions=conditions, provenance=provenance)


def provenance_now(config: dict[str, Any], seed: int, command: str, n_jobs: int = -1) -> Provenance:
    hardware = {
        "processor": _processor(),
        "cores": psutil.cpu_count(),
        "n_jobs": n_jobs,
        "memory_bytes": psutil.virtual_memory().total,
        "system": platform.platform(),
    }
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Provenance(
        config, seed, dict(_versions()), _commit(), "", hardware, started, {}, command, os.getcwd()
    )


def with_choices(
    blank: Result,
    probe: Mapping[str, Any],
    exclude: Path | str | None,
    train: Mapping[str, Any] | None = None,
) -> Result:
    """With what the runner itself does to the data."""
    config = blank.provenance.config | ({"probe": dict(probe)} if probe else {})
    config["dataset"] = config["dataset"] | ({"exclude": str(exclude)} if exclude else {})
    if train:
        config["train"] = {**(config["train"] or {}), **train}
    conditions = replace(blank.conditions, degraded=bool(probe), degraded_training="degrade" in (train or ()))
    return replace(blank, conditions=conditions, provenance=replace(blank.provenance, config=config))


def with_runtimes(result: Result, runtimes: Mapping[str, str]) -> Result:
    """With what ran the network of each plugin that has one, by the plugin's key."""
    versions = result.provenance.versions | {f"{key}_runtime": text for key, text in runtimes.items() if text}
    return replace(result, provenance=replace(result.provenance, versions=versions))


def with_files_read(result: Result, plugins: Mapping[str, Any]) -> Result:
    """With the files that outside plugins were seen to read, beside those that they name."""
    versions = dict(result.provenance.plugins)
    for key, version in versions.items():
        modules = outside_modules(type(plugins[key]))
        named = {os.path.abspath(os.path.expanduser(path)) for path in version.files}
        files = {
            path: digest
            for (module, path), digest in sorted(current_reads().files.items())
            if digest and module in modules and path not in named
        }
        if len(files) > _MOST_FILES:
            files = {"the files that it read": xxhash.xxh3_128_hexdigest("".join(files.values()).encode())}
        versions[key] = replace(version, files=version.files | files)
    return replace(result, provenance=replace(result.provenance, plugins=versions))


def version_of(plugin: object) -> PluginVersion:
    sources = "".join(source.digest for source in authored_sources(type(plugin)).values())
    files: dict[str, str] = {}
    with suppress(Skip):  # The run will meet it again, and record it.
        files = named_files(plugin)
    return PluginVersion(xxhash.xxh3_64_hexdigest(sources.encode()) if sources else "", files)


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


@cache
def _commit() -> str | None:
    """vfbench's own commit, never that of a repository which merely holds the user's work or environment."""
    root = Path(__file__).resolve().parents[2]
    if (root / ".git").exists() and shutil.which("git"):
        head = _git(root, "rev-parse", "HEAD")
        folders = {axis.package.removeprefix("bench.") for axis in AXES.values()}
        changed = _git(root, "status", "--porcelain", "--", "bench", "conf", *folders)
        if not head:
            return None
        return f"{head}-dirty" if changed else head
    with suppress(metadata.PackageNotFoundError):
        origin = metadata.distribution("vfbench").read_text("direct_url.json")
        return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return None


def _git(root: Path, *arguments: str) -> str:
    done = subprocess.run(
        ["git", "--no-optional-locks", "-C", root, *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return done.stdout.strip() if done.returncode == 0 else ""


@cache
def _processor() -> str:
    # On Linux, `platform.processor()` gives the architecture at best.
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text("utf-8", "replace").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
