"""One pool of threads over the core's nogil calls."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
lazy from concurrent.futures import Future, ThreadPoolExecutor

from ._core.runtime.arena import Cancel
from ._core.runtime.cancellation import CAN_LISTEN, listening
from ._core.runtime.thread_pool import leading

MAX_THREADS = 256
# Work shorter than this does not repay waking a thread.
_WORTH_SHARING = 4e-4
# Work longer than this must hear Ctrl-C, even with one thread.
_WORTH_INTERRUPTING = 0.1
# Listening for it takes microseconds, and a search that is put at this may take a second.
_WORTH_LISTENING = 6e-3
# A piece is long enough to hide its overhead, and short enough for threads to finish together.
_PIECE_SECONDS = 4e-3

_state = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(
        MAX_THREADS, "photoalign", initializer=lambda: setattr(_state, "in_pool", True)
    )


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _started(work: Callable[[], None], copies: int) -> list[Future[None]]:
    pool = _pool()
    try:
        return [pool.submit(work) for _ in range(copies)]
    except KeyboardInterrupt:
        # A pool that is interrupted as it starts a thread forgets it, and exit waits for it.
        _pool.cache_clear()
        pool.shutdown(wait=False)
        raise


def thread_count(threads: int | None) -> int:
    """Check a `threads` option. None means one for each core that the process may use."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, MAX_THREADS)
    if not hasattr(threads, "__index__") or not 1 <= threads <= MAX_THREADS:
        raise ValueError(f"threads is {threads!r}; give 1 to {MAX_THREADS}, or leave it out")
    return int(threads)


def cancelled() -> bool:
    """Whether the call that this thread works for has failed or been interrupted."""
    return hasattr(_state, "cancel") and _state.cancel.is_set()


def _can_listen() -> bool:
    """Whether Ctrl-C can end a compiled call on this very thread, and is meant to."""
    return (
        CAN_LISTEN
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )


def in_pieces[T](
    task: Callable[[int, int], T], count: int, *, seconds_each: float, threads: int
) -> list[T]:
    """Call task(start, stop) on consecutive pieces of range(count); return the results in order.

    `seconds_each` is a rough cost per item. It decides how the work is cut, never the results.
    The first error, or Ctrl-C, cancels the rest. Calls from within a worker run inline. A lone
    item has the threads for its compiled loops.
    """
    seconds = count * seconds_each
    if getattr(_state, "in_pool", False):
        return [task(0, count)] if count else []
    if count == 1 and threads > 1:
        task = partial(leading, threads, task)
    # Handing the call to a worker would add a tenth to a quick search.
    if count == 1 and seconds > _WORTH_LISTENING and _can_listen():
        return [listening(lambda: task(0, 1))]
    alone = threads == 1 or count == 1 or seconds < _WORTH_SHARING
    if alone and seconds < _WORTH_INTERRUPTING:
        return [task(0, count)] if count else []

    step = max(1, min(int(_PIECE_SECONDS / seconds_each), count // (4 * threads)))
    starts = range(0, count, step)
    waiting, lock, cancel = iter(starts), threading.Lock(), Cancel()
    results: dict[int, T] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _state.cancel = cancel
        cancel.obey()
        while not cancel.is_set():
            with lock:
                start = next(waiting, None)
            if start is None:
                return
            try:
                results[start] = task(start, min(start + step, count))
            except BaseException as error:
                if not (isinstance(error, InterruptedError) and cancel.is_set()):
                    errors[start] = error
                cancel.set()

    try:
        for worker in _started(work, min(threads, len(starts))):
            while not worker.done():
                with suppress(TimeoutError):
                    worker.result(_WORTH_INTERRUPTING)  # not every Ctrl-C wakes a waiting thread
    finally:
        cancel.set()
    if errors:
        raise errors[min(errors)]
    return [results[start] for start in starts]


def interruptibly[T](call: Callable[[], T], seconds: float) -> T:
    """Make one compiled call of roughly that length so that Ctrl-C can cancel it."""
    if seconds < _WORTH_INTERRUPTING:
        return call()
    return in_pieces(lambda *_: call(), 1, seconds_each=seconds, threads=1)[0]
