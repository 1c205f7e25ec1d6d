"""What the stages of `local` read while they work on one probe. It holds none of their results."""

from photoalign._core.features.patch_descriptors cimport Extractor
from photoalign._core.imgproc.homography cimport Homography, apply, compose, stretch, turn_about
from photoalign._core.prepare cimport Probe
from photoalign._core.proposals.anchors cimport AnchorSearch
from photoalign._core.proposals.keypoint_matching cimport Ballot
from photoalign._core.proposals.local_search cimport Canvas
from photoalign._core.recognition.scoring cimport ScoreModel
from photoalign._core.registration.edge_alignment cimport EdgeMatcher
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.thread_pool cimport MOST_WORKERS, team_size
from photoalign._core.snapshot cimport Report, want
from photoalign._core.views.view_model cimport Look, Scales, aim, scale_of


cdef enum Mode:
    FIXED, NEAR, TURN, FREE


cdef struct Context:
    const LookTable* table
    Mode mode
    bint prune
    bint registering  # a taught picture: its best placement matters, and a miss costs little
    bint limits_fetching  # the gallery is too large to derive fine templates for weak hypotheses
    const ScoreModel* model
    const volatile int* cancel
    Report* report
    Context* team[<int>MOST_WORKERS]  # each worker's own, if contours may be swept

    Probe original  # as it was given, in colour
    Extractor extractor
    Homography home  # the placement of a frame that fills the probe
    double aspect  # of the probe
    double shrunk  # the factor by which a large probe was reduced first
    Scales scales  # that are allowed, in the pixels of the probe as it was given

    # Scratch memory.
    EdgeMatcher matcher
    AnchorSearch anchors
    Ballot ballot
    Canvas canvas
    int* shifted
    float* previews


cdef inline Homography map_to_original(const Context* context, Homography pose) noexcept nogil:
    # From a pose in the searched image, which may be a reduced copy.
    return compose(stretch(context.original.picture.width / context.home.m[0],
                           context.original.picture.height / context.home.m[4], 0, 0), pose)


cdef inline void hear_team(Context* leader) noexcept nogil:
    # After a loop in the workers' own contexts: take over their wants and faults.
    cdef const Context* helper
    cdef int i, k
    for k in range(1, team_size()):
        helper = leader.team[k]
        leader.extractor.status = leader.extractor.status or helper.extractor.status
        for i in range(helper.report.wanted_count):
            want(leader.report, helper.report.wanted[i])


cdef inline Homography in_scale(const Context* context, const Look* look,
                                Homography placement) noexcept nogil:
    # Zoomed about its middle as far as the gallery's scale demands.
    if context.scales.low == 0:
        return placement
    cdef double scale = context.shrunk * scale_of(look, placement)
    cdef double zoom = min(max(scale, context.scales.low), context.scales.high) / scale
    if abs(zoom - 1) < 1e-3:
        return placement
    return compose(turn_about(apply(aim(&look.view, placement), 0.5, 0.5), 0, zoom), placement)
