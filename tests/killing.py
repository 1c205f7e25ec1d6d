"""Cutting a write short: by a kill part of the way through, or by a full disk."""

import os
import sys
import traceback
import warnings
from contextlib import contextmanager

import pytest

from photoalign.gallery import locking

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
_KILLED = 9


@contextmanager
def files_up_to(size):
    """Writing fails beyond that many bytes of any file, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def killed_during(save, step):
    """Call `save` in a child that dies before that step. Return whether it got so far.

    A step is an SQL statement, a page of a copy, or a change to a folder. SQLite is given almost
    no cache, so that it writes into the file long before it commits.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of forking among threads, and those of the save
        if (child := os.fork()) == 0:
            try:
                _die_at(step)
                save()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, _KILLED)
    return status == _KILLED


def _die_at(step):
    steps, connect = iter(range(step)), locking.connect

    def uncached(path, query):
        database = connect(path, query)
        database.set_trace_callback(count)
        database.execute("PRAGMA cache_size = 1")
        return database

    def count(_=None):
        if next(steps, None) is None:
            os._exit(_KILLED)

    def watch(frame, event, function):
        copying = event == "call" and frame.f_code.co_name == "between_steps"
        if copying or (event == "c_call" and function in (os.link, os.replace, os.unlink)):
            count()

    locking.connect, locking._PAGES_AT_ONCE = uncached, 1
    sys.setprofile(watch)
