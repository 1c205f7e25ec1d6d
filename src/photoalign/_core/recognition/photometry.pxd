from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Probe
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport ColourThumbnail


cdef struct PhotometricScores:
    float luma_correlation  # signed, so that inverted polarity is negative
    float hidden_fraction  # of the object: outside the image, or behind another object
    bint has_colour  # whether both images have; if not, the rest is 0
    float cast  # the length of the mean chroma difference, in natural-log units
    float chroma_residual  # what that cast does not explain
    float chroma_correlation
    float histogram_similarity


cdef PhotometricScores compare_photometry(const ColourThumbnail* reference, const Probe* probe,
                                          Homography to_probe, Homography to_claims,
                                          const Claims* claims) noexcept nogil
