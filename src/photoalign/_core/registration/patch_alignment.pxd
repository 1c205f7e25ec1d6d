from photoalign._core.features.patch_descriptors cimport Extractor, Level
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.registration.edge_alignment cimport EdgeMatcher, EdgeScores
from photoalign._core.views.view_model cimport Look


cdef float refine_placement(Extractor* extractor, const Look* look, Level level, bint tilted,
                            Homography* placement) noexcept nogil
cdef EdgeScores refine_by_edges(EdgeMatcher* matcher, Extractor* extractor, const Look* look,
                                Level level, int unknowns, int steps,
                                Homography* placement) noexcept nogil
