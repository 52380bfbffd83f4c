import csv
import itertools

import numpy as np
import pytest

from bench.contracts.result import Conditions, FoldResult, Provenance, Result
from bench.contracts.scores import FoldScores
from bench.plots.charts import Drawing
from bench.report import write_report
from bench.result_files import save_result
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named


def pair_folds(skill, noise, folds=3, pairs=60, people=40):
    """The same pairs for every call. `noise` seeds what the method adds to their difficulty."""
    shared, own = np.random.default_rng(0), np.random.default_rng(noise + 1)
    made = []
    for fold in range(folds):
        same = np.arange(pairs) < pairs // 2
        first = shared.integers(people, size=pairs)
        second = np.where(same, first, (first + shared.integers(1, people, size=pairs)) % people)
        scores = skill * (same - 0.5) + (shared.normal(size=pairs) + own.normal(size=pairs)) / 2**0.5
        names = [[f"person {fold}-{p}" for p in side] for side in (first, second)]
        ids = [[f"{name}/{side}{i}" for i, name in enumerate(names[side])] for side in (0, 1)]
        made.append(FoldScores(fold, ids[0], names[0], ids[1], names[1], scores, same))
    return made


def search_folds(skill, noise, folds=2, people=12, each=4, strangers=0, keep=1, names=()):
    own = np.random.default_rng(noise + 1)
    everyone = [*names, *(f"person {p}" for p in range(len(names), people + strangers))]
    who = np.repeat(np.arange(people + strangers), each)[::keep]
    ease = np.random.default_rng(0).normal(size=len(everyone))
    labels = who[:, None] == np.arange(people)
    ids, probe_people = [f"{everyone[p]}#{i * keep}" for i, p in enumerate(who)], [everyone[p] for p in who]
    scores = [(skill + ease[who, None]) * labels + own.normal(size=labels.shape) for _ in range(folds)]
    gallery = everyone[:people]
    return [FoldScores(f, ids, probe_people, gallery, gallery, scores[f], labels) for f in range(folds)]


class Results:
    """A results folder, filled with simulated runs."""

    def __init__(self, root):
        self.root = root
        self._count = itertools.count()

    def add(
        self,
        method="toy",
        skill=2.0,
        *,
        noise=0,
        task="verification",
        dataset="faces",
        settings=None,
        dataset_settings=None,
        protocol=None,
        protocol_settings=None,
        preset=None,
        shape=None,
        conditions=None,
        status="finished",
        fingerprint="pixels",
        plugins=None,
        probe=None,
        command="",
        **fields,
    ):
        number, shape, protocol = next(self._count), shape or {}, protocol or task
        config = {
            "method": {"name": method, **(settings or {})},
            "dataset": {"name": dataset, **(dataset_settings or {})},
            "protocol": {"name": protocol, **(protocol_settings or {})},
            "train": None,
            "experiment": preset,
            "probe": probe,
        }
        conditions = {"degraded": bool(probe)} | (conditions or {})
        started = f"2026-01-01T00:{number // 60:02}:{number % 60:02}Z"
        fields["provenance"] = Provenance(
            config, started=started, data_fingerprint=fingerprint, plugins=plugins or {}, command=command
        )
        if status == "finished":
            figures = fields.pop("figures", {})
            fields = self._finished(task, skill, noise, shape, conditions) | fields
            fields["metrics"] |= figures
        folder = self.root / "runs" / f"run{number:02}"
        save_result(Result(status, method, dataset, protocol, **fields), folder)
        return folder

    @staticmethod
    def _finished(task, skill, noise, shape, conditions):
        pairs = task == "verification"
        scores = (pair_folds if pairs else search_folds)(skill, noise, **shape)
        threshold = 0.0 if pairs else None
        folds = [
            FoldResult(f.fold, task_named(task).measure(Outcome(f, threshold)), threshold) for f in scores
        ]
        means = task_named(task).average([fold.metrics for fold in folds], overlapping=not pairs)
        means["template_bytes"] = 400 * 3**noise
        if task == "frame_identification":
            keep = shape.get("keep", 1)
            means |= {"frames_kept_share": 1 / keep, "frames_total": len(scores[0].scores) * keep}
        sizes = [str(value) for key, value in shape.items() if key not in ("keep", "names")]
        usual = {"splits": "official", "supervision": "pairs", "trials": "t" + "".join(sizes)}
        timings = {"encode_ms_per_frame": 2.0 + noise, "match_ms_per_trial": 0.001 * 4**noise}
        return {
            "scores": scores,
            "folds": folds,
            "metrics": means,
            "main_metric": task_named(task).main_metric(means, None),
            "conditions": Conditions(task, overlapping_folds=not pairs, **usual | conditions),
            "timings": timings | {"score": 8.0 / shape.get("keep", 1) ** 2},
        }

    def add_lfw(self, method="eigen_pep", skill=2.4, *, data=None, conditions=None, shape=None, **more):
        data = {"crop": "150x150", "margin": "1.32", "variant": "deepfunneled", "view": "2"} | (data or {})
        shape = {"folds": 10, "pairs": 600, "people": 400} | (shape or {})
        return self.add(
            method, skill, dataset="lfw", shape=shape, conditions={"data": data} | (conditions or {}), **more
        )

    def report(self, **options):
        return Report(write_report(self.root, **options))


class Report:
    def __init__(self, folder):
        self.folder = folder
        self.html = (folder / "index.html").read_text("utf-8")
        self.markdown = (folder / "leaderboard.md").read_text("utf-8")

    def tables(self, kind):
        paths = sorted(self.folder.glob(f"tables/*{kind}.csv"))
        return [list(csv.DictReader(path.read_text("utf-8").splitlines())) for path in paths]

    def table(self, kind):
        (only,) = self.tables(kind)
        return only

    def chart(self, kind):
        (only,) = self.folder.glob(f"figures/*-{kind}.svg")
        return only.read_text("utf-8")


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing takes most of a report's time, so tests of tables leave it out."""
    monkeypatch.setattr("bench.report.document.draw", lambda chart: Drawing("<svg/>", b""))
