"""What a whole command costs, with today's code or an earlier commit's."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

VFBENCH = "-m", "bench.cli"

# Linux starts a process's peak memory at its parent's, so a small process stands between us and the command.
# It also adopts the workers that outlive the command (36 is PR_SET_CHILD_SUBREAPER), so that they count.
_PARENT = """
import contextlib, ctypes, os, resource, subprocess, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""
# An editable install's finder would supply today's module wherever the earlier code has none of that name.
_SITECUSTOMIZE = """
import sys
sys.meta_path[:] = [f for f in sys.meta_path if not f.__module__.startswith("__editable___vfbench")]
"""


@dataclass(frozen=True)
class Cost:
    processor: float
    """User and system seconds, with those of all the processes that it started."""
    wall: float
    gigabytes: float
    """The peak memory of its largest process."""

    def __str__(self) -> str:
        return f"{self.processor:.1f} s of processor time, {self.wall:.1f} s in all, {self.gigabytes:.2f} GB"


def cost_of(folder: Path, *arguments: str, environment: Mapping[str, str] | None = None) -> Cost:
    """Run Python in `folder`, with more variables in its environment. Nothing is shown unless it fails."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _PARENT, sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(environment or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stderr}python {' '.join(arguments)} failed")
    seconds, kibibytes = map(float, done.stdout.split())
    return Cost(seconds, time.perf_counter() - start, kibibytes * 1024 / 1e9)


def measured(name: str, folder: Path, *arguments: str, environment: Mapping[str, str] | None = None) -> Cost:
    """The same, printed."""
    cost = cost_of(folder, *arguments, environment=environment)
    print(f"  {name}: {cost}", flush=True)
    return cost


def warm_up(*arguments: str, environment: Mapping[str, str] | None = None) -> None:
    """Run a command in a folder that is thrown away, so that bytecode and Numba's kernels are on disk, and
    no result is. Do so for both sides of a race, with a short command that uses the same kernels."""
    with tempfile.TemporaryDirectory() as scratch:
        cost_of(Path(scratch), *arguments, environment=environment)


@contextmanager
def earlier_code(commit: str) -> Iterator[dict[str, str]]:
    """The `environment` in which `bench` is that commit's, laid out and compiled as its wheel would be."""
    checkout = Path(__file__).parents[1]
    archive = subprocess.run(["git", "archive", commit], cwd=checkout, stdout=subprocess.PIPE, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        source, installed = Path(scratch, "source"), Path(scratch, "installed")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(source, filter="data")
        project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))
        installed.mkdir()
        for package, folder in sorted(project["tool"]["setuptools"]["package-dir"].items()):
            (source / folder).rename(installed.joinpath(*package.split(".")))
        (installed / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
        compileall.compile_dir(installed, quiet=2)
        yield {"PYTHONPATH": str(installed), "PYTHONSAFEPATH": "1"}
