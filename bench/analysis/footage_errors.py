"""The errors of a run on uncut footage at any threshold, and its videos with the names drawn in."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import cast

from ..errors import InputError, suggest
from ..metrics import alarm_wording as words
from ..metrics.alarms import FootageScores, alarms_of
from ..plots.footage_pages import FootagePages, footage_pages
from ..plots.footage_pictures import Pictures
from ..progress import progress
from ..result_files.footage_files import save_errors
from ..result_files.records import write_text, writing
from .saved import Finished


def chosen_threshold(run: Finished, threshold: float | None, rate: float | None) -> tuple[float, str]:
    """With what it gives, in words. By default it is the run's own."""
    alarms = alarms_of(run.result.scores[0])
    if rate is None:
        if threshold is None:
            return alarms.threshold, words.at_operating_point(alarms)
        return threshold, words.at_threshold(alarms, threshold)
    option = f"--false-alarms-per-hour {rate:g}"
    if not alarms.is_annotated:
        raise InputError(
            f"{option}: the run has no annotations, so no alarm is known to be false. Give --threshold"
        )
    if (found := alarms.threshold_at(rate)) is None:
        raise InputError(
            f"{option}: measuring that rate needs {words.length(1 / rate)} of footage, and the run has "
            f"{words.length(alarms.hours)}"
        )
    return found, words.at_rate(alarms, rate)


def write_pages(
    run: Finished, threshold: float, meaning: str, notes: Sequence[str], pictures: Pictures | None, top: int
) -> FootagePages:
    pages = footage_pages(run.result, threshold, meaning, pictures, top, notes)
    save_errors(cast(FootageScores, run.result.scores[0]), threshold, run.folder)
    for name, text in pages.files.items():
        write_text(run.folder / name, text)
    return pages


def chosen_videos(run: Finished, wanted: Sequence[str]) -> list[str]:
    """An empty name stands for all."""
    paths = list(alarms_of(run.result.scores[0]).watched.recordings)
    for name in wanted:
        if name and name not in paths:
            raise InputError(f"--video {name}: the run has no video with this path. {suggest(name, paths)}")
    return [path for path in paths if path in wanted or "" in wanted]


def write_videos(run: Finished, paths: Sequence[str], threshold: float, pictures: Pictures) -> Iterator[Path]:
    from ..plots.drawn_video import write_video  # slow to import

    alarms = alarms_of(run.result.scores[0])
    numbers = {path: number for number, path in enumerate(alarms.watched.recordings, 1)}
    for path in paths:
        stem = re.sub(r"[^\w-]", "_", PureWindowsPath(path).stem)[:50]
        target = run.folder / "faces" / "videos" / f"{numbers[path]:0{len(str(len(numbers)))}}-{stem}.mp4"
        positions = range(len(alarms.watched.recordings[path].times) - 1)
        frames = zip(progress(positions, f"drawing {stem}"), pictures.frames(path, positions), strict=True)
        with writing(target) as draft:
            write_video(draft, (frame for _, frame in frames), alarms, path, threshold)
        yield target
