"""The rules of the method contract. Each returns what is wrong and how to fix it, or `None`."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from ..archive import reading, write_archive
from ..contracts.clip import MemorySource
from ..contracts.method import NO_GROUP
from ..metrics import auc
from ..parallel import using_threads
from ..registry import plugin_folder
from ..runner.calls import Calls, fresh_copy
from ..runner.meter import Meter
from ..runner.state import restored, state_of
from .fixture import PROBES, REFERENCES, Fixture, Scores, scores_of

_SEED_IT = "Draw all randomness from `np.random.default_rng(train.seed)` in `fit`, or from a fixed seed."


def gives_finite_scores(fixture: Fixture) -> str | None:
    if not np.ptp(fixture.scores):
        return "Every score is the same. Make `encode` depend on the frames, and `score` on both templates."
    if (scores := fixture.model.method.validation_scores()) is not None:
        grouped = fixture.train.groups != NO_GROUP
        fixture.model.checked(
            "validation_scores", scores, grouped.shape, "one score a training pair", grouped
        )
    return None


def points_the_right_way(fixture: Fixture) -> str | None:
    same = np.eye(PROBES, REFERENCES, dtype=np.bool_)
    itself = scores_of(fixture.model, fixture.references[:PROBES], fixture.references)
    # A weak method may be at chance on other clips, but none finds a clip less like itself than like others.
    if auc(itself.ravel(), same.ravel()) <= 0.5 or auc(fixture.scores.ravel(), same.ravel()) < 0.3:
        return "One person's clips score lower than two people's. If `score` is a distance, negate it."
    validation, labels = fixture.model.method.validation_scores(), fixture.train.pairs[:, 2] == 1
    grouped = fixture.train.groups != NO_GROUP
    if validation is not None and auc(np.asarray(validation)[grouped], labels[grouped]) < 0.3:
        return "`validation_scores` gives genuine pairs the lower scores. It must use the scale of `score`."
    return None


def repeats_itself(fixture: Fixture) -> str | None:
    with using_threads(1):
        again = scores_of(fixture.fit(), fixture.probes, fixture.references)
    if fixture.differs(again, fixture.scores):
        return f"A second run with the same seed, on one thread, gave other scores. {_SEED_IT}"
    return None


def ignores_the_batch(fixture: Fixture) -> str | None:
    model = fixture.model
    probes, references = (model.method.encode_many(side) for side in (fixture.probes, fixture.references))
    whole = model.score(probes, references)
    alone = not model.method.needs_gallery
    galleries = [[b] for b in references] if alone else [references]
    singly = [np.concatenate([model.score([a], gallery)[0] for gallery in galleries]) for a in probes]
    backwards = model.score(list(probes)[::-1], list(references)[::-1])[::-1, ::-1]
    if fixture.differs(singly, whole) or fixture.differs(backwards, whole):
        return (
            "A score changes with the other templates in the call, or with their order. Normalise with "
            "statistics learned in `fit`, never with those of the probes. If it must depend on the "
            "references, declare `needs_gallery = True`."
        )
    if alone and fixture.differs(model.score_pairs(probes, references[:PROBES]), np.diag(whole)):
        return "`score_pairs` disagrees with `score`. It must give score([a], [b]) for each pair."
    apart = [
        [model.method.encode(clips) for clips in side[::-1]][::-1]
        for side in (fixture.probes, fixture.references)
    ]
    if fixture.differs(model.score(*apart), fixture.scores):
        return (
            "A template changes with the clips that are encoded beside it or before it. Keep no state in "
            "`encode`, use no statistics of the batch, and put any network in evaluation mode."
        )
    return None


def leaves_inputs_unchanged(fixture: Fixture) -> str | None:
    method = fresh_copy(fixture.method)
    train = replace(copy.deepcopy(replace(fixture.train, clips=[])), clips=list(fixture.train.clips))
    method.fit_all(train)
    labels = [joblib.hash((t.pairs, t.groups, t.identities)) for t in (train, fixture.train)]
    if labels[0] != labels[1] or train.clips != list(fixture.train.clips):
        return "`fit` changed the training set. Copy its lists and arrays before you shuffle or edit them."
    clips = list(fixture.people[0])
    templates = [method.encode(clips), method.encode(fixture.probes[1])]
    if clips != fixture.people[0]:
        return "`encode` changed its list of clips. Copy the list before you sort or edit it."
    before = joblib.hash(cloudpickle.loads(cloudpickle.dumps(templates)))
    method.score(templates, templates)
    method.score_pairs(templates, templates)
    if joblib.hash(cloudpickle.loads(cloudpickle.dumps(templates))) != before:
        return "Scoring changed the templates, which are used again. Write `a = a / n`, not `a /= n`."
    return None


def takes_any_clips(fixture: Fixture) -> str | None:
    model, still = fixture.model, fixture.people[0][0].select([0])
    flat = still.over(MemorySource({still.numbers[0]: np.zeros_like(next(still.frames()))}))
    kinds = [[still], [flat], [*fixture.people[1], fixture.people[1][0].select([0])]]
    scores_of(model, [*kinds, *fixture.probes], kinds)
    frames = model.encode_frames([still, fixture.people[1][0]])
    model.score(frames[1].templates, frames[0].templates)

    first, second = fixture.people[0][0], fixture.people[1][0]
    both, *each = scores_of(model, [[first, second], [first], [second]], fixture.references)
    if any(np.array_equal(both, one) for one in each):
        return "A template of two clips scores exactly as one of them alone. `encode` must use every clip."
    return None


def works_in_a_worker(fixture: Fixture) -> str | None:
    try:
        templates = fixture.model.method.encode_many(fixture.references)
        parcel = cloudpickle.dumps((fixture, fixture.model.method, templates))
    except (TypeError, AttributeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
        return (
            f"The fitted method or its templates cannot be pickled: {error}. Leave open files, locks and "
            "native models out in `__getstate__`, and load them again on first use."
        )
    with ProcessPoolExecutor(1) as pool:
        sent, refitted = pool.submit(_in_worker, list(plugin_folder.search_path), parcel).result()
    if fixture.differs(sent, fixture.scores):
        return f"Sent to another process, it scores differently. Keep what `fit` learns on `self`. {_SEED_IT}"
    if fixture.differs(refitted, fixture.scores):
        return (
            f"Built anew in another process, it scores differently. {_SEED_IT} Python's `hash` is not stable."
        )
    return None


def survives_saving(fixture: Fixture) -> str | None:
    with TemporaryDirectory() as folder:
        write_archive(path := Path(folder) / "model.npz", "model", {}, state_of(fixture.model.method))
        with reading(path, "model") as (_, arrays):
            pass
    loaded = Calls(restored(fixture.method, arrays), Meter(), keep_templates=False)
    if fixture.differs(scores_of(loaded, fixture.probes, fixture.references), fixture.scores):
        return (
            "After `state` and `load_state`, it scores differently. Name all that `fit` sets in `learned`, "
            "or return it from `state`."
        )
    return None


def _in_worker(folders: list[str], parcel: bytes) -> tuple[Any, Scores]:
    for folder in folders:
        plugin_folder.use_folder(Path(folder))
    fixture, method, references = cloudpickle.loads(parcel)
    with using_threads(-1):
        sent = method.score(method.encode_many(fixture.probes), references)
        return sent, scores_of(fixture.rebuilt().fit(), fixture.probes, fixture.references)


RULES: dict[str, Callable[[Fixture], str | None]] = {
    "scores are finite, in a probes × references matrix": gives_finite_scores,
    "higher scores mean more alike": points_the_right_way,
    "same seed, same scores": repeats_itself,
    "a score depends on its two templates alone": ignores_the_batch,
    "inputs are left unchanged": leaves_inputs_unchanged,
    "one-frame, blank and many-clip templates work": takes_any_clips,
    "it gives the same scores in another process": works_in_a_worker,
}
SAVING_RULES = {"what it learned can be saved, and gives the same scores": survives_saving}
"""For a plugin that learns, and says what."""
