import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import photoalign as pa
from photoalign._threads import cancelled, in_pieces, interruptibly, thread_count

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("count", [0, 1, 100])
def test_pieces_cover_the_range_in_order(count, threads):
    pieces = in_pieces(range, count, seconds_each=2e-3, threads=threads)
    assert [index for piece in pieces for index in piece] == list(range(count))


def test_small_and_nested_calls_run_inline():
    def is_inline(seconds):
        (runner, *_) = in_pieces(
            lambda *_: threading.current_thread(), 2, seconds_each=seconds, threads=2
        )
        return runner is threading.current_thread()

    assert (is_inline(1e-6), is_inline(1)) == (True, False)
    assert in_pieces(lambda *_: is_inline(1), 2, seconds_each=1, threads=2) == [True, True]


def test_an_error_cancels_the_rest_and_the_earliest_is_raised():
    started = []

    def task(start, _):
        started.append(start)
        while start == 0 and not cancelled():
            os.sched_yield()
        raise KeyError(start)

    with pytest.raises(KeyError, match="0"):
        in_pieces(task, 100, seconds_each=1, threads=2)
    assert sorted(started) == [0, 1]
    assert in_pieces(lambda *_: cancelled(), 2, seconds_each=1, threads=2) == [False, False]


def test_an_alignment_is_the_same_on_any_thread():
    rng = np.random.default_rng(0)
    images, basis = rng.random((12, 30, 30)), rng.normal(size=(3, 30, 30))

    def light(index, _=None):
        return pa.align(images[index], basis).coefficients.tolist()

    assert in_pieces(light, 12, seconds_each=1, threads=5) == [light(i) for i in range(12)]


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", 10_000])
def test_a_bad_thread_count_is_named(threads):
    with pytest.raises(ValueError, match="threads is"):
        thread_count(threads)


FORK = """
import os, signal, sys
import numpy as np
from photoalign.images import as_stack, write_image

paths = ["a.png", "a.jpg", "a.tif", "a.pgm", "a.webp", "a.bmp", "a.tga"]
for path in paths:
    write_image(path, np.full((300, 300, 3), 0.5))
before = as_stack(paths, threads=4)
if not (child := os.fork()):
    signal.alarm(20)
    sys.exit(not np.array_equal(as_stack(paths, threads=4), before))
sys.exit(os.waitpid(child, 0)[1] != 0)
"""


@posix
def test_a_child_forked_after_use_works_and_exits(tmp_path):
    subprocess.run([sys.executable, "-c", FORK], cwd=tmp_path, check=True, timeout=60)


# Left alone, this call tests four million million pixels.
LONG_ALIGN = """
import numpy as np
import photoalign as pa
from photoalign import alignment

def announced(*arguments, fit_light=alignment.fit_light):
    print("started", flush=True)
    return fit_light(*arguments)

alignment.fit_light = announced
basis = np.random.default_rng(0).random((3, 2000, 2000), np.float32)
pa.align(basis[0], basis, trials=2**20, exhaustive=True)
"""


@posix
@pytest.mark.parametrize("handler", ["", "lambda *_: signal.default_int_handler(*_)"])
def test_ctrl_c_ends_a_long_alignment(handler):
    hear = f"import signal; signal.signal(signal.SIGINT, {handler or 'signal.default_int_handler'})"
    command, pipe = [sys.executable, "-c", hear + LONG_ALIGN], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(0.1)  # for it to enter the compiled call
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


@posix
def test_a_call_after_ctrl_c_is_not_cancelled():
    basis = np.random.default_rng(0).random((3, 30, 30), np.float32)
    expected = pa.align(basis[0], basis).support
    with pytest.raises(KeyboardInterrupt):
        interruptibly(lambda: interruptibly(lambda: signal.raise_signal(signal.SIGINT), 1), 1)
    assert pa.align(basis[0], basis).support == expected
    assert interruptibly(threading.current_thread, 1) is threading.current_thread()


INTERRUPTED_START = """
import threading
from photoalign._threads import in_pieces

def interrupted(thread, start=threading.Thread.start):
    start(thread)
    raise KeyboardInterrupt

threading.Thread.start = interrupted
in_pieces(range, 2, seconds_each=1, threads=2)
"""


def test_ctrl_c_while_a_thread_starts_does_not_hang_the_exit():
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_START], capture_output=True, timeout=20
    )
    assert b"KeyboardInterrupt" in ended.stderr
