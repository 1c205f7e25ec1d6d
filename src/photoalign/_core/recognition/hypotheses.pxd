from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.recognition.photometry cimport PhotometricScores
from photoalign._core.registration.edge_alignment cimport EdgeScores
from photoalign._core.retrieval.class_votes cimport VoteScores
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.views.view_model cimport Look


cdef enum:
    MOST_RIVALS = 48  # classes that can be ranked
    MOST_HYPOTHESES = 64


cdef enum Depth:
    # How much of a look has been compared with the probe.
    SCANNED  # its patches at the SCAN level
    VERIFIED  # at the FINE level too


cdef struct Hypothesis:
    # That the probe shows one look at one placement.
    const Look* look
    int number  # the look's place in the table
    int owner  # its class
    Homography placement  # from the unit square of the look's frame to the probe
    float cost  # of the search that found it, which the scores have paid
    Depth depth
    float scores[2]  # by depth
    float null_scores[2]  # what luck would score; negative until measured
    float middle_scores[2]  # the same, near the middle alone; 1 until measured
    EdgeScores edges  # on the fine edge field; `elastic` is negative until measured
    float coarse_edges  # the elastic score on the coarse field; negative until measured
    PhotometricScores photometry  # zeros until measured
    bint has_photometry
    VoteScores votes  # zeros unless keypoints have been matched
    int class_count  # of the gallery
    float rescaling  # the absolute log of its scale relative to the enrolled one
    float inliers  # keypoints that agree with its placement
    bint by_edges  # whether that is how its placement was refined

    # Set when it is ranked. A match needs evidence of 1, and a margin of 1 over every rival.
    float score, evidence
    float similarity  # 0 to 1, whatever else is enrolled
    float patch_evidence  # the part of that which needs no edges
    bint resized  # a rival fits as well at its taught size, and wins unless they differ somewhere
    float margin  # of the winner over this one


cdef struct Hypotheses:
    Hypothesis items[MOST_HYPOTHESES]
    int count
    float bar  # the least score for which there is room
    bint crowded  # more classes are all but tied than can be ranked
    Depth depth  # at which they were ranked, if they were


cdef Hypothesis supposing(const LookTable* table, int number, Homography placement,
                          float cost) noexcept nogil
cdef void clear(Hypotheses* hypotheses) noexcept nogil
cdef float best_scan(const Hypotheses* hypotheses, int number) noexcept nogil
cdef void add(Hypotheses* hypotheses, const Hypothesis* new) noexcept nogil
cdef int leaders(Hypotheses* hypotheses, int most, Hypothesis** best) noexcept nogil
cdef double compute_offset(Homography inner, Homography outer) noexcept nogil
cdef bint are_disjoint(const Hypothesis* first, const Hypothesis* second) noexcept nogil
