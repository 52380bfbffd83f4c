"""Time each kernel beside its peer, on one core and on real frames, and print the ratios."""

import argparse
import os
import platform
from pathlib import Path

from threadpoolctl import threadpool_info

from bench import InputError
from bench.parallel import using_threads

from . import fisher, pep, vdp, video

RACES = {
    race.__name__: race
    for race in (
        pep.sift,
        pep.frame,
        video.video,
        pep.mixture,
        fisher.encoding,
        vdp.chi_square,
        vdp.coding,
        pep.search,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m perf", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("VFBENCH_DATA"), help="holds lfw/ and ytf/"
    )
    parser.add_argument("--only", nargs="+", choices=RACES, default=RACES)
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set VFBENCH_DATA")
    kernels = sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    print(f"{platform.machine()}, {os.cpu_count()} cores, BLAS kernel {', '.join(kernels)}\n")
    print("| work | vfbench | peer | its time | peer ÷ vfbench | |\n|---|---|---|---|---|---|")
    with using_threads(1):
        for name in options.only:
            try:
                for race in RACES[name](options.data):
                    print(race.row(), flush=True)
            except InputError as error:
                parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
