from photoalign._core.anomaly.canvas cimport Canvas, CanvasImage
from photoalign._core.anomaly.defect_regions cimport DefectRegion
from photoalign._core.anomaly.image_quality cimport Quality
from photoalign._core.anomaly.loose_items cimport LooseItems
from photoalign._core.anomaly.marks cimport MarkDetector
from photoalign._core.anomaly.patch_memory cimport CellScores, PatchMemory
from photoalign._core.anomaly.photometric_residual cimport Residual
from photoalign._core.anomaly.texture_residual cimport TextureBuffers, TextureDetector
from photoalign._core.features.cell_descriptors cimport DescriptorGrid
from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.planes cimport PlaneOwner
from photoalign._core.imgproc.warp cimport Crop, Warp
from photoalign._core.kernels cimport pa_plane
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Probe
from photoalign._core.registration.pose_alignment cimport Alignment, AlignmentBuffers, PoseAligner
from photoalign._core.types cimport pa_picture, pa_reason, pa_status, pa_workspace
from photoalign._core.runtime.arena cimport Arena


cdef struct Sighting:
    Homography pose  # from the canvas's unit square to the probe's pixels
    bint is_recognised
    bint needs_residual  # even if the probe is a surface that passes


cdef struct Judgement:
    # Its pointers lead into the workspace.
    pa_reason reason  # never PA_OTHER
    float score
    float resemblance  # the fraction of cells that are like those of good images
    int nearest  # the reference image that is most like the probe
    Warp warp
    CanvasImage image
    Residual residual
    pa_plane anomaly_map
    DefectRegion* regions  # largest first
    int region_count


cdef struct Buffers:
    FilterScratch scratches[2]  # one for each branch of `run_branch`
    Crop crop
    AlignmentBuffers alignment
    TextureBuffers texture
    pa_plane marks
    DescriptorGrid codes
    pa_plane distances
    pa_plane merged  # at twice the resolution of the cells, with two more layers
    pa_workspace features


cdef struct Branches:
    void* model
    const Probe* probe
    Buffers* buffers
    Judgement* judgement
    pa_status status
    CellScores cells
    pa_plane texture_map, step_map, item_map
    float mark_score
    Quality quality


cdef class ReferenceModel(PlaneOwner):
    cdef readonly Canvas canvas
    cdef readonly PoseAligner aligner
    cdef PatchMemory memory
    cdef pa_plane projection
    cdef readonly MarkDetector mark_detector
    cdef readonly TextureDetector texture_detector
    cdef LooseItems loose_items
    cdef pa_plane thumbnails
    cdef int thumbnail_count
    cdef Quality worst
    cdef float usual_contrast, threshold

    cdef void allocate_buffers(self, Buffers* buffers, Judgement* judgement,
                               const pa_picture* source, Arena* arena) noexcept nogil
    cdef size_t get_workspace_size(self, const pa_picture* source) noexcept nogil
    cdef pa_status judge(self, Probe probe, Sighting sighting, const pa_workspace* workspace,
                         Judgement* judgement) noexcept nogil
    cdef pa_status read_probe(self, const Probe* probe, Homography pose, Buffers* buffers,
                              Judgement* judgement, Alignment* alignment) noexcept nogil
    cdef pa_status score_cells(self, Branches* branches) noexcept nogil
    cdef void score_pixels(self, Branches* branches) noexcept nogil
    cdef void merge_maps(self, Branches* branches, bint is_recognised) noexcept nogil
    cdef int find_nearest_reference(self, const CanvasImage* image, pa_plane buffer) noexcept nogil
