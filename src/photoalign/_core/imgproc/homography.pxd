"""Homographies of the plane. A pixel (x, y) covers the square from there to (x + 1, y + 1)."""

from libc.math cimport INFINITY, cos, fabs, sin, sqrt

from photoalign._core.prepare cimport Box


cdef struct Homography:
    double m[9]  # row-major


cdef struct Point:
    double x, y


cdef inline Homography stretch(double across, double down, double x, double y) noexcept nogil:
    cdef Homography a
    a.m[:] = [across, 0, x, 0, down, y, 0, 0, 1]
    return a


cdef inline Homography onto(Box box) noexcept nogil:
    # From the unit square to the box.
    return stretch(box.width, box.height, box.left, box.top)


cdef inline Homography turn_about(Point centre, double angle, double zoom) noexcept nogil:
    cdef double c = zoom * cos(angle), s = zoom * sin(angle)
    cdef Homography a
    a.m[:] = [c, -s, centre.x - c * centre.x + s * centre.y,
              s, c, centre.y - s * centre.x - c * centre.y, 0, 0, 1]
    return a


cdef inline Homography compose(Homography second, Homography first) noexcept nogil:
    cdef Homography a
    cdef int i, j
    for i in range(3):
        for j in range(3):
            a.m[3 * i + j] = (second.m[3 * i] * first.m[j] + second.m[3 * i + 1] * first.m[3 + j]
                              + second.m[3 * i + 2] * first.m[6 + j])
    return a


cdef inline Homography inverse(Homography a) noexcept nogil:
    # The adjugate: a homography's scale is free.
    cdef Homography b
    cdef int i, j, p, q
    for i in range(3):
        p, q = (i + 1) % 3 * 3, (i + 2) % 3 * 3
        for j in range(3):
            b.m[3 * j + i] = (a.m[p + (j + 1) % 3] * a.m[q + (j + 2) % 3]
                              - a.m[p + (j + 2) % 3] * a.m[q + (j + 1) % 3])
    return b


cdef inline Point apply(Homography a, double x, double y) noexcept nogil:
    cdef double w = a.m[6] * x + a.m[7] * y + a.m[8]
    return Point((a.m[0] * x + a.m[1] * y + a.m[2]) / w, (a.m[3] * x + a.m[4] * y + a.m[5]) / w)


cdef inline Homography normalised(Homography a) noexcept nogil:
    cdef int k
    for k in range(9):
        a.m[k] /= a.m[8]
    return a


cdef inline Box bounds(Homography a) noexcept nogil:
    # Of the unit square's image.
    cdef double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY
    cdef Point p
    cdef int i
    for i in range(4):
        p = apply(a, i % 2, i // 2)
        left, right, top, bottom = min(left, p.x), max(right, p.x), min(top, p.y), max(bottom, p.y)
    return Box(top, left, bottom - top, right - left)


cdef inline double side_of(Homography a) noexcept nogil:
    # The square root of the area of the unit square's image.
    cdef Point p = apply(a, 0, 0), q = apply(a, 1, 0), r = apply(a, 1, 1), s = apply(a, 0, 1)
    return sqrt(fabs((r.x - p.x) * (s.y - q.y) - (r.y - p.y) * (s.x - q.x)) / 2)


cdef inline double corner_distance(Homography a, Homography b) noexcept nogil:
    # How far apart they put a corner of the unit square, at most, as a share of its side.
    cdef double most = 0
    cdef Point p, q
    cdef int i
    for i in range(4):
        p, q = apply(a, i % 2, i // 2), apply(b, i % 2, i // 2)
        most = max(most, (p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y))
    return sqrt(most) / side_of(a)


cdef inline bint is_sound(Homography a) noexcept nogil:
    # Whether the unit square's image could be a view of it: not mirrored, nor foreshortened by more
    # than three times from one corner to another.
    cdef double least = INFINITY, most = 0, area
    cdef Point p, q, r
    cdef int i
    for i in range(4):
        p, q, r = apply(a, i % 2, i // 2), apply(a, 1 - i % 2, i // 2), apply(a, i % 2, 1 - i // 2)
        area = ((q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x)) * (-1 if 0 < i < 3 else 1)
        if not area > 0:
            return False
        least, most = min(least, area), max(most, area)
    return most < 3 * least
