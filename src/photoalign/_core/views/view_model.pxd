from libc.math cimport fabs, sqrt
from libc.stdint cimport int8_t, uint16_t, uint8_t

from photoalign._core.features.keypoints cimport Keypoint
from photoalign._core.features.patch_descriptors cimport DETAIL, LEVELS, Extractor, Grid, Level
from photoalign._core.imgproc.homography cimport Homography, Point, compose, onto, stretch
from photoalign._core.prepare cimport Box, Probe


cdef enum:
    MOST_PICTURES = 12
    MOST_CELLS = 1024  # along one side
    MAX_THUMBNAIL_PIXELS = 512
    SIGNATURE = 256  # bytes
    EDGE_ROWS = 33  # floats per cell of an edge field: its energy, and 16 for each plane


cdef enum:  # the kinds of anchor
    CIRCLE
    BLOB


cdef enum Part:
    # What is derived from a look's pictures only when a probe first needs it.
    FINE_PART  # the FINE layer, the edge fields and the pictures themselves
    POSE_PART
    DESIGN_PART
    PARTS


cdef enum:
    POSE_PATCH = 8  # pixels along its side
    POSE_BORDER = 3  # pixels around the patches, for the filters
    POSE_PIXELS = 256 * 256  # of the finest layer, at most
    MOST_POSE_LAYERS = 3
    MOST_DESIGNS = 4  # of a look, such as the suits of a card


cdef struct View:
    # What a look reads of a probe. Looks with equal views share the work.
    Box window  # as shares of the frame
    int frame_height, frame_width
    Grid grids[<int>LEVELS]


cdef struct Scales:
    # The least and most probe pixels per taught pixel; 0 and infinity if the user gave none.
    double low, high


cdef struct Layer:
    # One level's template: three vectors per patch.
    const int* words
    int used  # how many patches count, in effect


cdef struct Pictures:
    # At the DETAIL grid.
    const uint16_t* pixels  # (count, h, w)
    const uint8_t* mask  # (h, w), or NULL: where patches are taken from
    const uint8_t* outline  # the same, of the whole object
    const float* colour  # (rows, columns, 3), or NULL
    int count


cdef struct ColourThumbnail:
    # The mean of a view's samples, at about 20x20 pixels.
    const float* colours  # (height, width, 3), gamma-coded
    const float* object_weights  # they sum to 1
    const float* context_weights  # the object and some background, for the polarity of its outline
    int height, width
    bint has_colour


cdef struct EdgeLayer:
    const float* weights  # per cell
    const float* core  # per cell: 1 where the object itself is sure to be
    const float* fields  # the samples' mean and perhaps each of them, with weighted planes
    int count


cdef struct Anchor:
    double x, y, radius  # in the pixels of the look's frame
    const float* spectrum  # NULL if the look has no such anchor


cdef struct PoseLayer:
    Grid grid  # in patches
    int count, rank  # of the patches that are used, and of the basis that each has
    const int* numbers
    const float* bases  # (count, rank, pixels)


cdef struct Symmetry:
    # The turns that all but map an object onto itself, and the marks that tell them apart.
    int order  # 1 if there is nothing to tell
    Point centre  # like the marks, in the unit square of the pose's window
    const float* marks  # (count, 3): x, y, and the sign of the contrast or 0 for an edge
    int count


cdef struct PoseTemplate:
    Box window  # as shares of the look's first picture
    PoseLayer layers[MOST_POSE_LAYERS]  # coarsest first
    int count
    Symmetry symmetry


cdef struct EdgePoint:
    float x, y  # from the middle of the view's window, in units of its mean side
    float nx, ny  # the edge's unit normal, of either sign


cdef struct Contour:
    # Points on an object's edges, in an order that spreads any first few of them evenly.
    const EdgePoint* points
    int count
    float strength  # of the edge field at them, on average


cdef struct Thumbnail:
    # The gradients of a picture of the view's window, with their signs and of about unit length.
    const float* gradients  # (2, rows, columns); zero off the object
    int rows, columns
    float width  # of the window, in units of its mean side


cdef struct Design:
    # What some of a look's samples have in common.
    Contour coarse, fine
    Thumbnail thumbnail


cdef struct Look:
    View view
    Layer layers[<int>DETAIL]
    bint masked  # its ground is known
    bint hollow  # or if not, its middle has no texture to be asked for
    bint plain  # it has an outline and holes, and little else
    bint varied  # its samples show different pieces or poses
    bint scattered  # they lay anywhere
    int fetched  # a bit for each Part
    int8_t signature[SIGNATURE]
    Homography origin  # from the unit square of its first picture, which placements are told from
    Anchor anchors[2]
    const Keypoint* keypoints  # coarsest first
    const int* descriptors
    int keypoint_blocks
    const int8_t* keypoint_colours  # NULL if the samples are grey
    float mean_chroma[2]  # of those
    ColourThumbnail thumbnail
    EdgeLayer edges[2]  # coarse and fine
    Pictures pictures
    PoseTemplate pose
    Design designs[MOST_DESIGNS]
    int design_count


cdef inline Homography aim(const View* view, Homography placement) noexcept nogil:
    # From the view's unit square to the probe, given the placement of the whole frame.
    return compose(placement, onto(view.window))


cdef inline double aspect_of(const View* view) noexcept nogil:
    return <double>view.frame_width / view.frame_height


cdef inline bint shape_differs(const View* view, double aspect, double slack) noexcept nogil:
    return fabs(aspect_of(view) / aspect - 1) > slack


cdef inline Homography refitted(const View* view, Homography placement,
                                double aspect) noexcept nogil:
    # The placement of the view's frame with the centre and area of one of that aspect.
    cdef double wide = sqrt(aspect_of(view) / aspect)
    if not shape_differs(view, aspect, 0.02):
        return placement
    return compose(placement, stretch(wide, 1 / wide, (1 - wide) / 2, (1 - 1 / wide) / 2))


cdef class Model:
    cdef Look data
    cdef readonly bytes key
    cdef readonly tuple indexed  # the segment that has its keypoints, and its slot there
    cdef list arrays
    cdef object derive

    cdef hold(self, Level level, template)
    cdef hold_search(self, template)
    cdef hold_fine(self, fine, coarse_edges, fine_edges, pictures, mask, outline, colour)
    cdef hold_thumbnail(self, colours, weights, bint has_colour)
    cdef hold_designs(self, designs)
    cdef EdgeLayer edge_layer(self, Level level, const float[:, ::1] rows) except *


cdef PoseTemplate pose_template(arrays) except *
cdef bint has_part(const Look* look, Part part) noexcept nogil
cdef void copy_descriptor(const Look* look, int number, void* out) noexcept nogil
cdef void compute_mean_chroma(const int8_t* colours, int count, float* mean) noexcept nogil
cdef float reliability(const Look* look) noexcept nogil
cdef Probe picture_of(const void* pixels, bint wide, Grid grid) noexcept nogil
cdef float score(const Look* look, Level level, Extractor* extractor, float* shares) noexcept nogil
cdef void preview_scores(const Look** models, int count, const Extractor* extractor, int parts,
                         float* scores) noexcept nogil
cdef float rescore(const Look* look, Homography placement, Level level,
                   Extractor* extractor) noexcept nogil
cdef float middle_score(const Look* look, Homography placement, Level level,
                        Extractor* extractor) noexcept nogil
cdef float null_score(const Look* look, Homography placement, Level level,
                      Extractor* extractor) noexcept nogil
cdef double scale_of(const Look* look, Homography placement) noexcept nogil
