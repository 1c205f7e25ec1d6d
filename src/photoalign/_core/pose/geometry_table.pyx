"""Each view's origin and silhouette, and the pose that a placement gives that origin."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport fabs, hypot

from photoalign._core.imgproc.homography cimport apply
from photoalign._core.placement cimport angle_and_scale

SILHOUETTE_SIDE, SILHOUETTE_UNIT = SIDE, UNIT


cdef class GeometryTable:
    """`classes` lists (frames, silhouettes): arrays with a row of those structs for each view."""

    def __cinit__(self, list classes):
        self.classes = <ClassGeometry*>PyMem_Malloc(len(classes) * sizeof(ClassGeometry))
        if not self.classes:
            raise MemoryError
        self.arrays, self.class_count = list(classes), len(classes)
        cdef const double[:, ::1] frames
        cdef const int8_t[:, ::1] silhouettes
        cdef int index
        for index in range(self.class_count):
            frames, silhouettes = classes[index]
            if not (0 < frames.shape[0] == silhouettes.shape[0]
                    and frames.shape[1] * sizeof(double) == sizeof(ViewFrame)
                    and <size_t>silhouettes.shape[1] == sizeof(Silhouette)):
                raise ValueError(f"class {index}: the frames or silhouettes have a wrong shape")
            self.classes[index] = ClassGeometry(
                <const ViewFrame*>&frames[0, 0], <const Silhouette*>&silhouettes[0, 0],
                <int>frames.shape[0])

    def __dealloc__(self):
        PyMem_Free(self.classes)

    cdef const ClassGeometry* find_class(self, int index, int look) noexcept nogil:
        """Return NULL if there is no such class, or it has no such look."""
        if 0 <= index < self.class_count and 0 <= look < self.classes[index].view_count:
            return self.classes + index
        return NULL


cdef Homography get_placement(const pa_match* match) noexcept nogil:
    cdef Homography placement
    cdef int k
    for k in range(9):
        placement.m[k] = match.placement[k]
    return placement


cdef pa_pose compute_pose(Homography placement, Point origin) noexcept nogil:
    """The visible fraction is left at 1."""
    cdef Point position = apply(placement, origin.x, origin.y)
    cdef double angle, scale
    angle, scale = angle_and_scale(placement.m, position.x, position.y)
    return pa_pose(position.x, position.y, angle, scale, 1)


cdef bint is_misplaced(Homography placement, Point origin, Tolerances tolerances) noexcept nogil:
    """The nominal pose is that of the view's first image: the identity placement."""
    cdef pa_pose pose = compute_pose(placement, origin)
    return (hypot(pose.x - origin.x, pose.y - origin.y) > tolerances.position
            or fabs(pose.angle) > tolerances.angle or fabs(pose.scale - 1) > tolerances.scale)
