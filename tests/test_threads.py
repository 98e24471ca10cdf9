"""The same answers however the work is cut up, and no hangs."""

import _thread
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal

from rarefit._kernels import isa, threads
from tests import samples

X, y = samples.numbers(90_000, 12)


def probabilities(Classifier, n_threads=2):
    return Classifier(n_threads=n_threads).fit(X, y).predict_proba(X[:20_000])


def test_any_thread_count_gives_the_same_bits(Classifier):
    expected = probabilities(Classifier, 1)
    for n_threads in (2, 5):
        assert_array_equal(probabilities(Classifier, n_threads), expected)


def test_block_size_does_not_matter(Classifier, monkeypatch):
    X, y = samples.customers(1500)
    model = Classifier().fit(X, y)
    expected = model.predict_proba(X)
    assert_array_equal(
        np.vstack([model.predict_proba(X[i : i + 1]) for i in range(20)]), expected[:20]
    )
    monkeypatch.setattr(threads, "_SMALLEST_CHUNK", 100)
    assert_array_equal(model.predict_proba(X), expected)
    assert abs(Classifier().fit(X, y).predict_proba(X) - expected).mean() < 0.005


def test_instruction_sets_agree(Classifier, instruction_set):
    X, y = samples.customers()
    model = Classifier().fit(X, y)
    found = model.predict_proba(X)
    isa.use("baseline")
    assert_allclose(model.predict_proba(X), found, atol=1e-5)
    assert abs(Classifier().fit(X, y).predict_proba(X) - found).mean() < 0.005


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_workers_and_threads(Classifier):
    expected = probabilities(Classifier)  # and the pool has threads before the fork
    method = "spawn" if sys.platform == "win32" else "fork"
    with multiprocessing.get_context(method).Pool(1) as pool:
        found = [pool.apply_async(probabilities, [Classifier]).get(timeout=120)]
    found += Parallel(2)(delayed(probabilities)(Classifier, None) for _ in range(2))
    with ThreadPoolExecutor(3) as pool:
        found += pool.map(probabilities, [Classifier] * 3)
    assert_array_equal(found, [expected] * 6)


def meet_on_two_threads():
    both = threading.Barrier(2)
    return sorted(threads.run(lambda item: both.wait(60), range(2), 2))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_threads_of_its_own():
    assert meet_on_two_threads() == [0, 1]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(meet_on_two_threads).get(timeout=120) == [0, 1]


def test_ctrl_c_stops_the_other_threads(request):
    # A shell's background job starts with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    done, tick = [], threading.Event()

    def task(item):
        if item == 10:
            _thread.interrupt_main()
        tick.wait(0.002)
        done.append(item)

    with pytest.raises(KeyboardInterrupt):
        threads.run(task, range(5000), 3)
    assert len(done) < 2500


def test_omp_num_threads_is_a_ceiling(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (threads.thread_count(None), threads.thread_count(3)) == (1, 3)


def test_a_thread_may_outlive_the_main_one():
    program = """
import threading
from rarefit import MetricLogisticRegression
from tests import samples

X, y = samples.numbers(400_000, 12)
model = MetricLogisticRegression(n_threads=2).fit(X, y)
expected = model.predict(X)

def late():
    threading.main_thread().join()
    print((model.predict(X) == expected).all(), (model.fit(X, y).predict(X) == expected).all())

threading.Thread(target=late).start()
"""
    command, root = [sys.executable, "-c", program], Path(__file__).parents[1]
    assert subprocess.check_output(command, cwd=root, text=True, timeout=120) == "True True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
def test_a_later_affinity_is_kept_to():
    both = threading.Barrier(2)

    def cores_of_thread(item):
        both.wait(60)
        return os.sched_getaffinity(0)

    every, count = os.sched_getaffinity(0), threads.thread_count(None)
    assert threads.run(cores_of_thread, range(2), 2) == [every] * 2
    os.sched_setaffinity(0, {min(every)})
    try:
        assert threads.thread_count(None) == 1
        assert threads.run(cores_of_thread, range(2), 2) == [{min(every)}] * 2
    finally:
        os.sched_setaffinity(0, every)
    assert threads.thread_count(None) == count
