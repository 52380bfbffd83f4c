import contextlib
import itertools
import threading
import time

import cv2
import pytest
import sklearn.cluster  # noqa: F401 (loads OpenMP)
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from bench import InputError, map_clips, map_threads
from bench.parallel import using_threads


@given(st.lists(st.lists(st.integers(), max_size=5), max_size=5), st.integers(1, 4))
def test_nested_maps_keep_their_order(rows, n_jobs):
    with using_threads(n_jobs):
        assert map_clips(lambda row: map_threads(abs, iter(row)), rows) == [list(map(abs, r)) for r in rows]


@pytest.mark.parametrize("outer_items", [1, 3])
def test_nested_maps_use_all_the_threads_and_no_more(outer_items):
    together, lock, running, peak = threading.Barrier(3, timeout=30), threading.Lock(), [0], [0]
    begun = itertools.count()

    def work(i):
        with lock:
            running[0] += 1
            peak[0] = max(peak[0], running[0])
        if next(begun) < 3:
            together.wait()
        time.sleep(0.002)
        with lock:
            running[0] -= 1

    with using_threads(3):
        map_threads(lambda _: map_threads(work, range(6)), range(outer_items))
    assert peak == [3]


@pytest.mark.parametrize("long_item", [0, 1])
def test_a_core_that_falls_idle_joins_the_item_that_is_left(long_item):
    begun, threads = threading.Event(), set()

    def items():
        deadline = time.monotonic() + 30
        while len(threads) < 2 and time.monotonic() < deadline:
            yield

    def work(i):
        if i == long_item:
            map_threads(
                lambda _: (threads.add(threading.get_ident()), begun.set(), time.sleep(0.001)), items()
            )
        begun.wait(30)

    with using_threads(2):
        map_threads(work, range(2))
    assert len(threads) == 2


@pytest.mark.parametrize("long_item", [0, 1])
def test_a_core_that_falls_idle_does_not_wait_for_a_long_inner_item_to_end(long_item):
    begun, together = threading.Event(), threading.Barrier(2, timeout=10)

    def work(i):
        if i == long_item:
            return map_threads(lambda _: (begun.set(), together.wait())[1], range(2))
        begun.wait(30)

    with using_threads(2):
        assert sorted(map_threads(work, range(2))[long_item]) == [0, 1]


@given(st.recursive(st.booleans(), lambda inner: st.lists(inner, max_size=4)), st.integers(1, 4))
def test_any_nesting_keeps_within_the_cores_and_frees_them_all_even_after_errors(tree, n_jobs):
    cores, together = threading.Semaphore(n_jobs), threading.Barrier(n_jobs, timeout=10)

    def work(node):
        if isinstance(node, list):
            return map_threads(work, node)
        assert cores.acquire(blocking=False)
        time.sleep(0.001)
        cores.release()
        if node:
            raise InputError("failed")

    with using_threads(n_jobs):
        with contextlib.suppress(InputError):
            work(tree)
        work([False] * 20)
        assert sorted(map_threads(lambda _: together.wait(), range(n_jobs))) == list(range(n_jobs))


def test_work_that_is_not_thread_safe_stays_in_the_callers_thread():
    with using_threads(3):
        assert set(map_clips(lambda _: threading.get_ident(), range(20), threads=False)) == {
            threading.get_ident()
        }


@pytest.mark.parametrize("error", [InputError, KeyboardInterrupt])
def test_an_error_stops_even_the_endless_inner_map_of_another_thread(error):
    begun = threading.Event()

    def work(i):
        if i == 0:
            begun.wait(30)
            raise error("stop")
        map_threads(lambda _: (begun.set(), time.sleep(0.001)), itertools.count())

    with using_threads(2), pytest.raises(error, match="stop"):
        map_threads(work, itertools.count())


def test_the_first_item_that_fails_gives_the_error():
    later_failed = threading.Event()

    def work(i):
        later_failed.set() if i else later_failed.wait(30)
        raise ValueError(f"item {i}")

    with using_threads(2), pytest.raises(ValueError, match="item 0"):
        map_threads(work, range(2))


def test_libraries_get_one_thread_each_and_their_own_count_back():
    def counts(_=None):
        return [cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())]

    together, before = threading.Barrier(2, timeout=30), counts()
    with using_threads(2):
        inside = map_threads(lambda _: (together.wait(), counts())[1], range(2))
    assert {count for thread in inside for count in thread} == {1}
    assert counts() == before


@pytest.mark.parametrize("n_jobs", [0, -2, 1.5, True])
def test_a_senseless_thread_count_is_refused(n_jobs):
    with pytest.raises(InputError, match="n_jobs="), using_threads(n_jobs):
        pass
