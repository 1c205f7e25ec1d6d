from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Box
from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.proposals.shape_matching cimport Peak, Sweep
from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.contour_peaks cimport Candidate, PeakList, Trials
from photoalign._core.registration.contour_alignment cimport Pyramid
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_picture
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport MOST_DESIGNS, Design


cdef enum:
    MOST_SWEPT = 256  # looks
    MOST_RESWEPT = 32  # designs, at the size of an object that has been found
    MOST_CANDIDATES = 1 << 14


cdef struct Candidates:
    Candidate* best  # first, within each round
    int count
    int swept[MOST_SWEPT]  # the looks that were sought
    int swept_count
    double faintest  # the least size of those among them that a sweep may well miss
    PeakList lists[MOST_SWEPT * MOST_DESIGNS + 1 + MOST_RESWEPT]
    int list_count, lists_swept, reswept
    Peak* peaks  # room for all of them
    Trials trials
    Candidate* tiled  # what a few tiles have placed
    Pyramid pyramid
    Sweep sweep
    Box probe  # as it was given
    double smallest  # side of an object that is sought, in its pixels


cdef Candidates* lay_out_candidates(const Context* context, Box probe, const pa_picture* base,
                                    double smallest, Arena* arena) noexcept nogil
cdef void start_candidates(Candidates* candidates, Context* context, bint voting) noexcept nogil
cdef void expect_copies(Candidates* candidates, const Context* context, const Design* design,
                        double side) noexcept nogil
cdef void add_candidates(Candidates* candidates, Context* context,
                         const Claims* claims, int most) noexcept nogil
cdef bint add_by_tiles(Candidates* candidates, Context* context, const Claims* claims,
                       double most_pixels) noexcept nogil
cdef void offer_candidate(Context* context, const Candidate* candidate,
                          Proposals* proposals) noexcept nogil
cdef void turn_on_circle(Context* context, const Candidate* circle, double share,
                         Proposals* proposals) noexcept nogil
cdef void offer_rivals(const Candidates* candidates, const Context* context, int number,
                       Homography placement, Proposals* proposals) noexcept nogil
