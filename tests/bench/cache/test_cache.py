import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

from bench import memo
from bench.cache import hits, using_cache

calls = []


@dataclass
class Fitted:
    values: np.ndarray


def fit(seed, size=1000):
    calls.append(seed)
    return Fitted(np.random.default_rng(seed).random((size // 10, 10)).T)


def outer(seed, scale):
    return memo(fit, seed).values * scale


def nothing():
    calls.append(None)


def lock():
    return threading.Lock()


@pytest.fixture(autouse=True)
def _fresh():
    calls.clear()


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_without_a_cache_memo_is_a_plain_call():
    memo(fit, 1), memo(fit, 1)
    assert calls == [1, 1]


def test_a_result_outlives_the_context_and_is_the_callers_own(tmp_path):
    with using_cache(tmp_path):
        first = memo(fit, 1)
    before = hits()
    with using_cache(tmp_path):
        memo(fit, 1).values[:] = 0
        assert np.array_equal(memo(fit, 1).values, first.values)
        memo(nothing), memo(nothing)
    assert (calls, (hits() - before).total()) == ([1, None], 3)


def test_nested_calls_share_the_inner_result(tmp_path):
    with using_cache(tmp_path):
        assert np.array_equal(2 * memo(outer, 1, 1), memo(outer, 1, 2))
    assert calls == [1]


def test_a_redefined_notebook_function_is_never_served_the_old_result(tmp_path, caplog):
    notebook = {"__name__": "__main__"}
    with using_cache(tmp_path):
        for value in (1, 2):
            exec(f"def helper(): return {value}\ndef f(): return helper()", notebook)
            assert memo(notebook["f"]) == value
    assert caplog.text.count("it depends on __main__") == 1


def test_the_least_recently_used_go_first_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with using_cache(tmp_path, max_bytes=28_000):  # Room for three.
        for seed in (1, 2, 3, 1, 4):
            memo(fit, seed)
            assert size_of(tmp_path) <= 28_000
        calls.clear()
        for seed in (1, 3, 4, 2):
            memo(fit, seed)
    assert calls == [2]
    assert (tmp_path / "notes.txt").exists()


def test_old_small_entries_make_room_for_new_large_ones(tmp_path):
    with using_cache(tmp_path, max_bytes=1_000_000):
        for seed in range(12):
            memo(fit, seed, 10_000)
        calls.clear()
        for _ in range(2):
            memo(fit, 20, 40_000), memo(fit, 21, 40_000)
    assert calls == [20, 21]


def test_a_result_larger_than_the_cap_evicts_nothing(tmp_path):
    with using_cache(tmp_path, max_bytes=20_000):
        memo(fit, 1)
        assert memo(fit, 2, 10_000).values.size == 10_000
        memo(fit, 1)
    assert calls == [1, 2]
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:4000], lambda b: b[:4000] + b"xx" + b[4002:]])
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    with using_cache(tmp_path):
        right = memo(fit, 1)
        (entry,) = tmp_path.iterdir()
        entry.write_bytes(damage(entry.read_bytes()))
        for _ in range(2):
            assert np.array_equal(memo(fit, 1).values, right.values)
    assert calls == [1, 1]


def test_a_full_disk_costs_one_warning_and_no_result(tmp_path, monkeypatch, caplog):
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with using_cache(tmp_path):
        assert [memo(fit, seed).values.size for seed in (1, 2)] == [1000, 1000]
    assert not list(tmp_path.iterdir())
    assert len(caplog.records) == 1


def test_an_unusable_folder_or_value_only_goes_uncached(tmp_path):
    (tmp_path / "file").touch()
    with using_cache(tmp_path / "file" / "cache"):
        assert memo(fit, 1).values.size == 1000
    with using_cache(tmp_path / "cache"):
        assert memo(lock).acquire()
    assert not list((tmp_path / "cache").iterdir())


def test_parallel_writers_under_eviction_always_get_the_right_value(tmp_path):
    seeds = np.random.default_rng(0).integers(8, size=200).tolist()
    right = {seed: fit(seed).values for seed in set(seeds)}
    with using_cache(tmp_path, max_bytes=40_000), ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda seed: memo(fit, seed), seeds))
    assert all(np.array_equal(r.values, right[seed]) for r, seed in zip(results, seeds, strict=True))
    assert 0 < size_of(tmp_path) <= 40_000
