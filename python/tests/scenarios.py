"""`python scenarios.py NAME PROJECT` prints "done" if the scenario holds. See test_processes.py."""

import ctypes
import fcntl
import os
import signal
import sys
import threading
import time
import traceback
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import skewless

project = skewless.Project(sys.argv[2])
START = datetime.now(timezone.utc) - timedelta(hours=1)
ROWS = [{"user": 0, "x": x, "at": START, "y": x * 2} for x in range(200)]
ROW = {"user": 1, "x": 150}


def fitted():
    project.publish()
    return project.fit("m", ROWS)


def push():
    project.push("events", {"user": 1, "at": START})


def pushed():
    return project.check()["tables"][0]["rows"]


def fork(work):
    """Runs `work` in a child, and gives a function that waits for it to succeed."""
    child = os.fork()
    if child == 0:
        signal.alarm(100)
        try:
            work()
            sys.stdout.flush()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)

    def wait():
        assert os.waitpid(child, 0)[1] == 0

    return wait


def raises(exception, work):
    try:
        work()
    except exception as error:
        return str(error)
    raise AssertionError(f"no {exception.__name__}")


def after_working(then):
    """Calls `then` from another thread, which needs the GIL, once the process has been busy."""
    start = time.process_time()

    def watch():
        while time.process_time() < start + 1:
            time.sleep(0.02)
        then()

    watcher = threading.Thread(target=watch)
    watcher.start()
    return watcher


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def assert_idle():
    start = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - start < 0.05


def children_do_the_whole_job():
    model = fitted()
    expected, bundle = model.predict(ROW), model.summary()["hash"]

    def job():
        assert model.predict(ROW) == model.score(ROW) == expected
        assert skewless.Project(project.path).fit("m", ROWS).summary()["hash"] == bundle
        push()
        project.publish()

    def job_with_a_child():
        job()
        fork(job)()

    for wait in [fork(job), fork(job_with_a_child)]:
        wait()
    job()
    assert pushed() == 4


def a_child_outlives_its_parent():
    """LMDB resets its locks and readers when it finds no process holding the store."""
    model = fitted()
    expected, parent = model.predict(ROW), os.getpid()

    def job():
        while os.getppid() == parent:
            time.sleep(0.01)
        assert model.predict(ROW) == expected

        def finds_it_held():
            with open(project.path / ".skewless/online/lock.mdb", "r+b") as file:
                raises(OSError, lambda: fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1))

        fork(finds_it_held)()
        print("done")

    fork(job)
    os._exit(0)


def a_child_keeps_the_time_limit():
    model = fitted()
    model.predict(ROW)

    def job():
        assert "endless_loop" in raises(
            skewless.ComputeError, lambda: model.predict(ROW | {"x": -1})
        )

    fork(job)()


def forks_while_threads_push_and_predict():
    model, stop, counts = fitted(), threading.Event(), []

    def repeat(work):
        count = 0
        while not stop.is_set():
            work()
            count += 1
        counts.append((work, count))

    def predict():
        assert model.predict(ROW) == model.predict([ROW, ROW])[1]

    threads = [threading.Thread(target=repeat, args=[work]) for work in (push, predict)]
    for thread in threads:
        thread.start()
    for _ in range(10):
        fork(lambda: (push(), predict()))()
    stop.set()
    for thread in threads:
        thread.join()
    assert len(counts) == 2
    assert pushed() == dict(counts)[push] + 10


def forks_during_a_fit():
    bundle, children = fitted().summary()["hash"], []

    def job():
        assert fitted().summary()["hash"] == bundle

    def fork_then_stop():
        try:
            # This one waits for its turn behind the endless fit.
            threading.Thread(target=job).start()
            time.sleep(0.3)
            children.append(fork(job))
        finally:
            ctrl_c()

    after_working(fork_then_stop)
    raises(KeyboardInterrupt, lambda: project.fit("endless", ROWS))
    children[0]()


def train_with_lightgbm():
    import lightgbm
    import numpy as np

    x = np.arange(5000.0)
    settings = {"verbosity": -1, "num_threads": 2}
    assert lightgbm.train(settings, lightgbm.Dataset(x[:, None], x), 3).num_trees() == 3


def lightgbm_trains_in_a_child_after_our_fit():
    fitted()
    fork(train_with_lightgbm)()


def we_fit_in_a_child_after_lightgbm():
    train_with_lightgbm()
    fork(fitted)()


def ctrl_c_stops_a_fit():
    project.dataset("m", ROWS)
    after_working(ctrl_c)
    raises(KeyboardInterrupt, lambda: project.fit("endless", ROWS))
    assert_idle()
    assert "not been fitted" in raises(skewless.NotFoundError, lambda: project.model("endless"))
    assert fitted().summary()["trees"] == 10


def ctrl_c_stops_a_dataset():
    project.dataset("slow", {"x": 0})
    # One slow row in each chunk, and enough chunks for an hour.
    chunk = pa.record_batch({"x": [20] + [0] * 8000})
    rows = pa.Table.from_batches([chunk] * 100_000)
    after_working(ctrl_c)
    raises(KeyboardInterrupt, lambda: project.dataset("slow", rows))
    assert_idle()


def a_second_ctrl_c_leaves_a_locked_table():
    fitted()
    interrupts = []

    def interrupt(*_):
        interrupts.append(None)
        signal.setitimer(signal.ITIMER_REAL, 0.1 if len(interrupts) == 1 else 0)
        raise KeyboardInterrupt

    with open(project.path / ".skewless/history/events/.publisher") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 1)
        raises(KeyboardInterrupt, project.publish)
    assert len(interrupts) == 2


def c_streams_work_during_a_fit():
    stdout, seen = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "stdout"), set()

    def watch():
        for _ in range(200):
            seen.add(stdout.value)
            time.sleep(0.001)
        ctrl_c()

    before = stdout.value
    after_working(watch)
    raises(KeyboardInterrupt, lambda: project.fit("endless", ROWS))
    assert seen == {before}


# A test runner in the background may have left Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
globals()[sys.argv[1]]()
print("done")
