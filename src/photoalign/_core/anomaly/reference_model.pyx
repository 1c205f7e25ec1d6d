"""What good images of one view are like, and the judgement of a probe against them.

register -> normalise illumination -> describe cells -> score -> find regions
"""

from libc.math cimport INFINITY, sqrtf

from photoalign._core.anomaly.canvas cimport get_max_shape
from photoalign._core.anomaly.cell_features cimport CellFeatures, compute_features
from photoalign._core.anomaly.defect_regions cimport find_regions, focus_on_marks
from photoalign._core.anomaly.image_quality cimport (
    is_degraded, is_too_dark, measure_contrast, measure_quality,
)
from photoalign._core.anomaly.loose_items cimport score_loose_items
from photoalign._core.anomaly.patch_memory cimport encode_cells
from photoalign._core.anomaly.photometric_residual cimport (
    allocate_residual, compute_surface_residual,
)
from photoalign._core.anomaly.step_edges cimport find_step_edges
from photoalign._core.features.cell_descriptors cimport allocate_descriptor_grid
from photoalign._core.imgproc.filters cimport allocate_filter_scratch, erode_plane, resize_plane
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_dot, compute_maximum, copy_plane, count_pixels,
    get_layer, make_shape, multiply_planes, scale_plane,
)
from photoalign._core.imgproc.warp cimport allocate_crop, make_warp, read_crop
from photoalign._core.prepare cimport LUMA, SRGB8
from photoalign._core.runtime.thread_pool cimport parallel_for
from photoalign._core.types cimport (
    PA_CANCELLED, PA_DEFECT, PA_OK, PA_REGIONS, PA_SOUND, PA_UINT8, PA_UNKNOWN, PA_UNREADABLE,
)
from photoalign._core.runtime.arena cimport measuring, opened, raised, take, take_workspace

from photoalign._core.anomaly.image_quality import SRGB_GAMMA

# A probe shows another object if more cells than this are anomalous, or if it is neither
# recognised nor this well correlated with the references.
cdef float MIN_RESEMBLANCE = 0.5, MIN_CORRELATION = 0.4
cdef float DEFORMATION_TOLERANCE = 1.5
cdef float DECODED_CONTRAST = sqrtf(SRGB_GAMMA)  # a ratio above this shows a decoded probe
# Where the patch memory and the texture residual agree, the lower score counts this many times.
cdef float AGREEMENT_WEIGHT = 1.2
# Beyond this `light_novelty`, which a defect may reach, the patch memory's score falls, at most
# to the second fraction.
cdef float NOVEL_LIGHT = 1.15, NOVEL_LIGHT_WEIGHT = 0.125
# If the references show one part under several lights, the texture residual decides alone, and the
# patch memory, which knows only those lights, catches what is gross.
cdef float ONE_PART_TEXTURE_WEIGHT = 0.78, ONE_PART_MEMORY_WEIGHT = 0.47


