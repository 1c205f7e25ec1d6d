from photoalign._core.features.orientation_field cimport EdgeField
from photoalign._core.features.patch_descriptors cimport Extractor, Grid, Level
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport Look


cdef struct EdgeScores:
    # Correlations of the edge fields, from 0 to 1. In the elastic ones each cell may shift.
    float rigid, elastic
    float core_rigid, core_elastic  # over the object's interior, or else the window's centre
    float unshared  # the fraction of the edge energy that only one of the fields has


cdef struct EdgeMatcher:
    EdgeField field
    float* padded[2]  # the field with zeros around it
    float* energy  # per cell
    float* products  # per cell and shift, with two cells of zeros around them
    float* pooled  # the same, blurred over neighbouring cells
    float* spare
    const Claims* claims  # of other objects, or NULL; what they or the frame hide does not count
    float* weights  # per cell, of those that count
    # What the field shows. A look of unknown ground shares it with others of its view.
    Homography aimed
    const Look* made_for
    bint filled


cdef void lay_out_matcher(EdgeMatcher* matcher, Grid largest, Arena* arena) noexcept nogil
cdef EdgeScores edge_score(EdgeMatcher* matcher, Extractor* extractor, const Look* look,
                           Level level, Homography placement) noexcept nogil
cdef Homography edge_step(EdgeMatcher* matcher, const Look* look, int unknowns,
                          bint fixed_scale) noexcept nogil
