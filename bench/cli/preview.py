"""`vfbench preview`: a sheet of crops as the method will get them."""

from collections.abc import Sequence

from ..analysis.run_data import source_of
from ..cache import using_cache
from ..errors import InputError
from ..parallel import map_threads, using_threads
from ..plots.faces import preview_sheet, spread
from ..plots.painting import png
from ..result_files.records import writing
from ..runner.degrading import degraded
from .arguments import Parser, real_path
from .run import typed_cell
from .tables import near

_CLIPS = 32


def main(arguments: Sequence[str]) -> int:
    parser = Parser("preview")
    parser.add_argument(
        "keys", nargs="*", metavar="KEY=VALUE", help="the data set, method and other settings, as in a run"
    )
    parser.add_argument(
        "--out", type=real_path, help="the picture file to write (default: RESULTS_DIR/faces/preview.png)"
    )
    options = parser.parse_intermixed_args(arguments)
    cell, plugins = typed_cell(options.keys)
    with using_threads(cell.keys["n_jobs"]), using_cache(*cell.cache):
        source = degraded(source_of(plugins), cell.probe, cell.keys["seed"])
        if not source.crop.height:
            raise InputError(f"method={cell.names[0]} does not use pictures, so there is nothing to show")
        samples = spread(source.faces.dataset.listed_samples(), _CLIPS)
        clips = dict(zip((sample.id for sample in samples), map_threads(source.clip, samples), strict=True))
        picture = png(preview_sheet(cell.label, clips))
    with writing(out := options.out or cell.results_dir / "faces" / "preview.png") as draft:
        draft.write_bytes(picture)
    print(f"{near(out)}: {len(clips)} clips, with no face in {list(clips.values()).count(None)}")
    return 0
