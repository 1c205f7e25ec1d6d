from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.contour_candidates cimport Candidates
from photoalign._core.recognition.hypotheses cimport Hypotheses
from photoalign._core.runtime.arena cimport raised


cdef enum:
    LARGE = 100  # looks, which are first scanned in part
    FEW = 3  # classes verified while there is more to try


cdef struct Search:
    Context* context
    Candidates* candidates  # NULL if contours are not to be swept
    Hypotheses* hypotheses
    Hypotheses* ranking
    float enough  # the certainty that ends the search
    bint with_edges  # once one class is scored by its edges, its rivals must be too
    bint sought[2]  # whether a look that lies SHIFTED, or TURNED, from its rival has had its chance


cdef struct PatchRefinement:
    int budget  # proposals that are refined while there is doubt
    float search_cost  # subtracted from the scores, since a wide search lifts an impostor's too
    float min_score, min_relative_score  # above both, a proposal is refined even without doubt
    bint starts_coarse
    bint counts_inliers  # a proposal's score is its number of agreeing keypoints
    int rescan_blocks  # on which other views are shortlisted at a new best pose; 0 for all


cdef struct EdgeRefinement:
    float search_cost
    float min_score  # of a proposal
    bint is_rigid  # which of the edge scores orders the results
    bint keeps_all  # even those that score far below the best


cdef EdgeRefinement ANCHOR_REFINEMENT


cdef inline bint must_stop(const Context* context) noexcept nogil:
    return context.report.wanted_count or raised(context.cancel)


cdef bint settle_by_scan(Search* search) noexcept nogil
cdef bint settle_by_verifying(Search* search, int classes) noexcept nogil
cdef bint refine_all(Search* search, const Proposals* proposals,
                     PatchRefinement options) noexcept nogil
cdef void refine_all_by_edges(Search* search, const Proposals* proposals,
                              EdgeRefinement options) noexcept nogil
cdef void refine_contours(Search* search, const Proposals* aligned,
                          const Proposals* turned) noexcept nogil
cdef void run_site(Context* context, const Proposals* aligned, const Proposals* turned,
                   Hypotheses* hypotheses, Hypotheses* ranking) noexcept nogil
cdef void polish(Context* context, Hypotheses* ranking, int count) noexcept nogil
