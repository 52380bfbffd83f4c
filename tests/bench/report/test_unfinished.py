import pytest

from bench.report.runs import read_runs
from bench.report.unfinished import unfinished
from bench.result_files.records import RunRecord

DRAWN = {"splits": "drawn"}


def still_listed(results):
    return [run.folder for run in unfinished(read_runs(sorted(results.root.glob("runs/*")))[0])]


@pytest.mark.parametrize(
    ("reason", "before", "after", "stays"),
    [
        ("Interrupted.", {"root": "a", "exclude": None, "attributes": "x.csv"}, {"root": "./a/"}, False),
        ("/home/dta: the root of the data is not a folder", {"root": "dta"}, {"root": "faces"}, False),
        ("dataset.root is not set", {"root": None}, {"root": "faces"}, False),
        ("/home/pars.txt: missing", {"pairs": "pars.txt"}, {"pairs": "lists/pairs.txt"}, False),
        ("dataset.size=9000: it is too large", {"size": 9000}, {"size": 90}, False),
        ("dataset.size=9 has no effect here", {"size": 9}, {}, False),
        ("/home/view1.txt: missing", {"pairs": "view1.txt"}, {"pairs": "view2.txt"}, True),
        ("/home/a/Ann/1.jpg: missing", {"root": "a"}, {"root": "b"}, True),
        ("/home/dta: not a folder", {"root": "dta", "size": 9}, {"root": "data", "size": 8}, True),
        ("Memory ran out. Lower one of dataset.size=900", {"size": 900}, {"size": 90}, True),
        ("a bug", {"exclude": "bad.txt"}, {}, True),
    ],
)
def test_a_failure_leaves_once_its_own_cell_has_run(reason, before, after, stays, results):
    failed = results.add(status="failed", reason=reason, dataset_settings=before)
    results.add(dataset_settings=after, conditions=DRAWN)
    assert still_listed(results) == ([failed] if stays else [])
    again = results.add(status="failed", reason=reason, dataset_settings=before)
    assert still_listed(results) == [again]


def test_a_refused_value_of_a_sweep_stays(results):
    failed = results.add(status="skipped", reason="method.size=9: too large", settings={"size": 9})
    for folder in (failed, results.add(settings={"size": 3})):
        RunRecord("toy", "sweep").save(folder)
    assert still_listed(results) == [failed]


def test_a_failure_on_degraded_probes_is_of_its_own_cell(results):
    failed = results.add(status="failed", reason="a bug")
    (failed / "config.yaml").write_text("probe: {blur: 2, noise: null}", "utf-8")
    results.add()
    assert still_listed(results) == [failed]
    results.add(probe={"blur": 2.0})
    assert still_listed(results) == []
