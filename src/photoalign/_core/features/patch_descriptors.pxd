from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.kernels cimport PA_PATCH_BLOCK, pa_patches, pa_plane
from photoalign._core.prepare cimport Box, Probe, Resizer
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport PA_FLOAT32, pa_picture, pa_status


cdef enum Level:
    COARSE  # for finding the placement
    SCAN  # the first pass over the gallery
    FINE  # for the best few
    DETAIL  # for look-alikes; the resolution of the kept pictures
    COARSE_EDGES  # the edge field, for finding the placement
    FINE_EDGES  # and for verifying
    LEVELS


cdef enum:
    MOST_HALVINGS = 3
    POLAR_CELLS = 12  # along the side of the edge field that is read on rings


cdef struct Grid:
    # An image as cells of 3x3 pixels. A patch is 2x2 cells, numbered as its top left cell is.
    int rows, columns


cdef inline int blocks_of(Grid grid) noexcept nogil:
    return ((grid.rows - 1) * grid.columns + PA_PATCH_BLOCK - 1) // PA_PATCH_BLOCK


cdef inline int margin_of(Grid grid) noexcept nogil:
    # Zeros before and after each row of cells or patches, so that neighbours can be read freely.
    return (grid.columns // PA_PATCH_BLOCK + 1) * PA_PATCH_BLOCK


cdef inline int pitch_of(Grid grid) noexcept nogil:
    # An odd number of cache lines, or the nine planes would fight over the same few sets.
    return ((blocks_of(grid) + 3 * margin_of(grid) // PA_PATCH_BLOCK) | 1) * PA_PATCH_BLOCK


cdef inline pa_picture as_picture(const pa_plane* plane) noexcept nogil:
    return pa_picture(plane.data, PA_FLOAT32, plane.height, plane.width, 1, 4 * plane.stride, 4, 4)


cdef struct Source:
    # Part of the picture, smoothed for one resolution, to warp from.
    pa_plane plane
    Box box
    double footprint  # the width that its pixels average over; 0 while it is empty
    int room  # the longest side that it can have


cdef struct Halvings:
    # A large picture in grey at a half, a quarter and so on, so that a coarse look reads less.
    const void* of  # the picture's data
    pa_plane planes[MOST_HALVINGS]
    int count


cdef struct Extractor:
    # Looks at one picture through a homography, and holds what it last saw.
    Probe probe
    Halvings halvings
    Resizer resizer
    Source sources[<int>LEVELS]
    bint many_views  # so many that scanning them from one source is quicker than from the picture
    bint fixed_scale  # so that refining a placement may only shift and turn it
    double softness  # multiplies the width that each pixel averages over
    Grid grid
    float* image
    float* spare
    float* filtered
    float* texture  # nine planes, one for each pixel of a cell
    pa_patches patches
    Homography extracted  # where the patches were extracted,
    int extracted_level  # and at what level; -1 if they are not to be used again
    float* shares
    pa_status status  # the first fault, which stays


cdef void lay_out_extractor(Extractor* extractor, const pa_picture* picture, const Grid* largest,
                            int longest, Arena* arena) noexcept nogil
cdef void open_picture(Extractor* extractor, const Probe* probe) noexcept nogil
cdef bint holds(Box outer, Box inner) noexcept nogil
cdef void read(Extractor* extractor, Box box, double spread, int channel,
               const pa_plane* out) noexcept nogil
cdef Grid sized(const pa_picture* picture, double count) noexcept nogil
cdef void read_whole(Extractor* extractor, const pa_plane* out) noexcept nogil
cdef void shrink(Extractor* extractor, const pa_plane* plane, const pa_plane* out) noexcept nogil
cdef void sample(Extractor* extractor, Homography to_picture, Level level, int channel,
                 const pa_plane* out) noexcept nogil
cdef void focus(Extractor* extractor, Homography to_picture, Level level, int channel,
                int pixels) noexcept nogil
cdef void filter_image(const pa_plane* image, Level level, float* spare,
                       float* out) noexcept nogil
cdef void deinterleave(const float* image, Grid grid, float* texture) noexcept nogil
cdef void warp_texture(Extractor* extractor, Homography to_picture, Level level, Grid grid,
                       float* texture) noexcept nogil
cdef void patch_offsets(Grid grid, int down, int right, int* offsets) noexcept nogil
cdef void describe(Extractor* extractor, int down, int right) noexcept nogil
cdef void extract(Extractor* extractor, Homography to_picture, Level level,
                  Grid grid) noexcept nogil
