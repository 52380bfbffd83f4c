import json
import os
from pathlib import Path

import pytest

from bench import InputError
from bench.cli.arguments import runs_and_keys
from bench.result_files.finding import find_run, list_runs


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(folder, second, name=None, label=None, results="results", status="finished"):
        path = tmp_path / results / "runs" / folder
        path.mkdir(parents=True)
        started = f"2020-01-01T00:00:{second:02}+00:00"
        fields = {"status": status, "method": "toy", "name": name, "provenance": {"started": started}}
        (path / "result.json").write_text(json.dumps(fields))
        if label:
            (path / "run.json").write_text(json.dumps({"name": label}))
        return path

    return make


def test_a_run_is_found_by_its_path_its_name_or_its_folders_name(make):
    named, plain = make("a", 1, name="mine"), make("b", 2, label="toy step=2 / dots / verification")
    assert [find_run(word) for word in ("results/runs/a", "a", "mine")] == [named] * 3
    assert [find_run(word) for word in ("toy step=2", "toy step=2 / dots / verification")] == [plain] * 2


def test_last_is_the_run_that_started_last_even_if_it_failed_or_was_killed(make):
    make("z", 1)
    failed = make("a", 2, status="failed")
    Path("results/runs/my notes").mkdir()
    assert find_run("last") == failed
    (killed := failed.with_name("20200101-000003-toy-dots-verification-0a0a0a")).mkdir()
    assert find_run("last") == find_run(killed) == killed
    assert len(list_runs("results")) == 3


def test_a_word_that_means_two_runs_is_refused_with_their_folders(make):
    make("a", 1, name="last"), make("b", 2), make("c", 3)
    with pytest.raises(InputError, match=r"toy: this could mean 2 runs.*: c, b"):
        find_run("toy")
    with pytest.raises(InputError, match="last: this could mean 2 runs"):
        find_run("last")


def test_a_path_wins_over_a_name_but_a_folder_that_is_no_run_does_not(make):
    copy, named = make("a", 1, results="old"), make("b", 2, name="base")
    os.mkdir("base")
    assert find_run("base") == named
    os.rmdir("base")
    os.symlink(copy, "base")
    assert find_run("base") == copy


@pytest.mark.parametrize(
    ("word", "results", "message"),
    [
        ("results", "results", "not a run's folder"),
        ("", "results", "no run in"),
        ("mien", "results", "The latest are called mine"),
        ("last", "elsewhere", "add results_dir=PATH"),
    ],
)
def test_a_word_that_means_no_run_is_refused(make, word, results, message):
    make("a", 1, name="mine")
    with pytest.raises(InputError, match=message):
        find_run(word, results)


def test_a_command_tells_runs_from_keys_and_looks_in_the_named_results_folder(make):
    runs = [make("a", 1, name="lr=0.1", results="other"), make("b", 2, name="toy step=2", results="other")]
    keys = ["dataset.root=x", "results_dir=other"]
    assert runs_and_keys(["lr=0.1", "toy step=2", *keys]) == (runs, keys)
