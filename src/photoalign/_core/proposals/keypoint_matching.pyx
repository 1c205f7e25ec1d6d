"""Proposing by keypoints: each votes for a look, and a look's matches agree on a homography."""

from libc.float cimport FLT_MAX
from libc.math cimport hypot, sqrt, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from photoalign._core.decide cimport top
from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.keypoints cimport Keypoint, detect, lay_out_detector
from photoalign._core.features.patch_descriptors cimport read, sized
from photoalign._core.imgproc.homography cimport (
    Homography, Point, apply, compose, inverse, is_sound, onto, stretch,
)
from photoalign._core.kernels cimport PA_DESCRIPTOR_WORDS, PA_MOST_KEYPOINTS, loops, pa_plane
from photoalign._core.prepare cimport LUMA, whole
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.registration.motion_model cimport (
    AFFINE, PROJECTIVE, SIMILARITY, Motion, add_shift, clear_motion, moved, solve_motion,
)
from photoalign._core.retrieval.class_votes cimport (
    add_matches, allocate_class_votes, start_class_votes,
)
from photoalign._core.retrieval.inverted_index cimport DIMENSIONS, cast_vote
from photoalign._core.retrieval.keypoint_pairs cimport Pair, mark_agreeing, pair_of
from photoalign._core.runtime.arena cimport raised, take_floats, take_ints
from photoalign._core.runtime.thread_pool cimport parallel_for
from photoalign._core.views.occlusion cimport is_claimed

cdef enum:
    MOST_MATCHES = 160
    RUN = 128  # of the probe's keypoints, which meet each look together
    APART = 40  # keypoint sizes, from which two places may be on different copies
    MAX_TILE_BLOCKS = 28  # of a view's keypoints, about those of its first sample, for each tile
    CLAIMED = 0x7FFFFFFF  # as a keypoint's best match


cdef struct Matching:
    Ballot* ballot
    const LookTable* table
    const volatile int* cancel


cdef Grid working_size(const pa_picture* picture) noexcept nogil:
    return sized(picture, min(PROPOSAL.keypoint_pixels, 2.0 * picture.height * picture.width))


cdef void lay_out_ballot(Ballot* ballot, const pa_picture* picture, int looks,
                         Arena* arena) noexcept nogil:
    cdef Grid size = working_size(picture)
    lay_out_detector(&ballot.detector, max(size.rows, TILE), max(size.columns, TILE), arena)
    allocate_class_votes(&ballot.class_votes, arena)
    ballot.nearest = take_ints(arena, PA_MOST_KEYPOINTS)
    ballot.best = take_ints(arena, PA_MOST_KEYPOINTS)
    ballot.best_look = take_ints(arena, PA_MOST_KEYPOINTS)
    ballot.likeness = take_floats(arena, PA_MOST_KEYPOINTS)
    ballot.votes, ballot.thorough = take_floats(arena, looks), False


