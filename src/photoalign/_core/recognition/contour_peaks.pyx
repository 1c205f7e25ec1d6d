"""From the peaks of one contour's sweep to candidates: they are ranked, and the best aligned."""

from libc.math cimport fabs, log
from libc.string cimport memcpy

from photoalign._core.imgproc.homography cimport (
    Point, compose, corner_distance, is_sound, side_of, stretch,
)
from photoalign._core.proposals.gradient_thumbnails cimport thumbnail_score
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.proposals.shape_matching cimport (
    MOST_RANKED, TOP_SCORE, placed_at, sort_peaks, sweep_contour,
)
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.registration.contour_alignment cimport RIGID, TILTING, ZOOMING, align_contour
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.runtime.arena cimport raised, take
from photoalign._core.runtime.thread_pool cimport idle_workers, parallel_for
from photoalign._core.views.occlusion cimport is_claimed

cdef enum:
    RUN = 64  # peaks whose thumbnails are one item of work
    MOST_AHEAD = 16  # peaks that are aligned at once,
    LOOKED_OVER = 64  # from among the next so many

cdef float THUMBNAIL_HANDICAP = 0.2  # clutter reaches this much more than it does with a contour
cdef Homography CENTRED = stretch(1, 1, -0.5, -0.5)


cdef struct Ranking:
    const Sweep* sweep
    const PeakList* peaks
    int best  # score of the sweep


cdef struct Trying:
    const PeakList* peaks
    const Sweep* sweep
    const Claims* claims
    bint round, fixed_scale
    Place* places
    int place_count
    Candidate* found
    int count
    Candidate* aligned
    int ahead[MOST_AHEAD]


cdef void lay_out_trials(Trials* trials, Arena* arena) noexcept nogil:
    trials.places = <Place*>take(arena, (MOST_RANKED + 1) * sizeof(Place))
    trials.aligned = <Candidate*>take(arena, MOST_RANKED * sizeof(Candidate))


cdef void weigh_thumbnails(void* ranking, int run, int worker) noexcept nogil:
    cdef const Ranking* job = <Ranking*>ranking
    cdef Peak* peak
    cdef float alike
    cdef int k
    for k in range(run * RUN, min((run + 1) * RUN, job.peaks.count)):
        peak = job.peaks.peaks + k
        alike = thumbnail_score(job.sweep.pyramid, &job.peaks.design.thumbnail,
                                placed_at(job.sweep, peak))
        peak.score = 1 + <int>((TOP_SCORE - 1) * (
            (1 - RECOGNITION.thumbnail_weight) * peak.score / job.best
            + RECOGNITION.thumbnail_weight * max(alike, 0)))


