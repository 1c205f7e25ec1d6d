from photoalign._core.features.patch_descriptors cimport Halvings
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Probe
from photoalign._core.recognition.context cimport Context, Mode
from photoalign._core.recognition.contour_candidates cimport Candidates
from photoalign._core.recognition.hypotheses cimport Hypotheses
from photoalign._core.recognition.pairwise_comparison cimport PairWorkspace
from photoalign._core.recognition.scoring cimport ScoreModel
from photoalign._core.registration.precise_pose cimport Aligner
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.snapshot cimport Report
from photoalign._core.types cimport pa_picture, pa_status
from photoalign._core.views.view_model cimport Scales


cdef struct Settings:
    const LookTable* table
    Mode mode
    Scales scales
    ScoreModel model
    double base_pixels  # to which a large probe is first reduced


cdef struct Buffers:
    Context context  # first, so that a worker's context leads to the rest of its buffers
    PairWorkspace pair
    Aligner aligner
    Hypotheses* hypotheses
    Hypotheses* ranking
    Report report  # a helper's, until its wants are passed on
    # The leader's alone:
    pa_plane base  # the probe in grey, if it is too large to be read again and again
    Halvings halvings  # of what is searched
    Candidates* candidates  # NULL if the frame is too small to need a sweep


cdef inline Buffers* buffers_of(const Buffers* leader, int worker) noexcept nogil:
    return <Buffers*>leader.context.team[worker]


cdef double base_pixels_for(const LookTable* table, Mode mode) noexcept
cdef void lay_out_buffers(Buffers* buffers, const Settings* settings, const pa_picture* picture,
                          bint finding, Arena* arena) noexcept nogil
cdef pa_status open_probe(Buffers* buffers, const Probe* probe, const Probe* original,
                          Report* report, bint prune, bint registering) noexcept nogil
