"""A placement in the terms that a robot takes."""

from libc.math cimport M_PI, atan2, fabs, sqrt


cdef inline (double, double) angle_and_scale(const double* h, double x, double y) noexcept nogil:
    # Of a row-major homography, where it reaches the probe's point (x, y). Its derivative there
    # is (a b; c d) over the depth. The angle is in degrees anticlockwise.
    cdef double a = h[0] - x * h[6], b = h[1] - x * h[7], e = h[2] - x * h[8]
    cdef double c = h[3] - y * h[6], d = h[4] - y * h[7], f = h[5] - y * h[8]
    cdef double area = a * d - b * c
    cdef double depth = h[8] + (h[6] * (b * f - d * e) + h[7] * (c * e - a * f)) / area
    return atan2((b - c) / depth, (a + d) / depth) * 180 / M_PI, sqrt(fabs(area)) / fabs(depth)
