"""Rewriting the report while its stream runs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..console import remark, wording_of
from .report import Report

MIN_INTERVAL = 1  # in seconds
_MAX_TIME_FRACTION = 0.02  # that is spent on rewriting, which takes longer as the page grows


@contextmanager
def keep_report_written(report: Report, path: Path, is_live: bool) -> Iterator[None]:
    """Write `path` from a thread whenever the report has changed, and once more at the end."""
    stopped = threading.Event()

    def rewrite_until_stopped() -> None:
        written_count, interval, has_failed = 0, 0.0 if is_live else MIN_INTERVAL, False
        while not stopped.wait(interval):
            start, change_count = time.monotonic(), report.change_count
            if change_count != written_count:
                try:
                    report.write(path, is_running=True)
                    written_count, has_failed = change_count, False
                except OSError as error:  # a full disk must not stop the stream
                    if not has_failed:
                        remark(f"warning: the report is out of date: {wording_of(error)}")
                    has_failed = True
            interval = max((time.monotonic() - start) / _MAX_TIME_FRACTION, MIN_INTERVAL)

    thread = threading.Thread(target=rewrite_until_stopped, name="photoalign-report", daemon=True)
    is_rewritable = path.is_file() or not path.exists()  # a pipe can take only one page
    if is_rewritable:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        if is_rewritable:
            thread.join()
        report.write(path)
