"""Proposing by anchors: a circle or a blob gives the centre and the size, and rings give the turn.

It finds plain and shiny parts, on which keypoints fail, at a cost that no scale or place adds to.
"""

from libc.math cimport sqrt

from photoalign._core.features.circles cimport Circle, find_circles, take_circle_scratch
from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.foreground cimport Blob, find_blobs, lay_out_foreground
from photoalign._core.features.orientation_field cimport (
    extract_edges, image_of, lay_out_field, orient, width_of,
)
from photoalign._core.features.patch_descriptors cimport (
    COARSE_EDGES, POLAR_CELLS, Grid, read_whole, sized,
)
from photoalign._core.features.polar_spectrum cimport SPECTRUM, Turn, best_turn, polar_transform
from photoalign._core.imgproc.homography cimport Point, compose, stretch, turn_about
from photoalign._core.kernels cimport pa_plane
from photoalign._core.proposals.proposal_list cimport Proposal, bar, offer
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.runtime.arena cimport raised, take_floats
from photoalign._core.runtime.thread_pool cimport parallel_for
from photoalign._core.views.view_model cimport BLOB, CIRCLE, Anchor, Look

cdef enum:
    MOST_SHIFTS = 21  # of the centre: five by five, less the corners
    MOST_BLOBS = 3
    BLOB_PIXELS = 96 * 96
    # Circles are sought in a field of this many cells, and if none is clear, in a finer one.
    WIDE_CELLS = 16 * 16
    CLOSE_CELLS = 40 * 40

BLOB_BUDGET, RING_CELLS = BLOB_PIXELS, POLAR_CELLS


cdef struct Centres:
    const AnchorSearch* search
    Point shifts[MOST_SHIFTS]


cdef void lay_out_anchors(AnchorSearch* search, const pa_picture* picture,
                          Arena* arena) noexcept nogil:
    cdef Grid largest = sized(picture, CLOSE_CELLS), small = sized(picture, BLOB_PIXELS)
    largest = Grid(max(largest.rows, POLAR_CELLS), max(largest.columns, POLAR_CELLS))
    lay_out_field(&search.field, largest, arena)
    lay_out_foreground(&search.foreground, small.rows, small.columns, arena)
    search.circle_scratch = take_circle_scratch(largest, arena)
    search.spectra = take_floats(arena, MOST_SHIFTS * SPECTRUM)


cdef void transform_about(void* centres, int number, int worker) noexcept nogil:
    cdef const Centres* job = <Centres*>centres
    cdef const EdgeField* field = &job.search.field
    polar_transform(<const float**>field.planes, width_of(field.grid), job.shifts[number].x,
                    job.shifts[number].y, job.search.spectra + number * SPECTRUM)


cdef void turn_looks(AnchorSearch* search, Extractor* extractor, const LookTable* table, int kind,
                     Homography around, Proposals* proposals,
                     const volatile int* cancel) noexcept nogil:
    """Offer the best turn of each look that has this kind of anchor, `around` the unit circle."""
    cdef Centres job
    cdef Point* shifts = job.shifts
    cdef int i, k, count = 0
    extract_edges(&search.field, extractor, compose(around, stretch(2, 2, -1, -1)),
                  COARSE_EDGES, Grid(POLAR_CELLS, POLAR_CELLS), NULL, kind == BLOB)
    # A shadow or the object's own side pulls the anchor off its centre.
    for i in range(25):
        if abs((i % 5 - 2) * (i // 5 - 2)) < 4:
            shifts[count] = Point((i % 5 - 2) * PROPOSAL.anchor_step,
                                  (i // 5 - 2) * PROPOSAL.anchor_step)
            count += 1
    job.search = search
    parallel_for(transform_about, &job, count)
    cdef const Look* look
    cdef const Anchor* own
    cdef Turn turn
    cdef Homography placement
    for k in range(table.count):
        look = table.looks[k]
        own = &look.anchors[kind]
        for i in range(count if own.spectrum and not raised(cancel) else 0):
            turn = best_turn(search.spectra + i * SPECTRUM, own.spectrum)
            if turn.score > bar(proposals):
                placement = compose(
                    turn_about(Point(0, 0), turn.angle, turn.zoom / own.radius),
                    stretch(look.view.frame_width, look.view.frame_height, -own.x, -own.y))
                placement = compose(around, compose(stretch(1, 1, shifts[i].x, shifts[i].y),
                                                    placement))
                offer(proposals, &look.view, Proposal(turn.score, k, placement))


cdef float try_circles(AnchorSearch* search, Extractor* extractor, const LookTable* table,
                       int cells, int least, int most, Proposals* proposals,
                       const volatile int* cancel) noexcept nogil:
    """Returns the score of the best circle along its worst quarter."""
    cdef const pa_picture* picture = &extractor.probe.picture
    cdef Grid grid = sized(picture, cells)
    cdef pa_plane image = image_of(&search.field, grid)
    cdef Circle circles[2]
    read_whole(extractor, &image)
    orient(&search.field, grid, NULL, False)
    cdef int k, count = find_circles(<const float**>search.field.planes, grid, least, most,
                                     search.circle_scratch, circles)
    cdef double across = 2.0 * picture.width / image.width
    cdef double radius, down = 2.0 * picture.height / image.height
    for k in range(count):
        if circles[k].score > FEATURE.second_circle * circles[0].score:
            radius = circles[k].radius * sqrt(across * down)
            turn_looks(search, extractor, table, CIRCLE,
                       stretch(radius, radius, (circles[k].x + 0.5) * across,
                               (circles[k].y + 0.5) * down), proposals, cancel)
    return circles[0].weakest


cdef void search_anchors(AnchorSearch* search, Extractor* extractor, const LookTable* table,
                         Proposals* proposals, const volatile int* cancel) noexcept nogil:
    cdef const pa_picture* picture = &extractor.probe.picture
    cdef const pa_plane* small = &search.foreground.image
    cdef double across = <double>picture.width / small.width
    cdef double radius, down = <double>picture.height / small.height
    cdef Blob blobs[MOST_BLOBS]
    cdef int k
    if table.anchored[<int>CIRCLE] and try_circles(
            search, extractor, table, WIDE_CELLS, 11, 35, proposals, cancel) < FEATURE.whole_circle:
        try_circles(search, extractor, table, CLOSE_CELLS, 10, 27, proposals, cancel)
    if table.anchored[<int>BLOB]:
        read_whole(extractor, small)
        for k in range(find_blobs(&search.foreground, blobs, MOST_BLOBS)):
            if blobs[k].area > FEATURE.second_blob * blobs[0].area:
                radius = blobs[k].radius * sqrt(across * down)
                turn_looks(search, extractor, table, BLOB,
                           stretch(radius, radius, blobs[k].x * across, blobs[k].y * down),
                           proposals, cancel)