cdef class ReferenceModel(PlaneOwner):
    """A surface has no `aligner`, `mark_detector` or `texture_detector`.

    `projection` maps cell features to the codes of `memory`.
    `thumbnails` are the references' small lumas, and `worst` is their worst Quality.
    `usual_contrast` is 0 unless they may have been stored without being decoded from sRGB.
    Every score is divided by `threshold`.
    """

    def __init__(self, Canvas canvas, PoseAligner aligner, projection, PatchMemory memory not None,
                 MarkDetector mark_detector, TextureDetector texture_detector,
                 LooseItems loose_items, thumbnails, Quality worst, float usual_contrast,
                 float threshold):
        self.canvas, self.aligner, self.mark_detector = canvas, aligner, mark_detector
        self.projection, self.memory = self.store_plane("projection", projection), memory
        self.texture_detector, self.loose_items = texture_detector, loose_items
        self.thumbnails = self.store_plane("thumbnails", thumbnails)
        self.thumbnail_count = len(thumbnails)
        self.worst, self.usual_contrast, self.threshold = worst, usual_contrast, threshold

    cdef void allocate_buffers(self, Buffers* buffers, Judgement* judgement,
                               const pa_picture* source, Arena* arena) noexcept nogil:
        cdef pa_plane shape = self.canvas.get_shape(source.height, source.width)
        cdef CanvasImage* image = &judgement.image
        cdef int k
        self.canvas.allocate_image(image, shape, arena)
        for k in range(2):
            allocate_filter_scratch(&buffers.scratches[k], get_max_shape(image), source, arena)
        allocate_crop(&buffers.crop, shape, source, arena)
        if self.aligner is not None:
            self.aligner.allocate_buffers(&buffers.alignment, buffers.scratches, arena)
        allocate_residual(&judgement.residual, image, arena)
        buffers.marks = allocate_planes(arena, shape, 1)
        judgement.anomaly_map = allocate_planes(arena, shape, 1)
        judgement.regions = <DefectRegion*>take(arena, PA_REGIONS * sizeof(DefectRegion))
        cdef CellFeatures features
        cdef Arena needed = measuring()
        compute_features(self.canvas, image, NULL, &needed, &features)
        buffers.features = take_workspace(arena, needed.used)
        buffers.codes = allocate_descriptor_grid(arena, features.mask, self.projection.width)
        buffers.distances = allocate_planes(arena, features.mask, 2)
        shape = make_shape(4 * features.mask.height, 4 * features.mask.width)
        buffers.merged = allocate_planes(arena, shape, 3)
        if self.texture_detector is not None:
            self.texture_detector.allocate_buffers(&buffers.texture, arena)

    cdef size_t get_workspace_size(self, const pa_picture* source) noexcept nogil:
        cdef Buffers buffers
        cdef Judgement judgement
        cdef Arena arena = measuring()
        self.allocate_buffers(&buffers, &judgement, source, &arena)
        return arena.used

    cdef pa_status judge(self, Probe probe, Sighting sighting, const pa_workspace* workspace,
                         Judgement* judgement) noexcept nogil:
        cdef Buffers buffers
        cdef Arena arena = opened(workspace)
        cdef Alignment alignment
        self.allocate_buffers(&buffers, judgement, &probe.picture, &arena)
        cdef pa_status status = self.read_probe(&probe, sighting.pose, &buffers, judgement,
                                                &alignment)
        # Decoding multiplies contrast by the gamma, which shows how the references were stored.
        if status == PA_OK and self.usual_contrast and <int>probe.picture.element == SRGB8 and (
                measure_contrast(&judgement.image) > DECODED_CONTRAST * self.usual_contrast):
            probe.picture.element = PA_UINT8
            if probe.ambient.data and <int>probe.ambient.element == SRGB8:
                probe.ambient.element = PA_UINT8
            status = self.read_probe(&probe, sighting.pose, &buffers, judgement, &alignment)
        status = status or self.canvas.read_colour(&probe, judgement.warp, &buffers.crop,
                                                   buffers.scratches, &judgement.image)
        if status != PA_OK:
            return status

        cdef Branches branches
        branches.model, branches.probe, branches.buffers = <void*>self, &probe, &buffers
        branches.judgement = judgement
        if self.mark_detector is None:
            run_branch(&branches, 0, 0)
            run_branch(&branches, 1, 0)
        else:
            parallel_for(run_branch, &branches, 2)
        if branches.status != PA_OK or raised(workspace.cancel):
            return branches.status or PA_CANCELLED
        self.merge_maps(&branches, sighting.is_recognised)
        cdef float size_score
        if self.aligner is not None and self.aligner.min_scale > 0 and sighting.is_recognised:
            # Under a bounded scale, the flow of an object of the wrong size exceeds its limit.
            size_score = alignment.deformation / (
                DEFORMATION_TOLERANCE * self.aligner.flow.max_deformation * self.threshold)
            if size_score > 1 >= judgement.score:
                judgement.score = size_score
                copy_plane(judgement.image.visible, judgement.anomaly_map)
                scale_plane(judgement.anomaly_map, size_score)
        if self.mark_detector is None and (judgement.score > 1 or sighting.needs_residual):
            compute_surface_residual(&judgement.image, buffers.scratches, &judgement.residual)
        judgement.region_count = 0
        if judgement.score > 1:
            judgement.region_count = find_regions(judgement.anomaly_map, &judgement.residual,
                                                  judgement.warp, &probe.picture, judgement.regions)

        judgement.resemblance = 1 - branches.cells.anomalous_fraction
        cdef bint is_present = sighting.is_recognised or (
            judgement.resemblance >= MIN_RESEMBLANCE if self.aligner is None
            else alignment.correlation >= MIN_CORRELATION)
        if is_too_dark(branches.quality, self.worst, &probe.picture) or (
                is_present and is_degraded(branches.quality, self.worst)):
            judgement.reason = PA_UNREADABLE
        elif not is_present:
            judgement.reason = PA_UNKNOWN
        else:
            judgement.reason = PA_DEFECT if judgement.score > 1 else PA_SOUND
        return PA_OK

    cdef pa_status read_probe(self, const Probe* probe, Homography pose, Buffers* buffers,
                              Judgement* judgement, Alignment* alignment) noexcept nogil:
        cdef pa_status status = read_crop(&buffers.crop, probe, pose, LUMA, judgement.image.luma,
                                          buffers.scratches)
        if status != PA_OK:
            return status
        judgement.warp = make_warp(pose)
        if self.aligner is not None:
            alignment[0] = self.aligner.align(&buffers.alignment, &buffers.crop, pose, 1)
            judgement.warp = alignment.warp
        self.canvas.read_luma(&buffers.crop, judgement.warp, &probe.picture, buffers.scratches,
                              &judgement.image)
        return PA_OK

    cdef pa_status score_cells(self, Branches* branches) noexcept nogil:
        cdef Buffers* buffers = branches.buffers
        cdef FilterScratch* scratch = &buffers.scratches[0]
        cdef CellFeatures features
        cdef Arena arena = opened(&buffers.features)
        cdef pa_status status = compute_features(self.canvas, &branches.judgement.image, scratch,
                                                 &arena, &features)
        if status == PA_OK:
            encode_cells(features.vectors, self.projection, buffers.codes.codes)
            self.memory.measure_distances(buffers.codes, features.mask, buffers.distances)
            branches.cells = self.memory.score_cells(buffers.distances, features.mask)
            branches.item_map = features.deviation
            if self.loose_items.tolerance:
                score_loose_items(self.loose_items, branches.item_map)
        return status

    cdef void score_pixels(self, Branches* branches) noexcept nogil:
        cdef Judgement* judgement = branches.judgement
        cdef FilterScratch* scratch = &branches.buffers.scratches[1]
        branches.quality = measure_quality(&judgement.image, scratch)
        judgement.nearest = self.find_nearest_reference(&judgement.image,
                                                        judgement.residual.small_buffer)
        branches.mark_score = 0
        if self.mark_detector is not None:
            self.mark_detector.lighting.compute_residual(&judgement.image, 0, scratch,
                                                         &judgement.residual)
            branches.mark_score = self.mark_detector.find_marks(&judgement.residual, scratch,
                                                                branches.buffers.marks)
            branches.step_map = find_step_edges(&judgement.image, &judgement.residual, scratch)
        if self.texture_detector is not None:
            branches.texture_map = self.texture_detector.score_image(&judgement.image, scratch,
                                                                     &branches.buffers.texture)

    cdef void merge_maps(self, Branches* branches, bint is_recognised) noexcept nogil:
        """The anomaly map is the maximum over the detectors, and the score is its maximum."""
        cdef Judgement* judgement = branches.judgement
        cdef FilterScratch* scratch = branches.buffers.scratches
        cdef pa_plane out = judgement.anomaly_map, marks = branches.buffers.marks
        cdef pa_plane cells = branches.buffers.merged, other = get_layer(cells, 1)
        cdef pa_plane lit = get_layer(cells, 2), shadow = judgement.residual.buffer
        cdef Py_ssize_t i
        cdef float novelty
        resample_map(branches.cells.anomaly_map, cells, scratch)
        if self.mark_detector is not None and is_recognised:
            # The patch memory knows nothing of what lies in or beside the object's own shadows.
            copy_plane(judgement.residual.lit, shadow)
            add_scaled(shadow, -1, judgement.image.visible)
            resize_plane(shadow, other, scratch)
            erode_plane(other, lit, scratch)
            for i in range(count_pixels(cells)):
                cells.data[i] *= max(1 + 2 * lit.data[i], 0)
            if self.texture_detector is not None:
                resample_map(branches.texture_map, other, scratch)
                novelty = judgement.residual.light_novelty
                if self.aligner.has_flow:
                    scale_plane(cells, max(min(NOVEL_LIGHT / novelty, 1) ** 8,
                                           NOVEL_LIGHT_WEIGHT))
                    for i in range(count_pixels(cells)):
                        other.data[i] = AGREEMENT_WEIGHT * min(other.data[i], cells.data[i])
                else:
                    scale_plane(cells, ONE_PART_MEMORY_WEIGHT / novelty ** 2)
                    resize_plane(judgement.residual.shading, lit, scratch)
                    for i in range(count_pixels(cells)):  # less where the light is grazing
                        other.data[i] *= ONE_PART_TEXTURE_WEIGHT * min(2 * lit.data[i], 1)
                take_maximum(cells, other)
            resample_map(branches.step_map, other, scratch)
            take_maximum(cells, other)
        if self.loose_items.tolerance:
            resample_map(branches.item_map, other, scratch)
            take_maximum(cells, other)
        scale_plane(cells, 1 / self.threshold)
        judgement.score = max(compute_maximum(cells), branches.mark_score / self.threshold)
        if self.mark_detector is not None:
            scale_plane(marks, 1 / self.threshold)
            if judgement.score > 1:
                focus_on_marks(cells, marks, &judgement.residual, scratch)
        resize_plane(cells, out, scratch)
        multiply_planes(out, judgement.image.visible, out)
        set_peak(out, compute_maximum(cells))
        if self.mark_detector is not None:
            take_maximum(out, marks)

    cdef int find_nearest_reference(self, const CanvasImage* image, pa_plane buffer) noexcept nogil:
        cdef float distance, min_distance = INFINITY
        cdef int index, nearest = 0
        for index in range(self.thumbnail_count):
            copy_plane(image.small, buffer)
            add_scaled(buffer, -1, get_layer(self.thumbnails, index))
            multiply_planes(buffer, image.small_visible, buffer)
            distance = compute_dot(buffer, buffer)
            if distance < min_distance:
                min_distance, nearest = distance, index
        return nearest


cdef void resample_map(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil:
    resize_plane(source, out, scratch)
    set_peak(out, compute_maximum(source))


cdef void set_peak(pa_plane plane, float peak) noexcept nogil:
    """Scale a map to that maximum, which resampling has lowered."""
    scale_plane(plane, peak / max(compute_maximum(plane), 1e-9))


cdef void take_maximum(pa_plane plane, pa_plane other) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count_pixels(plane)):
        plane.data[i] = max(plane.data[i], other.data[i])


cdef void run_branch(void* context, int index, int worker) noexcept nogil:
    """The cells and the pixels are scored independently, on two threads if there are two."""
    cdef Branches* branches = <Branches*>context
    if index == 0:
        branches.status = (<ReferenceModel>branches.model).score_cells(branches)
    else:
        (<ReferenceModel>branches.model).score_pixels(branches)
