"""Recomputing a little of an outside plugin's work, before the cache is trusted with the rest.

A cache key holds source code, settings and files, but a plugin may get its weights from anywhere. So each run
first gives it a few fixed clips, and a digest of its output joins the keys. `fit` is never rehearsed, since
it may be slow and may save its model. The folds of an outside plugin that learns are therefore not reused.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import cv2
import numpy as np

from .. import cache
from ..cache.files import changed_error, current_pins
from ..cache.reads import current_reads
from ..cache.runs import OTHERS, rehearse, with_output_digests
from ..cache.sources import authored_sources, is_outside, literals_of, outside_modules
from ..contracts.clip import Clip, originals, whole_of
from ..contracts.detector import shrunk
from ..contracts.embedding import EmbeddingMethod
from ..contracts.method import Method, overrides
from ..contracts.named_files import named_files
from ..contracts.quality import Quality
from ..contracts.registration import settings_of
from ..errors import InputError, described, unmasking_interrupts
from ..faces.finder import Finder
from ..faces.main_face import most_prominent
from ..faces.quality import measured_anew
from ..faces.survey import searched_anew
from ..media.footage import Footage
from ..media.kept_crops import cached
from ..parallel import using_cluster
from .calls import fresh_copy
from .preparing import Source
from .quality import FrameFacts

_CLIPS = 3
_FRAMES = (4, 32)
"""Of each clip. The second number is for a method that cannot work on so few."""
_FILE_NAME = re.compile(r".*\w\.[A-Za-z]\w{0,10}")
_NETWORK = EmbeddingMethod.frame_vectors.__qualname__

Digests = dict[str, str]


@dataclass
class Rehearsal:
    """What the rehearsal of a method showed."""

    covers_folds: bool = True
    """Whether a fold's cached scores can be shown to be fresh."""
    notes: list[str] = field(default_factory=list)
    is_unchanged: Callable[[], bool] | None = None
    """Repeats the rehearsal, if it covered all the method's work, and says whether the output is the same."""

    def closing_notes(self) -> list[str]:
        """Once the folds are done. The run stops here if a file that it rests on has changed."""
        pins = current_pins()
        assert pins is not None
        pins.check([*pins.watched, *(path for _, path in current_reads().files)])
        if (path := pins.named_and_changed) is None:
            return self.notes
        if self.is_unchanged is None:
            return [
                *self.notes,
                f"{path} changed during the run. vfbench assumed that a plugin writes this file, and went "
                "on.",
            ]
        if not self.is_unchanged():
            raise changed_error(path)
        return self.notes


@contextmanager
def rehearsing_finder(*sources: Source | None) -> Iterator[None]:
    """A context whose keys follow an outside detector, tracker and measure of quality, and their output."""
    pipelines = [source.faces for source in sources if source and source.faces.conditions()]
    plugins = _outside(pipelines[0].finder.detector, pipelines[0].finder.tracker) if pipelines else []
    digests: Digests = {}
    if plugins and cache.folder_in_use():
        faces = pipelines[0]
        found = map(faces.media, islice(faces.dataset.listed_samples(), _CLIPS))
        videos = [cache.memo(_first_pictures, media) for media in found if media is not None]
        digests = rehearse(lambda: [_faces_in(faces.finder, pictures) for pictures in videos])
        digests = {name: _made_of(plugins) + digest for name, digest in digests.items()}
    _count_earlier_reads(plugins)
    with with_output_digests(digests), ExitStack() as stack:
        if measured := next((source for source in sources if source and source.facts.quality), None):
            stack.enter_context(rehearsing_quality(measured.facts.quality, measured))
        yield


@contextmanager
def rehearsing_quality(quality: Quality | None, source: Source) -> Iterator[None]:
    """A context in which the keys of an outside measure's qualities follow what it makes of a few faces."""
    plugins, digests = _outside(quality), {}
    if quality and plugins and cache.folder_in_use():
        clips = list(map(cached, _first_clips(replace(source, facts=FrameFacts()), _FRAMES[0])))
        output = cache.digest(measured_anew(quality, (), clips))
        digests = {measured_anew.__qualname__: _made_of(plugins) + output}
    _count_earlier_reads(plugins)
    with with_output_digests(digests):
        yield


@contextmanager
def rehearsing_data(*sources: Source | None) -> Iterator[None]:
    """A context whose keys follow outside data sets and preprocessors, and the pixels that they give."""
    digests: Digests = {}
    outside = [source for source in sources if source and _outside(source.faces.dataset, source.preprocessor)]
    plugins = [plugin for source in outside for plugin in _outside(source.faces.dataset, source.preprocessor)]
    made_of = _made_of(plugins)
    if outside and cache.folder_in_use():
        pictured = [source for source in outside if source.crop.height]
        # Only an outside data set can change the footage in which faces were found.
        trusted = (
            [] if any(_outside(source.faces.dataset) for source in outside) else [searched_anew.__qualname__]
        )
        digests = rehearse(
            lambda: [next(c.frames()) for source in pictured for c in _first_clips(source, 1)], trusted
        )
        digests = {name: digest and made_of + digest for name, digest in digests.items()}
    _count_earlier_reads(plugins)
    with with_output_digests(digests):
        yield


