"""Refusing work that cannot fit in memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import InputError


def require_memory(size: int, purpose: str, advice: str) -> None:
    """Refuse if this process, with `size` more bytes, would pass 90% of any limit on its memory."""
    for limit, used, owner in _limits():
        if size + used > 0.9 * limit:
            raise InputError(
                f"{purpose} needs {(size + used) / 1e9:,.1f} GB of memory, and {owner} has "
                f"{limit / 1e9:,.1f} GB: {advice}"
            )


def _limits() -> Iterator[tuple[int, int, str]]:
    """Each limit, with what counts against it already."""
    used = psutil.Process().memory_info()
    yield psutil.virtual_memory().total, used.rss, "this machine"
    for limit in _group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")):
        yield limit, used.rss, "this container or job"
    # Where SLURM does not use control groups, it watches the job and ends it.
    cpus = int(os.environ.get("SLURM_CPUS_ON_NODE") or 1)
    for name, count in (("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", cpus)):
        if (megabytes := os.environ.get(name, "")).isdigit() and int(megabytes):
            yield int(megabytes) * count * 2**20, used.rss, "this SLURM job"
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            yield limit, used.vms, "this process (ulimit -v)"


def _group_limits(membership: Path, root: Path) -> Iterator[int]:
    """The memory limits of the process's control groups and of those above them, in version 1 or 2."""
    if not membership.exists():
        return
    for line in membership.read_text("utf-8", "surrogateescape").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        base, file = (root / "memory", "memory.limit_in_bytes") if controllers else (root, "memory.max")
        innermost = Path(group.lstrip("/"))
        for folder in (innermost, *innermost.parents):
            with suppress(OSError, ValueError):  # No such group here, or `max`.
                yield int((base / folder / file).read_text("utf-8"))
