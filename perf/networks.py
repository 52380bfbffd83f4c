"""A cold run of SFace against a bare loop that does only the needed work."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import bench
from bench.cache import using_cache
from bench.contracts.clip import ARCFACE
from bench.datasets.lfw import LFW
from bench.detectors.yunet import MODEL
from bench.methods.sface import SFace
from bench.preprocessors.align import similarity
from bench.protocols.identification import Identification

from .timing import Race, best_times


def sface(data: Path) -> Iterator[Race]:
    """On stills, where the framework's share is the largest."""
    whole, method = LFW(str(data / "lfw")), SFace()
    session, detector = (
        method.network().session,
        cv2.FaceDetectorYN.create(str(MODEL.path()), "", (250, 250), 0.5),
    )
    people = sorted({next((data / "lfw").rglob(sample.person)) for sample in whole.samples()[:500]})
    files = [file for person in people for file in person.glob("*.jpg")]

    def bare() -> None:
        for file in files:
            picture = np.asarray(cv2.imread(str(file)))
            rows = np.asarray(detector.detect(picture)[1])
            row = rows[np.abs(rows[:, :2] + rows[:, 2:4] / 2 - 125).sum(axis=1).argmin()]
            crop = cv2.warpAffine(picture, similarity(row[4:14].reshape(5, 2), ARCFACE), (112, 112))
            for view in (crop, cv2.flip(crop, 1)):
                session.run(None, {"data": cv2.dnn.blobFromImage(view, swapRB=True)})

    def run(threads: int) -> None:
        with tempfile.TemporaryDirectory() as scratch, using_cache(Path(scratch, "cache")):
            (images := Path(scratch, "lfw", "lfw-deepfunneled")).mkdir(parents=True)
            for person in people:
                (images / person.name).symlink_to(person.absolute())
            bench.evaluate(method, LFW(str(images.parent)), Identification(), n_jobs=threads)

    one, two, loop = best_times(lambda: run(1), lambda: run(2), bare, rounds=3, per=len(files))
    yield Race("a cold SFace run, for each still", "decoding, detecting and embedding alone", one, loop)
    yield Race("the same on two cores", "one core", two, one, f"{len(files)} stills")
