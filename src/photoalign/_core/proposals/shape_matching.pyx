"""Sweeping a coarse contour over the whole picture, at every turn and size.

The edge field's response to each of eight directions is stored as a plane of bytes, so one point of
a contour meets a whole vector of places in one addition (Hinterstoisser et al. 2012). The responses
are signed, so that clutter adds up to nothing.
"""

from libc.math cimport M_PI, atan2f, ceil, cos, hypotf, log2, lrintf, pow, sin, sqrt
from libc.string cimport memcpy, memmove, memset

from photoalign._core.features.orientation_field cimport (
    find_directions, height_of, image_of, lay_out_field, width_of,
)
from photoalign._core.imgproc.homography cimport Point, compose, stretch, turn_about
from photoalign._core.imgproc.warp cimport warp_from
from photoalign._core.kernels cimport (
    PA_DIRECTIONS, PA_FIRST_POINTS, PA_SWEEP_RUN, PA_SWEPT_POINTS, loops, pa_plane, pa_stencil,
)
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.registration.contour_alignment cimport level_for
from photoalign._core.runtime.arena cimport raised, take, take_ints
from photoalign._core.runtime.thread_pool cimport parallel_for, team_size
from photoalign._core.views.view_model cimport MOST_DESIGNS, EdgePoint

cdef enum:
    STEPS = 4  # sizes to an octave
    MOST_TURNS = 64
    TILTS = 4  # directions
    MARGIN = 40  # field pixels that a contour may reach from its middle, if its sides are 16 to 1
    SIDE_MARGIN = 12  # beside each row; a longer contour wraps around, and meets clutter there
    CHUNK = 4 * PA_SWEEP_RUN  # places whose responses stay in the cache while the contour turns
    MOST_PEAKS = 1 << 14  # of a pass, which is every turn at one size and tilt
    PASSES = 6  # that are made at once
    BELOW_LAST = 4  # once enough peaks have been found, the bar is this far below the last of them

cdef double FINEST = 1.4  # field pixel, in the picture's

SIDE, POINTS, DESIGNS = SWEEP_SIDE, PA_SWEPT_POINTS, MOST_DESIGNS


