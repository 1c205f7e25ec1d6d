from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Box, Probe
from photoalign._core.recognition.buffers cimport Buffers
from photoalign._core.recognition.contour_candidates cimport Candidates
from photoalign._core.recognition.contour_peaks cimport Candidate
from photoalign._core.runtime.thread_pool cimport Scratch
from photoalign._core.snapshot cimport Found
from photoalign._core.views.occlusion cimport Claim, Claims
from photoalign._core.views.view_model cimport Design


cdef enum:
    WAITING, DONE  # the states of a candidate


cdef struct Claimant:
    # What has made a claim.
    const Design* design
    Homography placed
    int found  # its place among the objects, or -1 if it has no name
    int doubtful  # the candidate whose site is to be examined again, or -1


cdef struct Scene:
    # What is known of the picture so far. Examining a site changes none of it.
    Buffers* buffers  # the leader's
    const Probe* probe
    float min_confidence
    Candidates* candidates
    unsigned char* states  # of each
    Claim* claimed
    int claim_count
    Scratch near, scores  # each worker's claims in question, and its score for each class


cdef struct Site:
    int first  # its best candidate, or -1 for the whole picture
    Box box  # the claims that meet it are heeded,
    int again  # but for this one, whose site it is; otherwise -1
    # What examining it has given.
    bint claims
    Claim claim
    Claimant claimant
    Found found


cdef Site site_of(const Scene* scene, int first) noexcept nogil
cdef Claims claims_near(const Scene* scene, Box box, int worker, int but=*) noexcept nogil
cdef bint share_site(const Candidate* a, const Candidate* b) noexcept nogil
cdef int next_member(const Scene* scene, int first, int after, bint* circled) noexcept nogil
cdef void examine(const Scene* scene, Site* site, int worker) noexcept nogil
cdef void judge_ranking(const Scene* scene, const Claims* claims, int worker,
                        Site* site) noexcept nogil
