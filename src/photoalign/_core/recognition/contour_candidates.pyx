"""Proposing by contours: every place in the picture where some look's contour lies on edges.

Keypoints elect the looks of a large gallery, and place those that are tilted or covered. A sweep
finds every copy, textured or not. Round objects share one sweep, of a circle.
"""

from libc.math cimport INFINITY, M_PI, ceil, cos, hypot, sin, sqrt
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from photoalign._core.decide cimport top
from photoalign._core.features.keypoints cimport Detector
from photoalign._core.features.patch_descriptors cimport Grid
from photoalign._core.imgproc.homography cimport Point, apply, compose, inverse, stretch, turn_about
from photoalign._core.prepare cimport whole
from photoalign._core.proposals.anchors cimport turn_looks
from photoalign._core.proposals.gradient_thumbnails cimport thumbnail_score
from photoalign._core.proposals.keypoint_matching cimport (
    ELECTED, TILE, count_votes, count_votes_in, list_placements,
)
from photoalign._core.proposals.proposal_list cimport Proposal, offer
from photoalign._core.proposals.shape_matching cimport (
    MOST_RANKED, Poses, lay_out_sweep, make_responses,
)
from photoalign._core.recognition.context cimport hear_team, in_scale
from photoalign._core.recognition.contour_peaks cimport (
    A_CIRCLE, lay_out_trials, list_peaks, try_peaks,
)
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.verification cimport is_at_hand
from photoalign._core.registration.contour_alignment cimport (
    CONTOUR_SIDE, RIGID, TILTING, agreement, align_contour, build_pyramid, lay_out_pyramid,
    nearest_design,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.retrieval.extents cimport Sizes, side_in_frame, sizes_in, sizes_of, to_contour
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.arena cimport raised, take
from photoalign._core.runtime.thread_pool cimport parallel_for, team_size
from photoalign._core.views.view_model cimport CIRCLE, DESIGN_PART, Anchor, Contour, EdgePoint, Look

cdef enum:
    MOST_TILTED = 8  # looks are swept at tilts too if there are no more, as are all the plain ones
    EACH_ROUND = 16  # looks, if there are too many to sweep them all
    MOST_COPIES = 8  # of one look that keypoints may place
    TILE_OVERLAP = 32  # pixels, of which half have no keypoints
    TILES = 48  # that vote at once
    TILE_ROOM = ELECTED * MOST_COPIES
    CIRCLE_POINTS = 96

cdef double SAME_SIZE = 1.08
cdef double MOST_PIXELS = 2.0 ** 23  # of the pyramid's first level

cdef EdgePoint RIM[CIRCLE_POINTS]
cdef Design ROUND


cdef void trace_circle() noexcept:
    cdef double angle
    cdef int k
    for k in range(CIRCLE_POINTS):
        angle = k * M_PI * (3 - sqrt(5))  # the golden angle spreads any first few evenly
        RIM[k] = EdgePoint(cos(angle) / 2, sin(angle) / 2, cos(angle), sin(angle))
    ROUND.coarse = ROUND.fine = Contour(&RIM[0], CIRCLE_POINTS, 0)


trace_circle()


cdef struct Round:
    Candidates* candidates
    Context* context
    int first_look


cdef struct Tiling:
    Candidates* candidates
    Context* context
    const Claims* claims
    Box box  # of the first tile
    Grid size, tiles  # of each, as it is read, and how many there are
    int first  # of those that are voting
    int counts[TILES]


cdef Candidates* lay_out_candidates(const Context* context, Box probe, const pa_picture* base,
                                    double smallest, Arena* arena) noexcept nogil:
    """No object is sought below the `smallest` share of the picture's side."""
    cdef Candidates measured
    cdef Candidates* taken = <Candidates*>take(arena, sizeof(Candidates))
    cdef Candidates* candidates = taken if taken else &measured
    cdef Sizes sizes = sizes_in(context.table, probe, context.scales)
    cdef double coarsest = sqrt(probe.height * probe.width / MOST_PIXELS)
    candidates.probe = probe
    candidates.smallest = max(sizes.least, smallest * sqrt(probe.height * probe.width),
                              2 * RETRIEVAL.least_side * coarsest * (coarsest > 0.5))
    sizes = Sizes(candidates.smallest / context.shrunk,
                  max(sizes.most, candidates.smallest) / context.shrunk)
    lay_out_pyramid(&candidates.pyramid, base, max(1.2 * sizes.least / CONTOUR_SIDE, 1), arena)
    lay_out_sweep(&candidates.sweep, whole(base), sizes, arena)
    cdef size_t lists = min(context.table.count, MOST_SWEPT) * MOST_DESIGNS + 1 + MOST_RESWEPT
    candidates.peaks = <Peak*>take(arena, lists * MOST_RANKED * sizeof(Peak))
    lay_out_trials(&candidates.trials, arena)
    candidates.tiled = <Candidate*>take(arena, TILES * TILE_ROOM * sizeof(Candidate))
    candidates.best = <Candidate*>take(arena, MOST_CANDIDATES * sizeof(Candidate))
    return taken


cdef inline bint is_round(const Look* look) noexcept nogil:
    """Whether a circle places it, and only its face tells its turn."""
    return look.anchors[<int>CIRCLE].spectrum != NULL and look.masked and not look.plain


cdef bint is_bounded_by_circle(const Look* look) noexcept nogil:
    """Whether the circle is the outline. It may be a faint ring inside a gear's teeth."""
    cdef const Contour* contour = &look.designs[0].fine
    cdef const Anchor* circle = &look.anchors[<int>CIRCLE]
    cdef Point centre = apply(to_contour(look), circle.x / look.view.frame_width,
                              circle.y / look.view.frame_height)
    cdef double radius = 1.2 * circle.radius / side_in_frame(&look.view)
    cdef int index, outside_count = 0
    for index in range(contour.count):
        outside_count += hypot(contour.points[index].x - centre.x,
                               contour.points[index].y - centre.y) > radius
    return 4 * outside_count <= contour.count


cdef void add_list(Candidates* candidates, const Context* context, int number, const Design* design,
                   Sizes sizes, bint tilted) noexcept nogil:
    """For one design of a look, or the circle, to be swept."""
    sizes.least = max(sizes.least, candidates.smallest)
    sizes = Sizes(sizes.least / context.shrunk, max(sizes.most, sizes.least) / context.shrunk)
    cdef Poses poses = Poses(sizes, number == A_CIRCLE,
                             tilted and not context.extractor.fixed_scale)
    candidates.lists[candidates.list_count] = PeakList(
        number, design, poses, candidates.peaks + candidates.list_count * MOST_RANKED, 0)
    candidates.list_count += 1


cdef int place_by_keypoints(const Pyramid* pyramid, Context* context, int number,
                            Candidate* placed) noexcept nogil:
    """List the copies of one look, and count them."""
    cdef const Look* look = context.table.looks[number]
    cdef Proposal placements[MOST_COPIES]
    cdef Candidate new
    cdef int k, count = 0
    for k in range(list_placements(&context.ballot, look, number, placements, MOST_COPIES)):
        if not is_at_hand(context, number, DESIGN_PART):
            break
        new = Candidate(0, number, <int>placements[k].score, NULL, compose(
            in_scale(context, look, placements[k].placement), inverse(to_contour(look))))
        new.design = nearest_design(pyramid, look, new.placed)
        new.score = agreement(pyramid, &new.design.fine, new.placed, NULL).found
        if new.score > REGISTRATION.worth_examining or new.inliers >= RECOGNITION.clear_inliers:
            placed[count], count = new, count + 1
    return count


cdef void append(Candidates* candidates, const Candidate* more, int count) noexcept nogil:
    count = min(count, MOST_CANDIDATES - candidates.count)
    memcpy(candidates.best + candidates.count, more, count * sizeof(Candidate))
    candidates.count += count


cdef void offer_candidate(Context* context, const Candidate* candidate,
                          Proposals* proposals) noexcept nogil:
    cdef const Look* look = context.table.looks[candidate.number]
    offer(proposals, &look.view, Proposal(max(candidate.score, 0) + 1e-3, candidate.number,
                                          compose(candidate.placed, to_contour(look))))


cdef void turn_on_circle(Context* context, const Candidate* circle, double share,
                         Proposals* proposals) noexcept nogil:
    """Offer the best turns of the round looks, on that share of a circle's radius."""
    turn_looks(&context.anchors, &context.extractor, context.table, CIRCLE,
               compose(circle.placed, stretch(share / 2, share / 2, 0, 0)), proposals,
               context.cancel)


cdef float best_thumbnail(const Pyramid* pyramid, const Look* look, Homography placed,
                          const Design** design) noexcept nogil:
    cdef float alike, most = -2
    cdef int k
    for k in range(look.design_count):
        alike = thumbnail_score(pyramid, &look.designs[k].thumbnail, placed)
        if alike > most:
            design[0] = &look.designs[k]
            most = alike
    return most


cdef void offer_rivals(const Candidates* candidates, const Context* context, int number,
                       Homography placement, Proposals* proposals) noexcept nogil:
    """Offer the look-alikes of a look where it lies. Their own sweeps may have passed over them."""
    cdef const LookTable* table = context.table
    cdef const Look* look = table.looks[number]
    cdef const Design* design = NULL
    cdef Homography tried, placed = compose(placement, inverse(to_contour(look)))
    cdef float alike, least = RECOGNITION.site_share * max(
        best_thumbnail(&candidates.pyramid, look, placed, &design), RECOGNITION.rival_thumbnail)
    cdef int k, quarter
    for k in range(candidates.swept_count):
        look = table.looks[candidates.swept[k]]
        for quarter in range(0 if table.owners[candidates.swept[k]] == table.owners[number] else 4):
            tried = compose(placed, turn_about(Point(0, 0), quarter * M_PI / 2, 1))
            alike = best_thumbnail(&candidates.pyramid, look, tried, &design)
            if alike > least:
                align_contour(&candidates.pyramid, &design.fine,
                              RIGID if context.extractor.fixed_scale else TILTING, &tried)
                offer(proposals, &look.view,
                      Proposal(alike, candidates.swept[k], compose(tried, to_contour(look))))


cdef int by_score(const void* a, const void* b) noexcept nogil:
    cdef const Candidate* first = <const Candidate*>a
    cdef const Candidate* second = <const Candidate*>b
    return (first.score < second.score) - (first.score > second.score) or (
        first.number - second.number)


cdef int elect(Candidates* candidates, Context* context, int most) noexcept nogil:
    """Add to the looks that are sought, and return the first of the new ones.

    All are sought, up to `most`. Otherwise keypoints elect some, but a plain or round look
    wins no votes, so it needs none while there is room.
    """
    cdef const LookTable* table = context.table
    cdef float* votes = context.ballot.votes
    cdef int k, first = candidates.swept_count, count = most if table.count <= most else EACH_ROUND
    for k in range(table.count if not first and (table.anchored[0] or table.anchored[1]) else 0):
        if count < most and (table.looks[k].plain or is_round(table.looks[k])):
            votes[k], count = INFINITY, count + 1
    for k in range(first):
        votes[candidates.swept[k]] = -INFINITY
    count = min(count, table.count - first, MOST_SWEPT - first)
    if count:
        candidates.swept_count += top(votes, table.count, count, candidates.swept + first)
    return first


cdef bint has_bold_contour(const Candidates* candidates, const LookTable* table,
                           int swept_index) noexcept nogil:
    """Whether any swept view of the same class has a contour that a sweep can see."""
    cdef const Look* view
    cdef int position, index, design
    for position in range(candidates.swept_count):
        index = candidates.swept[position]
        view = table.looks[index]
        if table.owners[index] == table.owners[candidates.swept[swept_index]]:
            for design in range(view.design_count):
                if view.designs[design].coarse.strength >= RECOGNITION.bold_contour:
                    return True
    return False


cdef void add_lists(Candidates* candidates, Context* context, int first) noexcept nogil:
    cdef const Look* look
    cdef Sizes sizes, circles = Sizes(INFINITY, 0)
    cdef double across
    cdef int k, design
    for k in range(first, candidates.swept_count):
        look = context.table.looks[candidates.swept[k]]
        sizes = sizes_of(look, candidates.probe, context.scales)
        if is_round(look):
            across = 2 * look.anchors[<int>CIRCLE].radius / side_in_frame(&look.view)
            circles = Sizes(min(circles.least, across * sizes.least),
                            max(circles.most, across * sizes.most))
        if not (is_round(look) and is_bounded_by_circle(look)):
            for design in range(look.design_count):
                add_list(candidates, context, candidates.swept[k], &look.designs[design], sizes,
                         look.plain or context.table.count <= MOST_TILTED)
            if not look.plain and not has_bold_contour(candidates, context.table, k):
                candidates.faintest = min(candidates.faintest, sizes.least)
    if circles.most and not first:
        add_list(candidates, context, A_CIRCLE, &ROUND, circles, True)


cdef void expect_copies(Candidates* candidates, const Context* context, const Design* design,
                        double side) noexcept nogil:
    """Have the next round sweep a design at the size at which it was found, if its list is full.

    Small sizes have so many more places that their chance peaks may have crowded the copies out.
    """
    cdef const PeakList* each
    cdef int k, number = A_CIRCLE
    for k in range(candidates.list_count if candidates.reswept < MOST_RESWEPT else 0):
        each = &candidates.lists[k]
        if each.design == design and each.poses.sizes.least <= side <= each.poses.sizes.most:
            if each.poses.sizes.most < SAME_SIZE ** 3 * each.poses.sizes.least:
                return
            number = each.number if each.count == MOST_RANKED else number
    if number != A_CIRCLE:
        side *= context.shrunk
        add_list(candidates, context, number, design, Sizes(side / SAME_SIZE, side * SAME_SIZE),
                 False)
        candidates.reswept += 1


cdef void read_frame(void* round, int item, int worker) noexcept nogil:
    """For the sweeps, and then for the keypoints."""
    cdef Round* job = <Round*>round
    cdef Context* own = job.context.team[worker]
    if item:
        count_votes(&job.context.ballot, &own.extractor, &own.original, own.table, own.cancel)
    else:
        build_pyramid(&job.candidates.pyramid, &own.extractor)
        make_responses(&job.candidates.sweep, &job.candidates.pyramid)


cdef void start_candidates(Candidates* candidates, Context* context, bint voting) noexcept nogil:
    """With `voting`, the votes are counted meanwhile."""
    cdef Round job = Round(candidates, context, 0)
    candidates.count = candidates.swept_count = candidates.list_count = 0
    candidates.lists_swept = candidates.reswept = 0
    candidates.faintest = INFINITY
    parallel_for(read_frame, &job, 1 + voting)
    hear_team(context)


cdef void seek_looks(void* round, int item, int worker) noexcept nogil:
    """First all of them by keypoints, and then each design by its sweep."""
    cdef Round* job = <Round*>round
    cdef Candidates* candidates = job.candidates
    cdef Candidate placed[MOST_COPIES]
    cdef int k
    if item:
        list_peaks(&candidates.lists[candidates.lists_swept + item - 1], &candidates.sweep, worker,
                   job.context.cancel)
    elif job.context.ballot.detector.count:
        for k in range(job.first_look, candidates.swept_count):
            append(candidates, placed, place_by_keypoints(&candidates.pyramid, job.context,
                                                          candidates.swept[k], placed))


cdef void add_candidates(Candidates* candidates, Context* context,
                         const Claims* claims, int most) noexcept nogil:
    """Add a round's candidates from what is unclaimed, once the votes have been counted.

    The report may come to want some looks' designs.
    """
    cdef int k, old = candidates.count
    cdef int first = elect(candidates, context, most)
    for k in range(first, candidates.swept_count):
        is_at_hand(context, candidates.swept[k], DESIGN_PART)
    if context.report.wanted_count:
        return
    cdef Round job = Round(candidates, context, first)
    add_lists(candidates, context, first)
    parallel_for(seek_looks, &job, 1 + candidates.list_count - candidates.lists_swept)
    candidates.lists_swept = candidates.list_count
    for k in range(candidates.list_count):
        candidates.count += try_peaks(
            &candidates.lists[k], &candidates.sweep, &candidates.trials, context, claims,
            candidates.best + candidates.count, MOST_CANDIDATES - candidates.count)
    qsort(candidates.best + old, candidates.count - old, sizeof(Candidate), by_score)


cdef void vote_in_tile(void* tiling, int item, int worker) noexcept nogil:
    cdef Tiling* job = <Tiling*>tiling
    cdef Context* own = job.context.team[worker]
    cdef Box box = job.box, frame = job.claims.frame
    cdef int elected[ELECTED]
    cdef int k, tile = job.first + item, rows = job.tiles.rows, columns = job.tiles.columns
    job.counts[item] = 0
    if raised(own.cancel):
        return
    box.top = (frame.height - box.height) * (tile // columns) / max(rows - 1, 1)
    box.left = (frame.width - box.width) * (tile % columns) / max(columns - 1, 1)
    count_votes_in(&own.ballot, &own.extractor, own.table, box, job.size, job.claims, own.cancel)
    for k in range(top(own.ballot.votes, own.table.count, ELECTED, elected)):
        job.counts[item] += place_by_keypoints(
            &job.candidates.pyramid, own, elected[k],
            job.candidates.tiled + item * TILE_ROOM + job.counts[item])


cdef bint add_by_tiles(Candidates* candidates, Context* context, const Claims* claims,
                       double most_pixels) noexcept nogil:
    """Add what finer keypoints place, a tile at a time. False if none would be finer, or needed.

    An object that has fine texture and little else leaves no mark at a sweep's resolution.
    """
    cdef Box frame = claims.frame
    cdef double area = frame.height * frame.width
    cdef double pixel = max(candidates.faintest / context.shrunk / RECOGNITION.keypoint_side,
                            sqrt(area / most_pixels), 0.5)
    cdef const Detector* voted = &context.ballot.detector
    if pixel == INFINITY or voted.count and area < 1.4 * pixel ** 2 * (
            voted.image.height * voted.image.width):
        return False
    cdef double side = TILE * pixel, step = (TILE - TILE_OVERLAP) * pixel
    cdef Tiling job
    job.candidates, job.context, job.claims, job.first = candidates, context, claims, 0
    job.box = Box(0, 0, min(side, frame.height), min(side, frame.width))
    job.size = Grid(max(<int>(job.box.height / pixel), 2), max(<int>(job.box.width / pixel), 2))
    job.tiles = Grid(1 + <int>ceil((frame.height - job.box.height) / step),
                     1 + <int>ceil((frame.width - job.box.width) / step))
    cdef int k, count, old = candidates.count
    for k in range(team_size()):
        context.team[k].table = context.table
    while job.first < job.tiles.rows * job.tiles.columns:
        count = min(job.tiles.rows * job.tiles.columns - job.first, TILES)
        parallel_for(vote_in_tile, &job, count)
        for k in range(count):
            append(candidates, candidates.tiled + k * TILE_ROOM, job.counts[k])
        job.first += count
    hear_team(context)
    qsort(candidates.best + old, candidates.count - old, sizeof(Candidate), by_score)
    return True