@contextmanager
def rehearsing_method(method: Method[Any], source: Source) -> Iterator[Rehearsal]:
    """A context whose keys follow an outside method and aggregator, and what they make of a few clips."""
    aggregator = method.aggregator if isinstance(method, EmbeddingMethod) else None
    plugins = _outside(method, aggregator)
    if not plugins:
        yield Rehearsal()
        return
    # The method's own files are in its key. The aggregator's must not set the network's vectors apart.
    digests = {OTHERS: _made_of(_outside(aggregator))}
    trusted = [] if _outside(method) else [_NETWORK]
    rehearsal = Rehearsal(covers_folds=not method.learns)
    unfitted = (
        method.with_aggregator(None) if isinstance(method, EmbeddingMethod) and method.learns else method
    )
    has_named_files = any(map(named_files, plugins))
    if not unfitted.learns and (cache.folder_in_use() or has_named_files):
        try:
            with unmasking_interrupts():
                outputs = _rehearsed(unfitted, source, trusted)
        except Exception as error:  # If the method is at fault, the run itself will say so.
            rehearsal.covers_folds = False
            if cache.folder_in_use():
                cause = described(error)
                rehearsal.notes.append(
                    "No cached folds were reused. Before it reuses them, vfbench runs the method on a few "
                    f"clips to check that its output has not changed, and that failed ({cause})."
                )
        else:
            digests = outputs | {OTHERS: digests[OTHERS] + outputs[OTHERS]}
            if rehearsal.covers_folds:
                rehearsal.is_unchanged = lambda: _rehearsed(unfitted, source, trusted) == outputs
    if _outside(method):
        digests = {name: digest + _environment([method]) for name, digest in digests.items()}
    _count_earlier_reads(plugins, mentioned=rehearsal.covers_folds)
    with with_output_digests(digests, unrehearsed=not rehearsal.covers_folds):
        yield rehearsal


def _first_pictures(media: Footage | Clip) -> list[Any]:
    """As small JPEG files, which the cache keeps so that a warm run decodes no video."""
    frames = media.frames() if isinstance(media, Footage) else (each.picture for each in originals(media))
    small = (shrunk(frame, max(1, max(frame.shape) / 1280)) for frame in islice(frames, _FRAMES[0]))
    return [cv2.imencode(".jpg", picture)[1] for picture in small]


def _faces_in(finder: Finder, files: list[Any]) -> object:
    pictures: list[Any] = [cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files]
    found = finder.checked_detector.detect(pictures)
    return found, most_prominent(pictures, finder), finder.tracks(pictures)


def _outside(*plugins: object) -> list[object]:
    return [plugin for plugin in plugins if plugin is not None and is_outside(plugin.__class__.__module__)]


def _made_of(plugins: list[object]) -> str:
    """A digest of their source, their settings and the files that they name."""
    return _environment(plugins) + cache.digest(
        [
            (
                [(source.digest, source.doubt) for source in authored_sources(type(plugin)).values()],
                settings_of(plugin),
                list(named_files(plugin).values()),
            )
            for plugin in plugins
        ]
    )


def _environment(plugins: list[object]) -> str:
    """A digest of the environment variables that their source mentions."""
    names = {text for module in _modules_of(plugins) for text in literals_of(module)}
    return cache.digest(sorted((name, os.environ[name]) for name in names if name in os.environ))


def _count_earlier_reads(plugins: list[object], mentioned: bool = True) -> None:
    """With `mentioned`, also the files that their source names, from here or from its own folder."""
    reads, modules = current_reads(), _modules_of(plugins)
    reads.add_earlier(modules)
    if not (mentioned and cache.folder_in_use()):
        return
    for module in modules:
        names = filter(_FILE_NAME.fullmatch, literals_of(module))
        folders = os.getcwd(), os.path.dirname(getattr(sys.modules.get(module), "__file__", None) or ".")
        paths = (os.path.join(folder, os.path.expanduser(name)) for name in names for folder in folders)
        reads.add_mentioned(module, map(os.path.abspath, paths))


def _modules_of(plugins: list[object]) -> set[str]:
    return {name for plugin in plugins for name in outside_modules(type(plugin))}


def _rehearsed(method: Method[Any], source: Source, trusted: list[str]) -> Digests:
    """The clips are the same under every protocol and frame policy, so that those can share their work."""

    def on(frames: int) -> Digests:
        clips = list(map(cached, _first_clips(source, frames)))
        with using_cluster(None):
            return rehearse(partial(_outputs, method, clips), trusted)

    with suppress(Exception):
        return on(_FRAMES[0])
    return on(_FRAMES[1])


def _outputs(method: Method[Any], clips: list[Clip]) -> list[Any]:
    method = fresh_copy(method)
    templates = list(method.encode_many([*([clip] for clip in clips), clips[:2]]))
    scores = [method.score(templates, templates), method.score_pairs(templates, templates[::-1])]
    if overrides(method, "encode_frames"):
        frames = list(method.encode_frames(clips[0]).templates)
        scores.append(method.score(frames, frames))
    return [np.asarray(matrix, np.float64) for matrix in scores]


def _first_clips(source: Source, frames: int) -> list[Clip]:
    clips: list[Clip] = []
    trimmed = (sample for sample in source.faces.dataset.listed_samples() if sample.person)
    for sample in islice(trimmed, 20 * _CLIPS):
        with suppress(InputError):  # The run may not need this sample.
            if len(clips) < _CLIPS and (clip := source.clip(sample)) is not None:
                whole = whole_of(clip)
                clips.append(whole.select(range(min(frames, len(whole)))))
    return clips
