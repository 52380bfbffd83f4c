"""`vfbench cache`."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..cache.store import Store
from ..errors import InputError, counted
from ..result_files.finding import ListedRun, list_runs
from .arguments import Parser, real_path
from .tables import near


def main(arguments: Sequence[str]) -> int:
    parser = Parser("cache")
    parser.add_results_dir()
    parser.add_argument("--clear", action="store_true", help="remove every entry; runs and reports stay")
    parser.epilog = "For a shared cache, give cache_dir=PATH in place of the results folder."
    shared = [word.removeprefix("cache_dir=") for word in arguments if word.startswith("cache_dir=")]
    options = parser.parse_args([word for word in arguments if not word.startswith("cache_dir=")])
    if shared:
        folder, others = real_path(shared[-1]), []
        if not (shared[-1] and folder.is_dir()):
            raise InputError(f"cache_dir={shared[-1]}: there is no such folder")
    elif options.results_dir.is_dir():
        folder, *others = caches_of(options.results_dir, list_runs(options.results_dir))
    else:
        raise InputError(f"{options.results_dir}: there is no such results folder")
    print(f"{folder}: {contents_of(folder) or '0.0 MB in 0 entries'}")
    if options.clear:
        Store(folder, max_bytes=0).trim()
        if left := contents_of(folder):
            raise InputError(f"{folder}: {left} are left. Is it read-only, or is a run going on?")
        print("Cleared.")
    for other in others:
        print(f"Runs here also used the shared cache {other}, which holds {contents_of(other) or 'nothing'}.")
        if options.clear:
            command = clearing_command(options.results_dir, other)
            print(f"Other results folders may need it. To empty it: {command}")
    return 0


def caches_of(results_dir: Path, runs: Iterable[ListedRun]) -> list[Path]:
    """The results folder's own cache, and then each shared one that these runs used and that still exists."""
    own = results_dir / "cache"
    shared = {Path(run.cache_dir) for run in runs if run.cache_dir} - {own.resolve()}
    return [own, *sorted(filter(Path.is_dir, shared))]


def contents_of(cache: Path) -> str:
    """Such as `1.5 MB in 20 entries`, or no text if it is empty."""
    sizes = [size for _, size, _ in Store(cache, max_bytes=0).entries()]
    return f"{sum(sizes) / 1e6:,.1f} MB in {counted(len(sizes), 'entry', 'entries')}" if sizes else ""


def clearing_command(results_dir: Path, cache: Path) -> str:
    key = f"results_dir={near(results_dir)}" if cache == results_dir / "cache" else f"cache_dir={near(cache)}"
    return shlex.join(["vfbench", "cache", key, "--clear"])
