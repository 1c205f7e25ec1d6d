"""The brightness and colour of a view against the probe's, at thumbnail resolution."""

from libc.math cimport asinhf, hypotf, sqrtf
from libc.string cimport memcpy, memset

from photoalign._core.features.colour_descriptors cimport (
    Colour, Footprint, convert_to_log_opponent, sample_colour,
)
from photoalign._core.imgproc.homography cimport Point, apply, compose, stretch
from photoalign._core.views.occlusion cimport is_visible
from photoalign._core.views.view_model cimport MAX_THUMBNAIL_PIXELS

cdef enum:
    CHROMA_BINS = 12
    LUMA_BINS = 4
    BIN_COUNT = CHROMA_BINS * CHROMA_BINS * LUMA_BINS

# In natural-log units: the variation that is noise, and the residual of an outlier.
cdef float NOISE_LEVEL = 0.02, MAX_RESIDUAL = 0.3


cdef void sample_thumbnail(const Probe* probe, Homography to_probe, int height, int width,
                           Colour* out) noexcept nogil:
    cdef Point centre, right, below
    cdef int x, y
    for y in range(height):
        for x in range(width):
            centre = apply(to_probe, x, y)
            right, below = apply(to_probe, x + 1, y), apply(to_probe, x, y + 1)
            out[y * width + x] = sample_colour(probe, Footprint(
                centre.x, centre.y, right.x - centre.x, right.y - centre.y, below.x - centre.x,
                below.y - centre.y))


cdef Colour compute_mean(const Colour* colours, const float* weights, int count) noexcept nogil:
    cdef Colour mean = Colour([0, 0, 0])
    cdef float total = 1e-9
    cdef int index, channel
    for index in range(count):
        total += weights[index]
        for channel in range(3):
            mean.channels[channel] += weights[index] * colours[index].channels[channel]
    for channel in range(3):
        mean.channels[channel] /= total
    return mean


cdef float correlate_channels(const Colour* first, const Colour* second, const float* weights,
                              int count, int start, int stop) noexcept nogil:
    """Return the weighted correlation over the channels from `start` to before `stop`."""
    cdef Colour first_mean = compute_mean(first, weights, count)
    cdef Colour second_mean = compute_mean(second, weights, count)
    cdef float a, b, product = 0, first_energy = 1e-9, second_energy = 1e-9
    cdef int index, channel
    for index in range(count):
        for channel in range(start, stop):
            a = first[index].channels[channel] - first_mean.channels[channel]
            b = second[index].channels[channel] - second_mean.channels[channel]
            product += weights[index] * a * b
            first_energy += weights[index] * (a * a + NOISE_LEVEL * NOISE_LEVEL)
            second_energy += weights[index] * (b * b + NOISE_LEVEL * NOISE_LEVEL)
    return product / sqrtf(first_energy * second_energy)


cdef float compute_chroma_residual(const Colour* first, const Colour* second, const float* weights,
                                   int height, int width, float red, float yellow) noexcept nogil:
    """Return the mean distance to the nearest chroma within one pixel, after adding a cast."""
    cdef float nearest, total = 0, total_weight = 1e-9
    cdef Colour own, other
    cdef int x, y, u, v
    for y in range(height):
        for x in range(width):
            own, nearest = first[y * width + x], MAX_RESIDUAL * MAX_RESIDUAL
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    other = second[v * width + u]
                    nearest = min(nearest, (own.channels[1] + red - other.channels[1]) ** 2
                                  + (own.channels[2] + yellow - other.channels[2]) ** 2)
            total += weights[y * width + x] * sqrtf(nearest)
            total_weight += weights[y * width + x]
    return total / total_weight


