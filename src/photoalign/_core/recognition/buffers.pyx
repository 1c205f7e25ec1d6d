"""The memory of a search, for each worker, and the picture that they all read."""

from libc.math cimport sqrt
from libc.string cimport memset

from photoalign._core.features.patch_descriptors cimport (
    COARSE, COARSE_EDGES, DETAIL, FINE_EDGES, MOST_HALVINGS, Grid, as_picture, lay_out_extractor,
    open_picture,
)
from photoalign._core.imgproc.homography cimport stretch
from photoalign._core.prepare cimport LUMA, prepare, whole
from photoalign._core.proposals.anchors cimport lay_out_anchors
from photoalign._core.proposals.keypoint_matching cimport lay_out_ballot
from photoalign._core.proposals.local_search cimport canvas_side, lay_out_canvas, take_shifted
from photoalign._core.recognition.context cimport FREE, TURN
from photoalign._core.recognition.contour_candidates cimport lay_out_candidates
from photoalign._core.recognition.pairwise_comparison cimport lay_out_pair
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.registration.edge_alignment cimport lay_out_matcher
from photoalign._core.registration.precise_pose cimport lay_out_aligner, source_side
from photoalign._core.retrieval.extents cimport sizes_in
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL
from photoalign._core.runtime.arena cimport take, take_floats
from photoalign._core.runtime.thread_pool cimport team_size
from photoalign._core.types cimport PA_OK
from photoalign._core.views.view_model cimport View

cdef double MOST_BASE_PIXELS = 2.0 ** 23, FREE_BASE_PIXELS = 2.0 ** 21, COPIED_PIXELS = 2.0 ** 20
cdef double HALVED_PIXELS = 2.0 ** 19  # and from this many, a free search is worth its halvings
cdef int LONGEST = 2048  # side of the pictures in which anchors and keypoints are sought


cdef double base_pixels_for(const LookTable* table, Mode mode) noexcept:
    """Twice the finest resolution that any look needs, within a cap.

    A free search may find a small object in a large frame, so it keeps more.
    """
    cdef double needed, pixels = FREE_BASE_PIXELS if mode == FREE else 0
    cdef const View* view
    cdef Grid grid
    cdef int g
    for g in range(table.group_count):
        view = table.groups[g].view
        grid = view.grids[<int>DETAIL]
        needed = 36 * grid.rows * grid.columns / view.window.height / view.window.width
        pixels = max(pixels, min(needed, MOST_BASE_PIXELS))
    return pixels


cdef pa_picture lay_out_base(Buffers* buffers, const pa_picture* picture,
                             Arena* arena) noexcept nogil:
    """Return the shape of what is searched: the picture, or a reduced copy."""
    cdef Context* context = &buffers.context
    cdef pa_picture base = picture[0]
    buffers.base = pa_plane(NULL, 0, 0, 0)
    # A search reads the picture again and again, which in colour is worth a grey copy.
    if context.shrunk > 1.5 or context.mode == FREE and picture.channels > 1 and (
            <double>picture.height * picture.width > COPIED_PIXELS):
        context.shrunk = max(context.shrunk, 1)
        base.height = max(<int>(picture.height / context.shrunk), 1)
        base.width = max(<int>(picture.width / context.shrunk), 1)
        buffers.base = pa_plane(take_floats(arena, <size_t>base.height * base.width),
                                base.height, base.width, base.width)
    else:
        context.shrunk = 1
    cdef int k, height = base.height, width = base.width
    buffers.halvings.count = MOST_HALVINGS * (context.mode == FREE and min(height, width) >= 64
                                              and <double>height * width > HALVED_PIXELS)
    for k in range(buffers.halvings.count):
        height, width = height // 2, width // 2
        buffers.halvings.planes[k] = pa_plane(take_floats(arena, <size_t>height * width), height,
                                              width, width)
    return base


