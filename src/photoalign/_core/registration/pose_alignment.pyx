"""From a recognised pose to the warp under which an object is inspected.

Recognition may stretch its model to fit, which hides a missing end, and it rotates a round object
to wherever its glints fit best. So the nearest rigid poses are tried too, each with a flow.
"""

from libc.math cimport atan2, hypot

from photoalign._core.batch cimport Batch, check
from photoalign._core.imgproc.filters cimport allocate_filter_scratch
from photoalign._core.imgproc.planes cimport allocate_planes, copy_to_array, get_layer
from photoalign._core.imgproc.warp cimport (
    allocate_crop, make_warp, pack_warp, read_crop, unpack_warp,
)
from photoalign._core.imgproc.homography cimport (
    Point, apply, compose, corner_distance, stretch, turn_about,
)
from photoalign._core.prepare cimport LUMA
from photoalign._core.runtime.arena cimport lent, measuring

cdef float EXACT_CORRELATION = 0.98  # a pose that reaches it needs no flow
cdef double SAME_POSE = 0.03  # poses whose corners are this close, per side, count as one
cdef float RIGID_PREFERENCE = 1.2  # a more constrained pose may leave this many times the residual


cdef class PoseAligner:
    """`size` is the canvas's in reference pixels. `scales` bounds a probe's pixels for each."""

    def __init__(self, FlowEstimator flow, size, scales):
        self.flow, (self.height, self.width) = flow, size
        self.min_scale, self.max_scale = scales or (0, float("inf"))

    def align_reference(self, Batch batch, tuple warp, zoom=None):
        """Return an image's warp, its deformation, and its texture at each level.

        The warp is refined if `zoom`, the batch's pixels per pixel as enrolled, is given.
        """
        cdef Crop crop
        cdef FilterScratch scratch
        cdef AlignmentBuffers buffers
        cdef Alignment alignment = Alignment(unpack_warp(warp), 0, 0)
        cdef Homography pose = alignment.warp.homography
        cdef pa_plane finest = self.flow.masks[self.flow.level_count - 1]
        cdef Arena arena = measuring()
        for has_memory in False, True:
            arena = lent(arena.used) if has_memory else arena
            allocate_filter_scratch(&scratch, finest, &batch.first.picture, &arena)
            allocate_crop(&crop, finest, &batch.first.picture, &arena)
            self.allocate_buffers(&buffers, &scratch, &arena)
        check(read_crop(&crop, &batch.first, pose, LUMA, finest, &scratch), 0)
        if zoom is None:
            self.flow.build_pyramid(&buffers.pyramid, &crop, pose)
        else:
            alignment = self.align(&buffers, &crop, pose, zoom)
        textures = []
        for level in range(self.flow.level_count):
            textures.append(copy_to_array(
                self.flow.compute_texture(&buffers.pyramid, level, alignment.warp)))
        return pack_warp(alignment.warp), alignment.deformation, textures

    cdef void allocate_buffers(self, AlignmentBuffers* buffers, FilterScratch* scratch,
                               Arena* arena) noexcept nogil:
        self.flow.allocate_pyramid(&buffers.pyramid, scratch, arena)
        buffers.flows = allocate_planes(arena, self.flow.masks[0], 4)

    cdef Alignment align(self, AlignmentBuffers* buffers, const Crop* crop, Homography pose,
                         double zoom) noexcept nogil:
        """`zoom` is the image's pixels per pixel as the camera gave them."""
        cdef Pyramid* pyramid = &buffers.pyramid
        cdef Point left = apply(pose, 0.25, 0.5), right = apply(pose, 0.75, 0.5)
        cdef Point top = apply(pose, 0.5, 0.25), bottom = apply(pose, 0.5, 0.75)
        cdef Point centre = apply(pose, 0.5, 0.5)
        cdef double c = self.width * (right.x - left.x) + self.height * (bottom.y - top.y)
        cdef double s = self.width * (right.y - left.y) - self.height * (bottom.x - top.x)
        cdef double found_scale = 2 * hypot(c, s) / (self.width ** 2 + self.height ** 2)
        cdef double scale = min(max(found_scale, zoom * self.min_scale), zoom * self.max_scale)
        cdef Homography upright = stretch(self.width, self.height, centre.x - self.width / 2,
                                          centre.y - self.height / 2)
        cdef Homography starts[3]
        starts[0] = compose(turn_about(centre, 0, scale / found_scale), pose)
        starts[1] = compose(turn_about(centre, atan2(s, c), scale), upright)
        starts[2] = compose(turn_about(centre, self.usual_angle, scale), upright)

        self.flow.build_pyramid(pyramid, crop, pose)
        cdef int k, finest = self.flow.level_count - 1, free_buffer = 0
        cdef Alignment candidate, best = Alignment(make_warp(starts[0]), 0, 0)
        cdef float residual
        cdef float min_residual = 1 - self.flow.compute_correlation(pyramid, finest, best.warp)
        cdef float coarse = self.flow.compute_correlation(pyramid, 0, best.warp)
        cdef bint is_tried[3]
        is_tried[1] = self.has_flow and min_residual > 1 - EXACT_CORRELATION
        is_tried[0] = is_tried[1] and corner_distance(starts[1], starts[0]) > SAME_POSE
        is_tried[2] = (
            min_residual > 1 - EXACT_CORRELATION
            and corner_distance(starts[2], starts[1]) > SAME_POSE
            and 1 - self.flow.compute_correlation(pyramid, 0, make_warp(starts[2]))
            < RIGID_PREFERENCE * (1 - coarse) + 0.1)
        for k in range(3):
            if is_tried[k]:
                candidate.warp = Warp(starts[k], get_layer(buffers.flows, 2 * free_buffer))
                candidate.deformation = self.flow.estimate_flow(pyramid, candidate.warp)
                residual = 1 - self.flow.compute_correlation(pyramid, finest, candidate.warp)
                if residual < RIGID_PREFERENCE * min_residual:
                    best, min_residual, free_buffer = candidate, residual, 1 - free_buffer
        best.correlation = self.flow.compute_correlation(pyramid, 1, best.warp)
        return best