cdef void compute_histogram(const Colour* colours, const float* weights, int count, float luma,
                            float* bins) noexcept nogil:
    """Fill a unit vector with fourth roots of soft counts, so that a rare colour counts too."""
    cdef float positions[3]
    cdef float weight, fraction, total = 1e-9, energy = 1e-9
    cdef int index, axis, corner, bin_index
    memset(bins, 0, BIN_COUNT * sizeof(float))
    for index in range(count):
        positions[0] = min(max(2 * (colours[index].channels[0] - luma) + 1.5, 0), LUMA_BINS - 1.01)
        for axis in range(1, 3):
            positions[axis] = min(max(2.5 * asinhf(colours[index].channels[axis] / 0.3) + 5.5, 0),
                                  CHROMA_BINS - 1.01)
        total += weights[index]
        for corner in range(8 if weights[index] > 0 else 0):
            weight, bin_index = weights[index], 0
            for axis in range(3):
                fraction = positions[axis] - <int>positions[axis]
                weight *= fraction if corner >> axis & 1 else 1 - fraction
                bin_index = bin_index * CHROMA_BINS + <int>positions[axis] + (corner >> axis & 1)
            bins[bin_index] += weight
    for index in range(BIN_COUNT):
        bins[index] = sqrtf(sqrtf(bins[index] / total + <float>1e-4)) - <float>0.1
        energy += bins[index] * bins[index]
    for index in range(BIN_COUNT):
        bins[index] /= sqrtf(energy)


cdef void compare_colours(const Colour* enrolled, const Colour* observed, const float* weights,
                          int height, int width, PhotometricScores* scores) noexcept nogil:
    cdef int index, count = height * width
    cdef Colour enrolled_mean = compute_mean(enrolled, weights, count)
    cdef Colour observed_mean = compute_mean(observed, weights, count)
    cdef float red = observed_mean.channels[1] - enrolled_mean.channels[1]
    cdef float yellow = observed_mean.channels[2] - enrolled_mean.channels[2]
    scores.cast = hypotf(red, yellow)
    scores.chroma_residual = (
        compute_chroma_residual(enrolled, observed, weights, height, width, red, yellow)
        + compute_chroma_residual(observed, enrolled, weights, height, width, -red, -yellow)) / 2
    scores.chroma_correlation = correlate_channels(enrolled, observed, weights, count, 1, 3)
    cdef float histograms[2][BIN_COUNT]
    compute_histogram(enrolled, weights, count, enrolled_mean.channels[0], histograms[0])
    compute_histogram(observed, weights, count, observed_mean.channels[0], histograms[1])
    for index in range(BIN_COUNT):
        scores.histogram_similarity += histograms[0][index] * histograms[1][index]


cdef PhotometricScores compare_photometry(const ColourThumbnail* reference, const Probe* probe,
                                          Homography to_probe, Homography to_claims,
                                          const Claims* claims) noexcept nogil:
    """The homographies lead from the unit square to `probe`, and to the frame of `claims`."""
    cdef PhotometricScores scores = PhotometricScores(0, 0, False, 0, 0, 0, 0)
    cdef int index, height = reference.height, width = reference.width, count = height * width
    cdef Homography from_pixels = stretch(1.0 / width, 1.0 / height, 0.5 / width, 0.5 / height)
    cdef Colour enrolled[<int>MAX_THUMBNAIL_PIXELS]
    cdef Colour observed[<int>MAX_THUMBNAIL_PIXELS]
    memcpy(enrolled, reference.colours, count * sizeof(Colour))
    sample_thumbnail(probe, compose(to_probe, from_pixels), height, width, observed)
    convert_to_log_opponent(enrolled, count)
    convert_to_log_opponent(observed, count)

    cdef float object_weights[<int>MAX_THUMBNAIL_PIXELS]
    cdef float context_weights[<int>MAX_THUMBNAIL_PIXELS]
    cdef bint is_shown
    to_claims = compose(to_claims, from_pixels)
    for index in range(count):
        is_shown = is_visible(claims, apply(to_claims, index % width, index // width), 0)
        object_weights[index] = is_shown * reference.object_weights[index]
        context_weights[index] = is_shown * reference.context_weights[index]
        scores.hidden_fraction += reference.object_weights[index] - object_weights[index]
    scores.luma_correlation = correlate_channels(enrolled, observed, context_weights, count, 0, 1)
    scores.has_colour = reference.has_colour and probe.picture.channels > 1
    if scores.has_colour:
        compare_colours(enrolled, observed, object_weights, height, width, &scores)
    return scores
