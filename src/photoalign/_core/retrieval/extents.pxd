"""How large a look's object is: in its own frame, to its contours, and as it may be in a probe."""

from libc.math cimport INFINITY, sqrt

from photoalign._core.imgproc.homography cimport Homography, stretch
from photoalign._core.prepare cimport Box
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.views.view_model cimport Look, Scales, View, scale_of


cdef struct Sizes:
    # The least and greatest mean side of an object, in pixels.
    double least, most


cdef inline double side_in_frame(const View* view) noexcept nogil:
    return sqrt(view.window.height * view.frame_height * view.window.width * view.frame_width)


cdef inline Homography to_contour(const Look* look) noexcept nogil:
    # From the unit square of a look's frame to its contours' coordinates.
    cdef const View* view = &look.view
    cdef double side = side_in_frame(view)
    cdef double across = view.frame_width / side, down = view.frame_height / side
    return stretch(across, down, -across * (view.window.left + view.window.width / 2),
                   -down * (view.window.top + view.window.height / 2))


cdef inline Sizes sizes_of(const Look* look, Box probe, Scales scales) noexcept nogil:
    # At which a look's window is sought, in the probe's pixels.
    cdef const View* view = &look.view
    cdef double side = side_in_frame(view), least = min(side, RETRIEVAL.least_side)
    cdef double fitting = min(probe.height / view.frame_height, probe.width / view.frame_width)
    if scales.low:
        side /= scale_of(look, stretch(view.frame_width, view.frame_height, 0, 0))
    else:
        scales = Scales(min(fitting, 1) / RETRIEVAL.scale_range,
                        max(fitting, 1) * RETRIEVAL.scale_range)
    least = max(side * scales.low, least)
    return Sizes(least, max(min(side * scales.high, max(probe.height, probe.width)), least))


cdef inline Sizes sizes_in(const LookTable* table, Box probe, Scales scales) noexcept nogil:
    # The same, over all the looks.
    cdef Sizes own, sizes = Sizes(INFINITY, 0)
    cdef int g
    for g in range(table.group_count):
        own = sizes_of(table.groups[g].looks[0], probe, scales)
        sizes = Sizes(min(sizes.least, own.least), max(sizes.most, own.most))
    return sizes
