"""Steps 5 to 8 of Okabe and Sato (2003): least squares on the inliers until the labels settle."""

from photoalign._core.kernels cimport loops
from photoalign._core.solver cimport improve
from photoalign._core.synthesis cimport planar
from photoalign._core.runtime.arena cimport raised

cdef enum:
    # Labels can cycle, so the rounds are capped. Faces settle in about ten.
    MAX_ROUNDS = 30


cdef void refine(const pa_pixels* pixels, const pa_weighting* weighting, pa_fit* fit,
                 const volatile int* cancel) noexcept nogil:
    """Improve fit.coefficients in place and count their support."""
    cdef double sums[9]
    cdef double labels, last = -1, before_last = -1
    fit.rounds = 0
    while True:
        # Steps 6 and 8: synthesise, label and count, while gathering the equations for step 5.
        fit.support = loops.alignment.normal_equations(pixels, fit.coefficients, weighting, sums)
        # Step 7. The matrix depends on the labels alone, so its trace is their fingerprint.
        labels = sums[0] + sums[3] + sums[5]
        if labels == last or labels == before_last or fit.rounds == MAX_ROUNDS or raised(cancel):
            return
        # Step 5.
        if not improve(sums, fit.coefficients):
            return
        last, before_last = labels, last
        fit.rounds += 1


def refined(const float[::1] image, const float[:, ::1] basis, coefficients,
            pa_weighting weighting):
    """Refine the given coefficients; return them with their support and the rounds taken."""
    cdef pa_pixels pixels = planar(&image[0], &basis[0, 0], image.shape[0])
    cdef pa_fit fit
    fit.coefficients = coefficients
    refine(&pixels, &weighting, &fit, NULL)
    return fit