cdef void lay_out_sweep(Sweep* sweep, Box frame, Sizes sizes, Arena* arena) noexcept nogil:
    cdef double finest = max(sizes.least / SWEEP_SIDE, FINEST)
    cdef Responses* level
    cdef int k
    sweep.count = min(max(<int>ceil(STEPS * log2(sizes.most / SWEEP_SIDE / finest)), 0) + 1,
                      MOST_SIZES)
    for k in range(sweep.count):
        level = &sweep.levels[k]
        level.pixel = finest * pow(2, <double>k / STEPS)
        level.grid = Grid(<int>ceil(frame.height / level.pixel / 4),
                          <int>ceil(frame.width / level.pixel / 4))
        level.stride = width_of(level.grid) + SIDE_MARGIN
        level.length = (height_of(level.grid) * level.stride // PA_SWEEP_RUN + 1) * PA_SWEEP_RUN
        level.pitch = level.length + (MARGIN + 1) * level.stride + MARGIN
        level.memory = <signed char*>take(arena, (PA_DIRECTIONS + 1) * level.pitch)
    for k in range(team_size()):
        lay_out_sweeper(&sweep.sweepers[k], &sweep.levels[0], arena)


cdef void lay_out_sweeper(Sweeper* sweeper, const Responses* finest, Arena* arena) noexcept nogil:
    lay_out_field(&sweeper.field, finest.grid, arena)
    sweeper.hits = take_ints(arena, CHUNK)
    sweeper.peaks = <Peak*>take(arena, MOST_PEAKS * sizeof(Peak))
    sweeper.sorted = <Peak*>take(arena, MOST_PEAKS * sizeof(Peak))
    sweeper.taken = <uint64_t*>take(arena,
                                    (finest.length + 2 * finest.stride + 2) * sizeof(uint64_t))
    sweeper.gathered = <Peak*>take(arena, (PASSES + 1) * MOST_RANKED * sizeof(Peak))


cdef void make_level(void* job, int number, int worker) noexcept nogil:
    cdef Sweep* sweep = <Sweep*>job
    cdef Responses* level = &sweep.levels[number]
    cdef EdgeField* field = &sweep.sweepers[worker].field
    cdef pa_plane image = image_of(field, level.grid)
    cdef double pixel = level.pixel / 2
    cdef int y, width = width_of(level.grid)
    warp_from(level_for(sweep.pyramid, pixel), sweep.pyramid.frame,
              stretch(image.width * pixel, image.height * pixel, -pixel, -pixel), &image)
    find_directions(field, level.grid, NULL, False)
    memset(level.memory, 0, (PA_DIRECTIONS + 1) * level.pitch)
    level.planes = level.memory + (level.pitch - level.length)
    for y in range(height_of(level.grid)):
        loops.edges.respond(field.planes[0] + y * width, field.planes[1] + y * width, width,
                            level.planes + y * level.stride, level.pitch)


cdef void make_responses(Sweep* sweep, const Pyramid* pyramid) noexcept nogil:
    sweep.pyramid = pyramid
    parallel_for(make_level, sweep, sweep.count)


cdef Homography tilting(int tilt) noexcept nogil:
    """A foreshortening that keeps the area. Tilt 0 is none."""
    cdef double squeeze = sqrt(PROPOSAL.swept_tilt) if tilt else 1
    cdef double angle = M_PI * tilt / TILTS
    return compose(turn_about(Point(0, 0), angle, 1), compose(
        stretch(squeeze, 1 / squeeze, 0, 0), turn_about(Point(0, 0), -angle, 1)))


cdef Homography placed_at(const Sweep* sweep, const Peak* peak) noexcept nogil:
    cdef const Responses* level = &sweep.levels[peak.level]
    cdef Homography turned = turn_about(Point(0, 0), 2 * M_PI * peak.turn / peak.turns, peak.size)
    return compose(stretch(1, 1, (peak.place % level.stride + 0.5) * level.pixel,
                           (peak.place // level.stride + 0.5) * level.pixel),
                   compose(turned, tilting(peak.tilt)))


cdef struct Shape:
    # A contour at one tilt, with each normal's angle in eighths of half a turn.
    float x[PA_SWEPT_POINTS]
    float y[PA_SWEPT_POINTS]
    float direction[PA_SWEPT_POINTS]
    float radius


cdef void tilt_contour(const Contour* contour, int tilt, Shape* shape) noexcept nogil:
    cdef Homography a = tilting(tilt)
    cdef const EdgePoint* p
    cdef int k
    shape.radius = 0
    for k in range(PA_SWEPT_POINTS):
        p = contour.points + k % contour.count
        shape.x[k], shape.y[k] = a.m[0] * p.x + a.m[1] * p.y, a.m[3] * p.x + a.m[4] * p.y
        shape.direction[k] = <float>(PA_DIRECTIONS / M_PI) * atan2f(
            a.m[0] * p.ny - a.m[1] * p.nx, a.m[4] * p.nx - a.m[3] * p.ny) + PA_DIRECTIONS
        shape.radius += hypotf(shape.x[k], shape.y[k]) / PA_SWEPT_POINTS


cdef void cut_stencil(const Shape* shape, const Responses* level, const Peak* pose,
                      pa_stencil* stencil) noexcept nogil:
    cdef double angle = 2 * M_PI * pose.turn / pose.turns, side = pose.size / level.pixel
    cdef float c = side * cos(angle), s = side * sin(angle)
    cdef float turn = 2.0 * PA_DIRECTIONS * pose.turn / pose.turns + 0.5, middle = MARGIN + 0.5
    cdef int k, x, y, stride = level.stride, pitch = <int>level.pitch
    for k in range(PA_SWEPT_POINTS):
        x = min(max(<int>(c * shape.x[k] - s * shape.y[k] + middle), 0), 2 * MARGIN) - MARGIN
        y = min(max(<int>(s * shape.x[k] + c * shape.y[k] + middle), 0), 2 * MARGIN) - MARGIN
        stencil.offsets[k] = (<int>(shape.direction[k] + turn) & (PA_DIRECTIONS - 1)) * pitch + (
            y * stride + x)


cdef int sort_peaks(const Peak* peaks, int count, int most, Peak* sorted) noexcept nogil:
    """List up to `most`, best first, by counting. Returns how many."""
    cdef int starts[TOP_SCORE + 2]
    cdef int k, place
    memset(starts, 0, sizeof(starts))
    for k in range(count):
        starts[TOP_SCORE + 1 - peaks[k].score] += 1
    for k in range(TOP_SCORE + 1):
        starts[k + 1] += starts[k]
    for k in range(count):
        place = starts[TOP_SCORE - peaks[k].score]
        starts[TOP_SCORE - peaks[k].score] += 1
        if place < most:
            sorted[place] = peaks[k]
    return min(count, most)


cdef int thin_peaks(const Sweeper* sweeper, const Responses* level, int count,
                    Peak* best) noexcept nogil:
    """List the best of the sweeper's peaks that have no better neighbour, and count them."""
    cdef uint64_t* taken = sweeper.taken + level.stride + 1
    cdef uint64_t near
    cdef const Peak* peak
    cdef int i, k, kept = 0
    sort_peaks(sweeper.peaks, count, count, sweeper.sorted)
    for k in range(count):
        taken[sweeper.sorted[k].place] = 0
    for k in range(count):
        peak = sweeper.sorted + k
        if not taken[peak.place] >> peak.turn & 1:
            best[kept], kept = peak[0], kept + 1
            if kept == MOST_RANKED:
                break
        near = 0
        for i in range(3):
            near |= (<uint64_t>1) << (peak.turn + peak.turns + i - 1) % peak.turns
        for i in range(9):
            taken[peak.place + (i // 3 - 1) * level.stride + i % 3 - 1] |= near
    return kept


cdef int drop_weak_peaks(const Sweeper* sweeper, int count, int* bar) noexcept nogil:
    """Raise the bar until half of the room is free. Returns the new count."""
    cdef int k, kept = 0
    sort_peaks(sweeper.peaks, count, count, sweeper.sorted)
    bar[0] = sweeper.sorted[MOST_PEAKS // 2].score
    for k in range(count):
        if sweeper.peaks[k].score > bar[0]:
            sweeper.peaks[kept], kept = sweeper.peaks[k], kept + 1
    return kept


cdef int sweep_level(const Sweeper* sweeper, const Responses* level, const Shape* shape, Peak pose,
                     int tried, int bar) noexcept nogil:
    """List the peaks of the first `tried` turns at one size and tilt, and count them."""
    cdef pa_stencil stencils[MOST_TURNS]
    cdef int k, chunk, turn, hits, count = 0
    for turn in range(tried):
        pose.turn = turn
        cut_stencil(shape, level, &pose, stencils + turn)
    for chunk in range((level.length + CHUNK - 1) // CHUNK):
        for turn in range(tried):
            if count > MOST_PEAKS - CHUNK:
                count = drop_weak_peaks(sweeper, count, &bar)
            stencils[turn].bar = bar
            stencils[turn].first_bar = <int>(PROPOSAL.early_share * bar * PA_FIRST_POINTS
                                             / PA_SWEPT_POINTS)
            hits = loops.edges.sweep(level.planes + chunk * CHUNK, stencils + turn,
                                     min(level.length - chunk * CHUNK, CHUNK), sweeper.hits)
            for k in range(hits):
                pose.turn, pose.score = turn, sweeper.hits[k] % 128
                pose.place = chunk * CHUNK + sweeper.hits[k] // 128
                sweeper.peaks[count] = pose
                count += pose.place % level.stride < width_of(level.grid)
    return count


cdef struct Passes:
    const Sweep* sweep
    Poses poses
    Shape shapes[1 + TILTS]
    int tilts, steps, bar
    int first  # of those that are being made; they go from the smallest size up
    Peak* peaks  # MOST_RANKED for each of them
    int counts[PASSES]


cdef void make_pass(void* passes, int number, int worker) noexcept nogil:
    cdef Passes* job = <Passes*>passes
    cdef const Sweep* sweep = job.sweep
    cdef Sizes sizes = job.poses.sizes
    cdef Peak pose
    cdef int step = (job.first + number) // job.tilts
    pose.tilt = (job.first + number) % job.tilts
    pose.size = sizes.least * pow(sizes.most / sizes.least, <double>step / max(job.steps, 1))
    pose.level = min(max(lrintf(STEPS * log2(pose.size / SWEEP_SIDE / sweep.levels[0].pixel)), 0),
                     sweep.count - 1)
    cdef const Shape* shape = &job.shapes[pose.tilt]
    cdef int tried = min(max(<int>(2 * M_PI * SWEEP_SIDE * shape.radius / PROPOSAL.turn_step), 16),
                         MOST_TURNS)
    pose.turns = tried
    if job.poses.round:
        pose.turns, tried = 16, 8 if pose.tilt else 1
    cdef const Sweeper* sweeper = &sweep.sweepers[worker]
    cdef const Responses* level = &sweep.levels[pose.level]
    cdef int count = sweep_level(sweeper, level, shape, pose, tried, job.bar)
    job.counts[number] = thin_peaks(sweeper, level, count, job.peaks + number * MOST_RANKED)


cdef int sweep_contour(const Sweep* sweep, const Contour* contour, Poses poses, int worker,
                       const volatile int* cancel, Peak* best) noexcept nogil:
    """List a contour's best peaks, in order, and count them."""
    cdef Peak* gathered = sweep.sweepers[worker].gathered
    cdef Passes job
    cdef int k, passes, count = 0
    job.sweep, job.poses, job.first, job.peaks = sweep, poses, 0, gathered + MOST_RANKED
    job.tilts = 0 if not contour.count else 1 if not poses.tilted else (
        2 if poses.round else 1 + TILTS)
    job.steps = <int>ceil(STEPS * log2(poses.sizes.most / poses.sizes.least) - 0.01)
    job.bar = <int>(4 * PA_SWEPT_POINTS * max(PROPOSAL.sweep_share * contour.strength,
                                              PROPOSAL.sweep_floor))
    for k in range(job.tilts):
        tilt_contour(contour, k, &job.shapes[k])
    while job.first < job.tilts * (job.steps + 1) and not raised(cancel):
        passes = min(job.tilts * (job.steps + 1) - job.first, PASSES)
        parallel_for(make_pass, &job, passes)
        memcpy(gathered, best, count * sizeof(Peak))
        for k in range(passes):
            memmove(gathered + count, job.peaks + k * MOST_RANKED, job.counts[k] * sizeof(Peak))
            count += job.counts[k]
        count, job.first = sort_peaks(gathered, count, MOST_RANKED, best), job.first + passes
        if count == MOST_RANKED:
            job.bar = max(job.bar, best[count - 1].score - BELOW_LAST)
    return count