cdef void list_peaks(PeakList* peaks, const Sweep* sweep, int worker,
                     const volatile int* cancel) noexcept nogil:
    """Sweep the list's design, and rank its peaks."""
    peaks.count = sweep_contour(sweep, &peaks.design.coarse, peaks.poses, worker, cancel,
                                peaks.peaks)
    if peaks.number == A_CIRCLE or not peaks.count:
        return
    cdef Ranking job = Ranking(sweep, peaks, peaks.peaks[0].score)
    parallel_for(weigh_thumbnails, &job, (peaks.count + RUN - 1) // RUN)
    cdef Peak* spare = sweep.sweepers[worker].gathered
    memcpy(spare, peaks.peaks, peaks.count * sizeof(Peak))
    sort_peaks(spare, peaks.count, peaks.count, peaks.peaks)


cdef bint is_listed(const Trying* job, Homography placed, double within) noexcept nogil:
    """Whether a candidate lies there already. Turning a circle changes nothing."""
    cdef double side = side_of(placed), apart
    cdef double x = placed.m[2] / placed.m[8], y = placed.m[5] / placed.m[8]
    cdef const Homography* other
    cdef int k
    for k in range(job.count):
        other = &job.found[k].placed  # aligning is affine, so it has no depth to divide by
        apart = max(abs(other.m[2] - x), abs(other.m[5] - y))
        if apart < within * side and within > (
                apart / side + abs(side_of(other[0]) / side - 1) / 2 if job.round
                else corner_distance(compose(other[0], CENTRED), compose(placed, CENTRED))):
            return True
    return False


cdef Place* place_of(Place* places, int count, Homography placed, float side) noexcept nogil:
    """The place that a peak shares with earlier ones, or else a new one after them."""
    cdef float x = placed.m[2], y = placed.m[5]
    cdef Place* place = places
    while place < places + count and not (
            (place.x - x) ** 2 + (place.y - y) ** 2 < (RECOGNITION.site_reach * side) ** 2
            and fabs(log(place.side / side)) < RECOGNITION.site_zoom):
        place += 1
    if place == places + count:
        place[0] = Place(x, y, side, 0)
    return place


cdef inline bint is_hidden(const Trying* job, Homography placed) noexcept nogil:
    return is_claimed(job.claims, Point(placed.m[2], placed.m[5]), 0)


cdef inline bint is_spent(const Trying* job, const Place* place, Homography placed) noexcept nogil:
    """A rim, its shadow and a ring within it are all circles at one place.

    A long contour has many peaks along its axis, so it also gets more tries.
    """
    cdef float aspect = 2 if job.round else job.peaks.design.thumbnail.width ** 2
    return (place.tries >= RECOGNITION.tries * max(aspect, 1 / aspect)
            or is_listed(job, placed, PROPOSAL.same_peak))


cdef void align_peak(void* trying, int item, int worker) noexcept nogil:
    cdef const Trying* job = <Trying*>trying
    cdef const Peak* peak = job.peaks.peaks + job.ahead[item]
    cdef Candidate new = Candidate(0, job.peaks.number, 0, job.peaks.design,
                                   placed_at(job.sweep, peak))
    new.score = align_contour(
        job.sweep.pyramid, &new.design.fine,
        ZOOMING if job.round and not peak.tilt else RIGID if job.fixed_scale else TILTING,
        &new.placed)
    if not job.round:
        # A thread or a knurl lies at another phase on every piece, but its shading does not.
        new.score = max(new.score, thumbnail_score(job.sweep.pyramid, &new.design.thumbnail,
                                                   new.placed) - THUMBNAIL_HANDICAP)
    if not side_of(new.placed) > peak.size / 2:  # it has collapsed onto one edge
        new.score = 0
    job.aligned[job.ahead[item]] = new


cdef void align_from(Trying* job, int first, float patience) noexcept nogil:
    """Align one peak and, for idle workers, the next that seem sure to be tried.

    Those are one at a place, and at no more new places than there is patience for.
    """
    cdef Place chosen[MOST_AHEAD]
    cdef const Place* place
    cdef const Peak* peak
    cdef Homography placed
    cdef int k, count = 0, most = MOST_AHEAD if idle_workers() else 1
    for k in range(first, min(first + LOOKED_OVER, job.peaks.count)):
        peak = job.peaks.peaks + k
        if not peak.score or job.aligned[k].design:
            continue
        placed = placed_at(job.sweep, peak)
        if place_of(chosen, count, placed, peak.size) < chosen + count or is_hidden(job, placed):
            continue
        place = place_of(job.places, job.place_count, placed, peak.size)
        patience -= k > first and not place.tries
        if patience < 0:
            break
        if not is_spent(job, place, placed):
            job.ahead[count], count = k, count + 1
            if count == most:
                break
    parallel_for(align_peak, job, count)


cdef int try_peaks(const PeakList* peaks, const Sweep* sweep, const Trials* trials,
                   Context* context, const Claims* claims, Candidate* found,
                   int most) noexcept nogil:
    """Align the unclaimed peaks, a few at each place, for as long as places come to something.

    Returns how many candidates it has listed.
    """
    cdef Trying job
    job.peaks, job.sweep, job.claims, job.found, job.count = peaks, sweep, claims, found, 0
    job.round, job.fixed_scale = peaks.poses.round, context.extractor.fixed_scale
    job.places, job.place_count, job.aligned = trials.places, 0, trials.aligned
    cdef float patience = RECOGNITION.failed_places * (
        4 if job.round else 0.5 if claims.count else 1)
    cdef int k, failures = 0, successes = 0, cleared = 0
    cdef Peak* peak
    cdef Place* place
    cdef Homography placed
    cdef const Candidate* new
    for k in range(peaks.count):
        peak, new = peaks.peaks + k, job.aligned + k
        if job.count >= most or raised(context.cancel):
            break
        if not peak.score:
            continue
        placed = placed_at(sweep, peak)
        if is_hidden(&job, placed):
            peak.score = 0
            continue
        place = place_of(job.places, job.place_count, placed, peak.size)
        job.place_count += place == job.places + job.place_count
        failures += not place.tries
        if failures > patience + successes // 2:
            break
        if is_spent(&job, place, placed):
            continue
        while cleared < min(k + LOOKED_OVER, peaks.count):
            job.aligned[cleared].design, cleared = NULL, cleared + 1
        if not new.design:
            align_from(&job, k, patience + successes // 2 - failures)
        context.report.work.scanned += 1
        peak.score = 0
        place.tries += 1 if new.score > REGISTRATION.worth_examining else 2
        if new.score > REGISTRATION.worth_examining and is_sound(new.placed) and not is_listed(
                &job, new.placed, PROPOSAL.same_peak / 4):
            found[job.count], job.count = new[0], job.count + 1
            if new.score > REGISTRATION.clear_contour:
                successes, failures = successes + (failures > 0), 0
    return job.count
