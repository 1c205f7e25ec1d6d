from photoalign._core.kernels cimport pa_hypotheses, pa_pixels, pa_weighting
from photoalign._core.types cimport pa_fit, pa_ransac_options
from photoalign._core.runtime.arena cimport Arena


cdef struct Search:
    # One probe's alignment: what every basis shares, and the buffers.
    pa_ransac_options options
    pa_weighting weighting
    const volatile int* cancel
    int* pool  # the pixels that triples are drawn from
    int pool_size
    float* pooled  # the probe and the basis at those pixels, four rows
    int* starts  # three places in the pool for each block of trials
    pa_hypotheses hypotheses
    int* survivors


cdef void lay_out_search(Search* search, const pa_ransac_options* options,
                         Arena* arena) noexcept nogil
cdef void begin_search(Search* search, const float* sample, int count, float peak) noexcept nogil
cdef void find_light(Search* search, const pa_pixels* sample, const pa_pixels* pixels,
                     pa_fit* fit) noexcept nogil
