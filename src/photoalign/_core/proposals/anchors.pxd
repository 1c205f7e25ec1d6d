from photoalign._core.features.foreground cimport Foreground
from photoalign._core.features.orientation_field cimport EdgeField
from photoalign._core.features.patch_descriptors cimport Extractor
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_picture


cdef struct AnchorSearch:
    EdgeField field
    Foreground foreground
    float* circle_scratch
    float* spectra


cdef void lay_out_anchors(AnchorSearch* search, const pa_picture* picture,
                          Arena* arena) noexcept nogil
cdef void search_anchors(AnchorSearch* search, Extractor* extractor, const LookTable* table,
                         Proposals* proposals, const volatile int* cancel) noexcept nogil
cdef void turn_looks(AnchorSearch* search, Extractor* extractor, const LookTable* table, int kind,
                     Homography around, Proposals* proposals,
                     const volatile int* cancel) noexcept nogil
