"""The threads that share the loops of one call, such as the search of one large picture.

The caller leads, and does whatever no helper has taken, so a helper that is slow to wake costs
nothing. An item may hold a loop of its own, which the workers that have run out of items share.
No result may depend on which worker does an item, or on how many there are.

OpenMP would do the same, but GCC's runtime hangs in a forked child.
"""

import os

from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock,
    PyThread_start_new_thread, PyThread_type_lock,
)
from libc.string cimport memset


cdef extern from * nogil:
    """
    static _Thread_local int pa_worker, pa_levels_left;
    #if defined(__x86_64__)
    #define pa_pause() __builtin_ia32_pause()
    #elif defined(__aarch64__)
    #define pa_pause() __asm__ volatile("isb")
    #else
    #define pa_pause()
    #endif
    """
    int worker "pa_worker"  # this thread's number in the team
    int levels_left "pa_levels_left"  # at which it may yet share a loop: -1 for none, 0 if no team
    void pause "pa_pause"()
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)

    enum: ORDERED "__ATOMIC_SEQ_CST"
    int load "__atomic_load_n"(const int*, int)
    void store "__atomic_store_n"(int*, int, int)
    int add "__atomic_add_fetch"(int*, int, int)
    int exchange "__atomic_exchange_n"(int*, int, int)
    bint replace "__atomic_compare_exchange_n"(int*, int*, int, bint, int, int)

cdef enum:
    LEVELS = 2
    # Pauses before a thread sleeps: about a third of a millisecond, or ten times what waking takes.
    PATIENCE = 1 << 14
    ITEM = 2 * MOST_WORKERS
    BAND = 16  # rows
    WORTH_BANDS = 1 << 14  # pixels


cdef struct Loop:
    # ITEM times the items that are left, plus the team's size. They are one word so that a helper
    # that was held up cannot take an item from a later team, which has no place for it.
    int offer
    int unfinished, count
    Task task
    void* job
    char apart[96]  # from the next loop's cache lines


cdef struct Team:
    Loop loops[1 + MOST_WORKERS]  # the leader's outer loop, and each worker's inner one
    int size  # 0 while nobody leads
    int started  # helpers
    int busy  # workers that are in an item of the outer loop
    int asleep[MOST_WORKERS]
    PyThread_type_lock alarms[MOST_WORKERS]  # held until its worker is to wake; the first, always


cdef struct Bands:
    BandTask task
    void* job
    int height


cdef Team team


cdef int team_size() noexcept nogil:
    """How many workers this thread's buffers must be laid out for."""
    return team.size if levels_left else 1


cdef int idle_workers() noexcept nogil:
    """About how many would help with a loop now. It says how far to work ahead."""
    if levels_left < 1:
        return 0
    return team.size - max(load(&team.busy, ORDERED), 1)


cdef bint work_on(Loop* loop) noexcept nogil:
    """Do one item, if any is left."""
    global levels_left
    cdef int offer = load(&loop.offer, ORDERED), before = levels_left
    cdef bint outer = loop == team.loops
    if offer < ITEM or worker >= offer % ITEM:
        return False
    if replace(&loop.offer, &offer, offer - ITEM, False, ORDERED, ORDERED):
        levels_left = 1 if outer else -1
        add(&team.busy, outer, ORDERED)
        loop.task(loop.job, loop.count - offer // ITEM, worker)
        add(&team.busy, -outer, ORDERED)
        levels_left = before
        add(&loop.unfinished, -1, ORDERED)
    return True


cdef bint work_on_any() noexcept nogil:
    cdef int k
    for k in range(2 + load(&team.started, ORDERED)):
        if work_on(team.loops + k):
            return True
    return False


cdef void wake(int helper) noexcept nogil:
    if load(team.asleep + helper, ORDERED) and exchange(team.asleep + helper, False, ORDERED):
        PyThread_release_lock(team.alarms[helper])


cdef void serve(void* number) noexcept nogil:
    """A helper's life. It never touches Python, so it need not be ended before Python is."""
    global worker
    cdef int idle = 0
    worker = <int><size_t>number
    while True:
        idle = 0 if work_on_any() else idle + 1
        pause()
        if idle == PATIENCE:
            store(team.asleep + worker, True, ORDERED)
            if work_on_any():  # it was offered too late for the leader to see this one asleep
                wake(worker)
            PyThread_acquire_lock(team.alarms[worker], WAIT_LOCK)
            idle = 0


cdef void parallel_for(Task task, void* job, int count, bint worthwhile=True) noexcept nogil:
    """Do every item, starting them in order. Sharing is `worthwhile` from about 20 microseconds."""
    cdef int k, idle = 0
    if levels_left < 1 or count < 2 or not worthwhile:
        for k in range(count):
            task(job, k, worker)
        return
    cdef bint outer = levels_left == LEVELS
    cdef Loop* loop = team.loops + (0 if outer else 1 + worker)
    loop.task, loop.job, loop.count, loop.unfinished = task, job, count, count
    store(&loop.offer, count * ITEM + team.size, ORDERED)
    for k in range(1, team.size):
        wake(k)
    # Within an item, a worker's scratch memory is in use, so it takes on no other loop's items.
    while load(&loop.unfinished, ORDERED):
        idle = 0 if (work_on_any() if outer else work_on(loop)) else idle + 1
        pause()
        if idle > PATIENCE:  # the last item may be waiting for this very core
            PyThread_acquire_lock_timed(team.alarms[0], 50, False)


cdef void do_band(void* job, int number, int worker) noexcept nogil:
    cdef const Bands* bands = <Bands*>job
    bands.task(bands.job, Rows(number * BAND, min((number + 1) * BAND, bands.height)), worker)


cdef int band_height(int height, int width) noexcept nogil:
    """The most rows that `in_bands` gives a task at once."""
    return height if <Py_ssize_t>height * width < WORTH_BANDS else BAND


cdef void in_bands(BandTask task, void* job, int height, int width) noexcept nogil:
    """Do every row of an image of that size: in bands, or at once if it is small."""
    cdef Bands bands = Bands(task, job, height)
    if band_height(height, width) == height:
        task(job, Rows(0, height), worker)
    else:
        parallel_for(do_band, &bands, (height + BAND - 1) // BAND)


cdef int new_alarm(int number) except -1:
    team.alarms[number] = PyThread_allocate_lock()
    if not team.alarms[number]:
        raise MemoryError
    return PyThread_acquire_lock(team.alarms[number], NOWAIT_LOCK)


def _disband():
    """A forked child inherits the team but not its threads."""
    memset(&team, 0, sizeof(Team))
    new_alarm(0)


_disband()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disband)


def leading(int threads, call, *arguments):
    """Call it with up to that many threads for its compiled loops, or alone if another call leads.

    Callers on many threads fill the cores already.
    """
    global levels_left
    if team.size:
        return call(*arguments)
    while team.started + 1 < min(threads, MOST_WORKERS):
        new_alarm(team.started + 1)
        if PyThread_start_new_thread(serve, <void*><size_t>(team.started + 1)) == -1:
            break
        add(&team.started, 1, ORDERED)
    team.size, levels_left = min(threads, team.started + 1), LEVELS
    try:
        return call(*arguments)
    finally:
        team.size = levels_left = 0
