from libc.stdint cimport int8_t

from photoalign._core.imgproc.homography cimport Homography, Point
from photoalign._core.types cimport pa_match, pa_pose


cdef enum:
    SIDE = 32  # cells along each side of a silhouette
    CELLS = SIDE * SIDE
    UNIT = 127  # the stored value of 1


cdef struct ViewFrame:
    # Both are in the pixels of the view's first image, counted from their centres.
    Point origin
    Homography from_silhouette  # from the silhouette's unit square


cdef struct Silhouette:
    int8_t coverage[CELLS]  # the fraction of each cell that the object covers
    int8_t orientations[2][CELLS]  # its mean doubled-angle gradient field


cdef struct ClassGeometry:
    const ViewFrame* frames
    const Silhouette* silhouettes
    int view_count


cdef struct Tolerances:
    # Each is infinite if it is not checked.
    double position  # in pixels
    double angle  # in degrees
    double scale  # as a fraction


cdef class GeometryTable:
    cdef ClassGeometry* classes
    cdef int class_count
    cdef list arrays

    cdef const ClassGeometry* find_class(self, int index, int look) noexcept nogil


cdef Homography get_placement(const pa_match* match) noexcept nogil
cdef pa_pose compute_pose(Homography placement, Point origin) noexcept nogil
cdef bint is_misplaced(Homography placement, Point origin, Tolerances tolerances) noexcept nogil
