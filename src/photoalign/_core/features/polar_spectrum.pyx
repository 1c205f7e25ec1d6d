"""An edge field on rings about a centre, so that one product tries every turn and a few zooms."""

import numpy as np

from libc.math cimport M_PI, cos, powf, sin, sqrtf
from libc.string cimport memset

from photoalign._core.kernels cimport loops, pa_plane

cdef enum:
    ANGLES = 96
    ZOOMS = 2  # rings each way
    ROW = 2 * PA_HARMONICS

# Of the field's half side. It leaves out a coin's rim, whose shadow would decide the turn.
cdef float OUTERMOST = 0.88
cdef float RING_STEP = 1.06

SPECTRUM_SIZE = SPECTRUM

cdef float COSINES[ANGLES]
cdef float SINES[ANGLES]
cdef float DOUBLED[2][ANGLES]  # the cosine and sine of twice the angle
cdef float FORWARD[ANGLES][ROW]
cdef float BACKWARD[ROW][ANGLES]


cdef void tabulate() noexcept:
    cdef int a, m
    for a in range(ANGLES):
        COSINES[a], SINES[a] = cos(2 * M_PI * a / ANGLES), sin(2 * M_PI * a / ANGLES)
    for a in range(ANGLES):
        DOUBLED[0][a], DOUBLED[1][a] = COSINES[2 * a % ANGLES], SINES[2 * a % ANGLES]
        for m in range(PA_HARMONICS):
            # The constant term has no mirror image among the negative frequencies.
            FORWARD[a][m] = COSINES[a * m % ANGLES] * (1 if m else sqrtf(0.5))
            BACKWARD[m][a] = COSINES[a * m % ANGLES]
            FORWARD[a][PA_HARMONICS + m] = BACKWARD[PA_HARMONICS + m][a] = -SINES[a * m % ANGLES]


tabulate()


cdef void polar_transform(const float** planes, int side, float x, float y,
                          float* spectrum) noexcept nogil:
    """Of a square field, about a point within 0.09 half sides of its middle. Unit length."""
    cdef float signals[RINGS][2][ANGLES]
    cdef float points[2][ANGLES]
    cdef float values[2][ANGLES]
    cdef float powers[ROW]
    cdef float radius = OUTERMOST, half = side / 2.0, energy = 1e-12
    cdef int ring, a, k
    cdef pa_plane plane = pa_plane(NULL, side, side, side)
    for ring in range(RINGS):
        for a in range(ANGLES):
            points[0][a] = half * (1 + x + radius * COSINES[a]) - <float>0.5
            points[1][a] = half * (1 + y + radius * SINES[a]) - <float>0.5
        for k in range(2):
            plane.data = <float*>planes[k]
            loops.viewing.sample(&plane, points[0], points[1], ANGLES, values[k])
        # Measured from the ring's own direction, an edge's doubled angle survives a turn.
        for a in range(ANGLES):
            signals[ring][0][a] = radius * (DOUBLED[0][a] * values[0][a]
                                            + DOUBLED[1][a] * values[1][a])
            signals[ring][1][a] = radius * (DOUBLED[0][a] * values[1][a]
                                            - DOUBLED[1][a] * values[0][a])
        radius /= RING_STEP
    loops.edges.multiply(signals[0][0], 2 * RINGS, ANGLES, FORWARD[0], ROW, spectrum)
    loops.edges.cross_spectrum(spectrum, spectrum, 2 * RINGS, powers)
    for k in range(PA_HARMONICS):
        energy += powers[k]
    energy = 1 / sqrtf(energy)
    for k in range(SPECTRUM):
        spectrum[k] *= energy


cdef Turn best_turn(const float* probe, const float* model) noexcept nogil:
    """The turn and zoom of the model that correlate best with the probe."""
    cdef float products[8][ROW]  # one for each zoom, and zeros
    cdef float scores[8][ANGLES]
    cdef Turn best = Turn(0, 0, 1)
    cdef int a, rings, most = 0
    cdef const int* bits = <const int*>scores[0]
    memset(products, 0, sizeof(products))
    for rings in range(-ZOOMS, ZOOMS + 1):
        loops.edges.cross_spectrum(probe + 2 * ROW * max(rings, 0),
                                   model + 2 * ROW * max(-rings, 0), 2 * (RINGS - abs(rings)),
                                   products[rings + ZOOMS])
    loops.edges.multiply(products[0], 8, ROW, BACKWARD[0], ANGLES, scores[0])
    for a in range((2 * ZOOMS + 1) * ANGLES):  # positive floats are ordered as their bits are
        most = max(most, bits[a])
    for a in range((2 * ZOOMS + 1) * ANGLES if most else 0):
        if bits[a] == most:
            best = Turn(scores[a // ANGLES][a % ANGLES], <float>(2 * M_PI * (a % ANGLES) / ANGLES),
                        a // ANGLES - ZOOMS)
            break
    best.zoom = powf(RING_STEP, -best.zoom)
    return best


def polar_spectrum(const float[:, :, ::1] field):
    """Return the spectrum of a square field about its middle."""
    spectrum = np.empty(SPECTRUM, np.float32)
    cdef float[::1] out = spectrum
    cdef const float* planes[2]
    planes[:] = [&field[0, 0, 0], &field[1, 0, 0]]
    polar_transform(planes, <int>field.shape[1], 0, 0, &out[0])
    return spectrum