cdef void match_look(Ballot* ballot, const Look* look, int first, int count) noexcept nogil:
    cdef int block_count = look.keypoint_blocks
    if ballot.is_tile:
        block_count = min(block_count, MAX_TILE_BLOCKS)
    loops.patches.nearest(look.descriptors, block_count,
                          ballot.detector.descriptors + first * PA_DESCRIPTOR_WORDS,
                          (count + 3) // 4 * 4, ballot.nearest + first)


cdef void match_run(void* matching, int run, int worker) noexcept nogil:
    cdef const Matching* job = <Matching*>matching
    cdef Ballot* ballot = job.ballot
    cdef int i, k, first = run * RUN, count = min(ballot.detector.count - first, RUN)
    for i in range(first, first + count):
        ballot.best[i] = CLAIMED * (ballot.best[i] == CLAIMED)
        ballot.best_look[i] = ballot.numbers[0]
    for k in range(ballot.count):
        if raised(job.cancel):
            break
        match_look(ballot, job.table.looks[ballot.numbers[k]], first, count)
        if not ballot.is_tile:
            add_matches(&ballot.class_votes, job.table, ballot.numbers[k], ballot.nearest, first,
                        first + count)
        for i in range(first, first + count):
            if ballot.nearest[i] > ballot.best[i]:
                ballot.best[i], ballot.best_look[i] = ballot.nearest[i], ballot.numbers[k]


cdef void consult_index(Ballot* ballot, const LookTable* table) noexcept nogil:
    cdef const uint8_t* descriptors = <const uint8_t*>ballot.detector.descriptors
    cdef int i
    memset(ballot.votes, 0, table.count * sizeof(float))
    for i in range(ballot.detector.count):
        if ballot.best[i] != CLAIMED:
            cast_vote(table.index, descriptors + i * DIMENSIONS, table.count, ballot.thorough,
                      ballot.votes)
    ballot.numbers = &ballot.shortlist[0]
    ballot.count = top(ballot.votes, table.count, LONGLISTED if ballot.thorough else SHORTLISTED,
                       ballot.shortlist)


cdef void vote(Ballot* ballot, const LookTable* table, const volatile int* cancel) noexcept nogil:
    """Each keypoint that is not claimed votes for the look that has its best match."""
    cdef Matching job = Matching(ballot, table, cancel)
    ballot.numbers, ballot.count = table.numbers, table.listed
    if table.index:
        consult_index(ballot, table)
    parallel_for(match_run, &job, (ballot.detector.count + RUN - 1) // RUN, ballot.count > 2)
    tally(ballot, table)
    if table.index and ballot.thorough:
        ballot.count = top(ballot.votes, table.count, SHORTLISTED, ballot.shortlist)


cdef void tally(Ballot* ballot, const LookTable* table) noexcept nogil:
    """A look's votes are counted against what its number of keypoints would win by chance."""
    cdef int i, k, cast = 0
    cdef float expected, blocks = 1e-9
    for k in range(table.count):
        ballot.votes[k] = -FLT_MAX
    for k in range(ballot.count):
        ballot.votes[ballot.numbers[k]] = 0
        blocks += table.looks[ballot.numbers[k]].keypoint_blocks
    for i in range(ballot.detector.count):
        ballot.votes[ballot.best_look[i]] += ballot.best[i] != CLAIMED
        cast += ballot.best[i] != CLAIMED
    for i in range(ballot.count):
        k = ballot.numbers[i]
        expected = cast * table.looks[k].keypoint_blocks / blocks
        ballot.votes[k] = (ballot.votes[k] - expected) / sqrtf(expected + 1)


cdef Keypoint in_picture(const Ballot* ballot, int number) noexcept nogil:
    cdef Keypoint point = ballot.detector.points[number]
    cdef float across = ballot.box.width / ballot.detector.image.width
    cdef float down = ballot.box.height / ballot.detector.image.height
    return Keypoint(ballot.box.left + point.x * across, ballot.box.top + point.y * down,
                    point.size * sqrtf(across * down), point.angle)


cdef void mark_claimed(Ballot* ballot, const Claims* claims) noexcept nogil:
    cdef Keypoint point
    cdef int i
    for i in range(ballot.detector.count):
        point = in_picture(ballot, i)
        if is_claimed(claims, Point(point.x, point.y), 0):
            ballot.best[i] = CLAIMED


cdef void discount_claimed(Ballot* ballot, const LookTable* table, const Claims* claims,
                           const volatile int* cancel) noexcept nogil:
    """Count again, without the keypoints that lie on objects already found."""
    mark_claimed(ballot, claims)
    if table.index:
        vote(ballot, table, cancel)
    else:
        tally(ballot, table)


cdef int list_pairs(Ballot* ballot, const Look* look, Pair* pairs) noexcept nogil:
    """The look's best matches. A keypoint of its own has one at each place, for each copy."""
    cdef int chosen[MOST_MATCHES]
    cdef int i, k, number, count = 0
    cdef Keypoint own, seen
    match_look(ballot, look, 0, ballot.detector.count)
    for i in range(ballot.detector.count):
        # A match that another look does better is probably that one's.
        ballot.likeness[i] = 2.0 * ballot.nearest[i] - ballot.best[i]
    for i in range(top(ballot.likeness, ballot.detector.count, MOST_MATCHES, chosen)):
        number, k = ballot.nearest[chosen[i]] % PA_MOST_KEYPOINTS, 0
        own, seen = look.keypoints[number], in_picture(ballot, chosen[i])
        while k < count and (pairs[k].number != number or hypot(
                pairs[k].seen.x - seen.x, pairs[k].seen.y - seen.y) > APART * seen.size):
            k += 1
        if k == count and own.size > 0 and ballot.best[chosen[i]] != CLAIMED:
            pairs[count], count = pair_of(own, seen, number), count + 1
    return count


cdef Homography fit(const Pair* pairs, int count, Homography placement, Point half,
                    double radius) noexcept nogil:
    """A step toward the inliers, with as much freedom as their number bears.

    The frame spans -half to half in units of `radius` pixels.
    """
    cdef Homography back = inverse(placement)
    cdef Motion motion
    cdef Point p, q
    cdef int k, inliers = 0
    for k in range(count):
        inliers += pairs[k].inlier
    cdef int unknowns = PROJECTIVE if inliers >= 14 else AFFINE if inliers >= 6 else SIMILARITY
    clear_motion(&motion)
    for k in range(count):
        if pairs[k].inlier:
            p = Point(pairs[k].own.x / radius - half.x, pairs[k].own.y / radius - half.y)
            q = apply(back, pairs[k].seen.x, pairs[k].seen.y)
            add_shift(&motion, unknowns, p, False, 1, (2 * q.x - 1) * half.x - p.x)
            add_shift(&motion, unknowns, p, True, 1, (2 * q.y - 1) * half.y - p.y)
    solve_motion(&motion, unknowns, 1e-4)
    return moved(placement, motion.values, half)


cdef Proposal consensus(const Look* look, int number, Pair* pairs, int count) noexcept nogil:
    """The placement that most pairs agree with, scored by how many do."""
    cdef int k, inliers, best = 0, most = 0, round
    for k in range(count):
        inliers = mark_agreeing(pairs, count, pairs + k)
        if inliers > most:
            best, most = k, inliers
    cdef double width = look.view.frame_width, height = look.view.frame_height
    cdef double radius = sqrt(width * height) / 2
    cdef Homography placement = stretch(width, height, 0, 0), turn = placement
    if most < PROPOSAL.least_inliers:
        return Proposal(0, number, placement)
    cdef Pair seed = pairs[best]
    mark_agreeing(pairs, count, &seed)
    turn.m[:] = [seed.c, -seed.s, seed.seen.x, seed.s, seed.c, seed.seen.y, 0, 0, 1]
    placement = compose(turn, stretch(width, height, -seed.own.x, -seed.own.y))
    cdef Point p
    for round in range(5):
        placement = fit(pairs, count, placement, Point(width / 2 / radius, height / 2 / radius),
                        radius)
        inliers = 0
        for k in range(count):
            p = apply(placement, pairs[k].own.x / width, pairs[k].own.y / height)
            pairs[k].inlier = ((p.x - pairs[k].seen.x) ** 2 + (p.y - pairs[k].seen.y) ** 2
                               < (max(12 - 3 * round, 3) * pairs[k].size) ** 2
                               and pairs[k].c * seed.c + pairs[k].s * seed.s > 0)
            inliers += pairs[k].inlier
    return Proposal(inliers * is_sound(compose(placement, onto(look.view.window))), number,
                    placement)


cdef void detect_in_box(Ballot* ballot, Extractor* extractor, Box box, Grid size) noexcept nogil:
    """Find the keypoints of a part of the image, read at that `size`."""
    ballot.box, ballot.detector.image = box, pa_plane(ballot.detector.image.data, size.rows,
                                                      size.columns, size.columns)
    read(extractor, box, 1, LUMA, &ballot.detector.image)
    if ballot.thorough and 4 * size.rows * size.columns < PROPOSAL.keypoint_pixels:
        detect(&ballot.detector, PROPOSAL.dense_zoom_step, <int>PROPOSAL.dense_tile)
    else:
        detect(&ballot.detector, FEATURE.probe_zoom_step, <int>FEATURE.keypoint_tile)
    memset(ballot.best, 0, ballot.detector.count * sizeof(int))


cdef void count_votes_in(Ballot* ballot, Extractor* extractor, const LookTable* table, Box box,
                         Grid size, const Claims* claims,
                         const volatile int* cancel) noexcept nogil:
    """Let the unclaimed keypoints of one tile vote."""
    detect_in_box(ballot, extractor, box, size)
    mark_claimed(ballot, claims)
    ballot.is_tile = True
    vote(ballot, table, cancel)


cdef void count_votes(Ballot* ballot, Extractor* extractor, const Probe* original,
                      const LookTable* table, const volatile int* cancel) noexcept nogil:
    """Let the keypoints of the whole image vote, for views and for classes."""
    cdef const pa_picture* picture = &extractor.probe.picture
    cdef float scale = <float>original.picture.width / picture.width
    cdef Keypoint point
    cdef int index
    detect_in_box(ballot, extractor, whole(picture), working_size(picture))
    for index in range(ballot.detector.count):
        point = in_picture(ballot, index)
        ballot.class_votes.keypoints[index] = Keypoint(scale * point.x, scale * point.y,
                                                       scale * point.size, point.angle)
    start_class_votes(&ballot.class_votes, original, ballot.detector.count)
    ballot.is_tile = False
    vote(ballot, table, cancel)


cdef void skip_voting(Ballot* ballot, const LookTable* table) noexcept nogil:
    ballot.detector.count = 0
    vote(ballot, table, NULL)


cdef int list_placements(Ballot* ballot, const Look* look, int number, Proposal* placements,
                         int most) noexcept nogil:
    """List where the keypoints put copies of one look, and count them."""
    cdef Pair pairs[MOST_MATCHES]
    cdef int k, copy, left, count = list_pairs(ballot, look, pairs)
    for copy in range(most):
        placements[copy], left = consensus(look, number, pairs, count), 0
        if placements[copy].score < PROPOSAL.least_inliers:
            return copy
        for k in range(count):
            pairs[left], left = pairs[k], left + (not pairs[k].inlier)
        count = left
    return most
