from photoalign._core.features.keypoints cimport Detector
from photoalign._core.features.patch_descriptors cimport Extractor, Grid
from photoalign._core.prepare cimport Box, Probe
from photoalign._core.proposals.proposal_list cimport Proposal
from photoalign._core.retrieval.class_votes cimport ClassVotes
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_picture
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport Look


cdef enum:
    ELECTED = 8  # looks whose matches are examined
    TILE = 320  # pixels, along the side of a part of the picture that votes on its own
    # The looks that the index shortlists, and the most from which a thorough vote chooses those.
    SHORTLISTED = 64
    LONGLISTED = 2048


cdef struct Ballot:
    Detector detector
    Box box  # of the picture, which the detector has seen
    int* nearest  # for each of the probe's keypoints, within one look
    int* best  # and within all of them
    int* best_look
    float* likeness
    float* votes  # per look
    const int* numbers  # the looks that stand: all that are searched, or the index's shortlist
    int count
    int shortlist[LONGLISTED]
    bint thorough
    ClassVotes class_votes  # of the whole image; a tile leaves them as they are
    bint is_tile


cdef void lay_out_ballot(Ballot* ballot, const pa_picture* picture, int looks,
                         Arena* arena) noexcept nogil
cdef void count_votes(Ballot* ballot, Extractor* extractor, const Probe* original,
                      const LookTable* table, const volatile int* cancel) noexcept nogil
cdef void count_votes_in(Ballot* ballot, Extractor* extractor, const LookTable* table, Box box,
                         Grid size, const Claims* claims, const volatile int* cancel) noexcept nogil
cdef void skip_voting(Ballot* ballot, const LookTable* table) noexcept nogil
cdef void discount_claimed(Ballot* ballot, const LookTable* table, const Claims* claims,
                           const volatile int* cancel) noexcept nogil
cdef int list_placements(Ballot* ballot, const Look* look, int number, Proposal* placements,
                         int most) noexcept nogil