cdef void lay_out_worker(Buffers* buffers, const pa_picture* picture, const pa_picture* base,
                         int side, Arena* arena) noexcept nogil:
    """With room to read so many pixels in a row. The context has its settings."""
    cdef Context* context = &buffers.context
    cdef const Grid* largest = &context.table.largest[0]
    cdef pa_picture widest = picture[0]
    if context.mode == FREE:
        lay_out_ballot(&context.ballot, base, context.table.count, arena)
    if context.mode >= TURN:
        lay_out_anchors(&context.anchors, base, arena)
        side = max(side, LONGEST)
    lay_out_matcher(&context.matcher, Grid(
        max(largest[<int>FINE_EDGES].rows, largest[<int>COARSE_EDGES].rows),
        max(largest[<int>FINE_EDGES].columns, largest[<int>COARSE_EDGES].columns)), arena)
    # The extractor also reads the kept pictures and their colour.
    widest.height = max(widest.height, 3 * largest[<int>DETAIL].rows)
    widest.width = max(widest.width, 3 * largest[<int>DETAIL].columns)
    lay_out_extractor(&context.extractor, &widest, largest, max(side, source_side()), arena)
    lay_out_aligner(&buffers.aligner, arena)
    lay_out_pair(&buffers.pair, largest[<int>DETAIL], arena)
    context.previews = take_floats(arena, context.table.count)
    buffers.hypotheses = <Hypotheses*>take(arena, sizeof(Hypotheses))
    buffers.ranking = <Hypotheses*>take(arena, sizeof(Hypotheses))


cdef void lay_out_team(Buffers* leader, const pa_picture* picture, const pa_picture* base,
                       int side, Arena* arena) noexcept nogil:
    cdef Buffers helper = leader[0]
    cdef int k
    for k in range(1, team_size()):
        lay_out_worker(&helper, picture, base, side, arena)
        leader.context.team[k] = <Context*>take(arena, sizeof(Buffers))
        if arena.memory:
            buffers_of(leader, k)[0] = helper


cdef void lay_out_buffers(Buffers* buffers, const Settings* settings, const pa_picture* picture,
                          bint finding, Arena* arena) noexcept nogil:
    """For `finding`, the whole frame is searched whatever the mode."""
    cdef Context* context = &buffers.context
    cdef const LookTable* table = settings.table
    cdef double frame = sqrt(<double>picture.height * picture.width), least = frame
    context.table, context.scales, context.cancel = table, settings.scales, arena.cancel
    context.model = &settings.model
    context.mode, context.team[0] = FREE if finding else settings.mode, context
    if context.mode == FREE:
        least = sizes_in(table, whole(picture), settings.scales).least
    context.shrunk = least / RETRIEVAL.ample_side if finding else frame / sqrt(settings.base_pixels)
    cdef pa_picture base = lay_out_base(buffers, picture, arena)
    cdef int g, side = 0
    if context.mode == FREE:
        for g in range(table.group_count):
            side = max(side, canvas_side(table.groups[g].view, &base, context.shrunk))
        lay_out_canvas(&context.canvas, side, table.largest[<int>COARSE], arena)
    context.shifted = take_shifted(table.largest[<int>COARSE], arena)
    if buffers.base.data or buffers.halvings.count:
        side = max(side, base.height, base.width)
    buffers.candidates = NULL
    if finding or least < RECOGNITION.swept_below * frame:
        side = max(side, base.height, base.width)
        buffers.candidates = lay_out_candidates(context, whole(picture), &base,
                                                0 if finding else RECOGNITION.smallest, arena)
        lay_out_team(buffers, picture, &base, side, arena)
    lay_out_worker(buffers, picture, &base, side, arena)


cdef pa_status open_probe(Buffers* buffers, const Probe* probe, const Probe* original,
                          Report* report, bint prune, bint registering) noexcept nogil:
    cdef Context* context = &buffers.context
    cdef Probe seen = probe[0]
    cdef pa_status status = PA_OK
    cdef int k
    if buffers.base.data:
        status = prepare(probe, whole(&probe.picture), 1, LUMA, &context.extractor.resizer,
                         &buffers.base)
        seen.picture, seen.ambient.data = as_picture(&buffers.base), NULL
    cdef Probe halved = seen
    buffers.halvings.of = seen.picture.data
    for k in range(buffers.halvings.count):
        status = status or prepare(&halved, whole(&halved.picture), 1, LUMA,
                                   &context.extractor.resizer, &buffers.halvings.planes[k])
        halved.picture, halved.ambient.data = as_picture(&buffers.halvings.planes[k]), NULL
    for k in range(team_size() if buffers.candidates else 1):
        context = buffers.context.team[k]
        context.prune, context.registering, context.report = prune, registering, report
        context.original, context.limits_fetching = original[0], False
        context.ballot.class_votes.count = 0
        if k:
            context.report = <Report*>memset(&buffers_of(buffers, k).report, 0, sizeof(Report))
        open_picture(&context.extractor, &seen)
        context.extractor.halvings = buffers.halvings
        context.extractor.many_views = context.table.group_count > 3
        context.extractor.fixed_scale = context.scales.low == context.scales.high
        context.home = stretch(seen.picture.width, seen.picture.height, 0, 0)
        context.aspect = <double>probe.picture.width / probe.picture.height
    return status
