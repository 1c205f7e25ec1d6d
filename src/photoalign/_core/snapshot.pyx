"""The one path of a probe: an immutable gallery, the caller's workspace, a status."""

from time import perf_counter

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset

from photoalign._core.batch cimport Batch, check
from photoalign._core.decide cimport described
from photoalign._core.types cimport PA_BAD_ARGUMENT, PA_CANCELLED, PA_INCOMPLETE, PA_OK
from photoalign._core.runtime.arena cimport raised, thread_workspace


cdef struct Answer:
    pa_match match
    int look
    Work work


cdef bint in_proportion(double h, double w, double height, double width) noexcept nogil:
    """Whether one size could be the other resized, to within rounding or 1%."""
    return abs(h * width - w * height) <= max((h + w + height + width) / 2, 0.01 * h * width)


def same_shape(size, frame):
    return in_proportion(size[0], size[1], frame[0], frame[1])


cdef class Snapshot:
    """A gallery as the core reads it. Each compiled method implements the C methods."""

    cdef size_t workspace_size(self, const pa_picture* picture) noexcept nogil:
        """The bytes that `identify` needs for a picture of this size."""
        return 0

    cdef pa_status identify(self, const Probe* probe, const Query* query,
                            const pa_workspace* workspace, float* scores, pa_match* match,
                            Report* report) noexcept nogil:
        """Prepare, score and decide. `scores` has room for every class."""
        return PA_BAD_ARGUMENT

    cdef size_t finding_workspace_size(self, const pa_picture* picture) noexcept nogil:
        return 0

    cdef pa_status find(self, const Probe* probe, float min_confidence,
                        const pa_workspace* workspace, const Found** found, int* count,
                        Report* report) noexcept nogil:
        """Point to every known object in the probe, surest first. They lie in the workspace."""
        return PA_BAD_ARGUMENT

    def complete(self, wanted=None):
        """Fetch all that `identify` may need, or the looks that a report wanted."""

    def fetch_ahead(self, seconds=None):
        """Fetch as much of that as a gallery of this size can hold, or as there is time for."""

    cdef int fetch(self, Report* report) except -1:
        """Fetch what a report wants, and clear it."""
        self.complete([number for number in report.wanted[:report.wanted_count]])
        memset(report, 0, sizeof(Report))
        return 0

    cdef bint fetch_wanted(self, Report* report) noexcept with gil:
        """The same for callers without the GIL, who may then try again. A failure is printed."""
        self.fetch(report)
        return True

    def match(self, Batch batch, list labels, float min_confidence, float[:, ::1] scores,
              bint prune, bint exact=False, list work=None):
        """Return the fields of each probe's Match.

        `scores` has one row per probe, or a single row that is overwritten. `work` receives a
        count of what each probe took.
        """
        cdef Query query = Query(min_confidence, prune, exact)
        cdef size_t size = self.workspace_size(&batch.first.picture)
        cdef pa_workspace workspace
        cdef pa_status status
        cdef Probe probe
        cdef Report report
        cdef Py_ssize_t i = 0
        cdef Answer* answers = <Answer*>PyMem_Malloc(batch.count * sizeof(Answer))
        if not answers:
            raise MemoryError
        try:
            while i < batch.count:
                workspace, status = thread_workspace(size), PA_OK
                with nogil:
                    while i < batch.count and status == PA_OK:
                        probe = batch.probe(i)
                        memset(&report, 0, sizeof(Report))
                        status = self.identify(&probe, &query, &workspace,
                                               &scores[i % scores.shape[0], 0], &answers[i].match,
                                               &report)
                        answers[i].look, answers[i].work = report.look, report.work
                        status = PA_CANCELLED if raised(workspace.cancel) else status
                        i += status == PA_OK
                if status == PA_INCOMPLETE:
                    self.fetch(&report)
                else:
                    check(status, i)
            if work is not None:
                work += [answers[i].work for i in range(batch.count)]
            return [described(&answers[i].match, answers[i].look, labels)
                    for i in range(batch.count)]
        finally:
            PyMem_Free(answers)

    def find_all(self, Batch batch, list labels, float min_confidence):
        """Return the fields of a Match for each object in the batch's first picture."""
        cdef pa_workspace workspace
        cdef pa_status status = PA_INCOMPLETE
        cdef Report report
        cdef const Found* found = NULL
        cdef int k, count = 0
        while status == PA_INCOMPLETE:
            workspace = thread_workspace(self.finding_workspace_size(&batch.first.picture))
            memset(&report, 0, sizeof(Report))
            start = perf_counter()
            with nogil:
                status = self.find(&batch.first, min_confidence, &workspace, &found, &count,
                                   &report)
            if status == PA_INCOMPLETE:
                # The search may have to start again and again, so as long is spent to prevent it.
                self.fetch_ahead(perf_counter() - start)
                self.fetch(&report)
        check(status, 0)
        return [described(&found[k].match, found[k].look, labels) for k in range(count)]
