from photoalign._core.anomaly.canvas cimport Canvas, CanvasImage
from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_status


cdef struct CellFeatures:
    pa_plane vectors  # a row for each cell: the descriptor, the filter bank, and chroma
    pa_plane mask  # of the cells that are inspected
    pa_plane deviation  # of each small pixel from the usual image


cdef pa_status compute_features(Canvas canvas, const CanvasImage* image, FilterScratch* scratch,
                                Arena* arena, CellFeatures* features) noexcept nogil
