"""One look as the core holds it, and its score against extracted patches."""

from libc.math cimport expf, sqrtf
from libc.string cimport memcpy, memset

from photoalign._core.features.patch_descriptors cimport (
    COARSE, COARSE_EDGES, FINE, FINE_EDGES, SCAN, blocks_of, extract, margin_of,
)
from photoalign._core.features.polar_spectrum cimport SPECTRUM
from photoalign._core.imgproc.homography cimport inverse, side_of
from photoalign._core.kernels cimport (
    PA_BLOCK_WEIGHTS, PA_BLOCK_WORDS, PA_DESCRIPTOR_WORDS, PA_MOST_KEYPOINTS, PA_PATCH_BLOCK,
    PA_PATCH_WORDS, loops, pa_patches,
)
from photoalign._core.prepare cimport all_finite
from photoalign._core.types cimport PA_UINT16, PA_UINT8, pa_picture
from photoalign._core.views.view_options cimport VIEW

cdef extern from *:
    enum: __ATOMIC_ACQUIRE, __ATOMIC_RELEASE
    int __atomic_load_n(const int*, int) nogil
    void __atomic_store_n(int*, int, int) nogil
    void __builtin_prefetch(const void*) nogil

cdef enum:
    AHEAD = 4  # looks

MOST_SAMPLES = MOST_PICTURES


cdef int check_geometry(const double[::1] geometry) except -1:
    """The window, the frame and a grid per level. They may come from a file, and size buffers."""
    cdef bint sound = geometry.shape[0] == 6 + 2 * LEVELS
    cdef int k
    for k in range(2 * sound):
        sound &= geometry[k] >= 0 and 1e-6 < geometry[2 + k] <= 1 - geometry[k]
        sound &= 1 <= geometry[4 + k] <= 2**29
    for k in range(6, geometry.shape[0] * sound):
        sound &= 3 <= geometry[k] <= MOST_CELLS
    if not sound:
        raise ValueError("a template's geometry is impossible")
    return 0


cdef class Model:
    """What the core needs of a look for every probe. The rest is fetched when first needed.

    `derive` has a function for each Part, which returns the arrays that its `hold_` method takes.
    """

    def __init__(self, template, derive):
        cdef const double[::1] geometry = template["geometry"]
        cdef const int8_t[::1] signature = template["signature"]
        check_geometry(geometry)
        if signature.shape[0] != SIGNATURE:
            raise ValueError("a signature has the wrong length")
        cdef Look* look = &self.data
        memcpy(look.signature, &signature[0], SIGNATURE)
        look.origin.m = template["origin"].ravel().tolist()
        look.masked, look.hollow, look.plain, look.varied, look.scattered = template[
            "traits"].tolist()
        cdef View* view = &self.data.view
        view.window = Box(geometry[0], geometry[1], geometry[2], geometry[3])
        view.frame_height, view.frame_width = <int>geometry[4], <int>geometry[5]
        cdef int level
        for level in range(<int>LEVELS):
            view.grids[level] = Grid(<int>geometry[6 + 2 * level], <int>geometry[7 + 2 * level])
        self.key = (<char*>view)[:sizeof(View)]
        self.arrays, self.derive = [template], derive
        self.hold(COARSE, template["coarse"])
        self.hold(SCAN, template["scan"])
        if "anchors" in template:
            self.hold_search(template)

    cdef hold(self, Level level, template):
        cdef const int[::1] words = template
        cdef Py_ssize_t count = blocks_of(self.data.view.grids[<int>level]) * PA_BLOCK_WORDS
        if words.shape[0] != count + 1 or words[count] < 1:
            raise ValueError("a template does not fit its grid")
        self.data.layers[<int>level] = Layer(&words[0], words[count])

    cdef hold_search(self, template):
        cdef const float[:, ::1] anchors = template["anchors"], points = template["keypoints"]
        cdef const int[:, :, ::1] blocks = template["descriptors"]
        cdef int k
        if (blocks.shape[1] != PA_DESCRIPTOR_WORDS or blocks.shape[2] != PA_PATCH_BLOCK
                or points.shape[0] != blocks.shape[0] * PA_PATCH_BLOCK or points.shape[1] != 4
                or points.shape[0] > PA_MOST_KEYPOINTS or anchors.shape[1] != 4 + SPECTRUM
                or not all_finite(&points[0, 0], 4 * points.shape[0])):
            raise ValueError("a template's keypoints or anchors are malformed")
        self.data.keypoints, self.data.descriptors = <Keypoint*>&points[0, 0], &blocks[0, 0, 0]
        self.data.keypoint_blocks = <int>blocks.shape[0]
        cdef const int8_t[:, ::1] colours = template.get("keypoint_colours")
        if colours is not None:
            if colours.shape[0] != points.shape[0] or colours.shape[1] != 8:
                raise ValueError("a template's keypoint colours do not match its keypoints")
            self.data.keypoint_colours = &colours[0, 0]
            compute_mean_chroma(&colours[0, 0], <int>colours.shape[0], self.data.mean_chroma)
        for k in range(anchors.shape[0]):  # its kind, x, y and radius, and then its spectrum
            if not (all_finite(&anchors[k, 0], 4) and anchors[k, 3] > 0):
                raise ValueError("a template's anchors are malformed")
            self.data.anchors[anchors[k, 0] != CIRCLE] = Anchor(
                anchors[k, 1], anchors[k, 2], anchors[k, 3], &anchors[k, 4])

    cdef EdgeLayer edge_layer(self, Level level, const float[:, ::1] rows) except *:
        cdef Grid grid = self.data.view.grids[<int>level]
        if rows.shape[1] != grid.rows * grid.columns or rows.shape[0] < 2 + EDGE_ROWS:
            raise ValueError("an edge field does not fit its grid")
        return EdgeLayer(&rows[0, 0], &rows[1, 0], &rows[2, 0],
                         <int>(rows.shape[0] - 2) // EDGE_ROWS)

    def fetch(self, Part part):
        """Threads that are scoring meanwhile see all of the part or none."""
        if has_part(&self.data, part):
            return
        arrays = self.derive[part]()
        if has_part(&self.data, part):  # another thread was quicker
            return
        if part == FINE_PART:
            fine, coarse_edges, fine_edges, pictures, mask, outline, colour, thumbnail = arrays
            self.hold_thumbnail(thumbnail.colours, thumbnail.weights, thumbnail.has_colour)
            self.hold_fine(fine, coarse_edges, fine_edges, pictures, mask, outline, colour)
        elif part == POSE_PART:
            self.data.pose = pose_template(arrays)
        else:
            self.hold_designs(arrays)
        self.arrays.append(arrays)
        __atomic_store_n(&self.data.fetched, self.data.fetched | 1 << part, __ATOMIC_RELEASE)

    cdef hold_thumbnail(self, colours, weights, bint has_colour):
        cdef const float[:, :, ::1] pixels = colours, layers = weights
        assert pixels.shape[0] * pixels.shape[1] <= MAX_THUMBNAIL_PIXELS
        self.data.thumbnail = ColourThumbnail(&pixels[0, 0, 0], &layers[0, 0, 0], &layers[1, 0, 0],
                                              <int>pixels.shape[0], <int>pixels.shape[1],
                                              has_colour)

    cdef hold_designs(self, designs):
        cdef const float[:, :, ::1] gradients
        assert len(designs) <= MOST_DESIGNS
        for k, (coarse, fine, gradients, width) in enumerate(designs):
            self.data.designs[k] = Design(contour_of(coarse), contour_of(fine), Thumbnail(
                &gradients[0, 0, 0], <int>gradients.shape[1], <int>gradients.shape[2], width))
        self.data.design_count = len(designs)

    cdef hold_fine(self, fine, coarse_edges, fine_edges, pictures, mask, outline, colour):
        cdef const uint16_t[:, :, ::1] pixels = pictures
        cdef const uint8_t[:, ::1] inside = mask, whole = outline
        cdef const float[:, :, ::1] channels = colour
        cdef Grid grid = self.data.view.grids[<int>DETAIL]
        size = (3 * grid.rows, 3 * grid.columns)
        if (pictures.shape[1:] != size or not 0 < len(pictures) <= MOST_PICTURES
                or mask is not None and not mask.shape == outline.shape == size
                or colour is not None and colour.shape != (grid.rows, grid.columns, 3)):
            raise ValueError("a class's pictures do not fit its template")
        self.hold(FINE, fine)
        self.data.edges[0] = self.edge_layer(COARSE_EDGES, coarse_edges)
        self.data.edges[1] = self.edge_layer(FINE_EDGES, fine_edges)
        self.data.pictures = Pictures(&pixels[0, 0, 0], NULL, NULL, NULL, <int>pixels.shape[0])
        if mask is not None:
            self.data.pictures.mask, self.data.pictures.outline = &inside[0, 0], &whole[0, 0]
        if colour is not None:
            self.data.pictures.colour = &channels[0, 0, 0]


cdef Contour contour_of(contour) except *:
    cdef const float[:, ::1] points = contour.points
    return Contour(<EdgePoint*>&points[0, 0], <int>points.shape[0], contour.strength)


cdef PoseTemplate pose_template(arrays) except *:
    """A view of (window, [(grid, numbers, bases), ...], (order, centre, marks))."""
    window, layers, (order, centre, marks) = arrays
    cdef PoseTemplate template
    cdef const int[::1] numbers
    cdef const float[:, :, ::1] bases
    cdef const float[:, ::1] points = marks
    assert len(layers) <= MOST_POSE_LAYERS
    template.window, template.count = Box(window[0], window[1], window[2], window[3]), len(layers)
    for k, (grid, numbers, bases) in enumerate(layers):
        assert grid[0] * grid[1] * POSE_PATCH ** 2 <= POSE_PIXELS
        template.layers[k] = PoseLayer(Grid(grid[0], grid[1]), <int>bases.shape[0],
                                       <int>bases.shape[1], &numbers[0], &bases[0, 0, 0])
    template.symmetry = Symmetry(order, Point(centre[0], centre[1]), &points[0, 0],
                                 <int>points.shape[0])
    return template


cdef bint has_part(const Look* look, Part part) noexcept nogil:
    return __atomic_load_n(&look.fetched, __ATOMIC_ACQUIRE) >> part & 1


cdef void copy_descriptor(const Look* look, int number, void* out) noexcept nogil:
    """One keypoint's, from the block in which it is interleaved with others."""
    cdef int j, lane = number % PA_PATCH_BLOCK
    cdef const int* words = look.descriptors + (number - lane) * PA_DESCRIPTOR_WORDS + lane
    for j in range(PA_DESCRIPTOR_WORDS):
        memcpy(<int*>out + j, words + j * PA_PATCH_BLOCK, sizeof(int))


cdef void compute_mean_chroma(const int8_t* colours, int count, float* mean) noexcept nogil:
    """Average the two chroma channels over the four quadrants of `count` keypoints."""
    cdef int index
    mean[:2] = [0, 0]
    for index in range(8 * count):
        mean[index % 2] += colours[index] / <float>(4 * count)


cdef float reliability(const Look* look) noexcept nogil:
    """What the look's scores count for: under 1 if it has too few patches to average out luck."""
    cdef float finer = <float>look.view.grids[<int>FINE].rows / look.view.grids[<int>SCAN].rows
    return sqrtf(min(look.layers[<int>SCAN].used * finer**2 / VIEW.usual_patches, 1))


cdef Probe picture_of(const void* pixels, bint wide, Grid grid) noexcept nogil:
    """A kept picture (`wide`) or mask, for an extractor to look at."""
    cdef Probe probe
    cdef int size = 2 if wide else 1
    probe.picture = pa_picture(pixels, PA_UINT16 if wide else PA_UINT8, 3 * grid.rows,
                               3 * grid.columns, 1, 3 * grid.columns * size, size, size)
    probe.ambient = pa_picture(NULL, PA_UINT8, 0, 0, 0, 0, 0, 0)
    return probe


cdef float matched(const Look* look, Level level, const Extractor* extractor, int displacement,
                   float* shares) noexcept nogil:
    cdef const Layer* layer = &look.layers[<int>level]
    cdef pa_patches patches = pa_patches(
        extractor.patches.words + margin_of(extractor.grid) + displacement, extractor.patches.pitch)
    return (loops.patches.match(layer.words, &patches, blocks_of(extractor.grid), VIEW.chance,
                                shares) / (1 - VIEW.chance))


cdef float score(const Look* look, Level level, Extractor* extractor, float* shares) noexcept nogil:
    """The weighted mean share of a patch that the look explains beyond chance: 0 to 1."""
    return matched(look, level, extractor, 0, shares)


cdef void preview_scores(const Look** models, int count, const Extractor* extractor, int parts,
                         float* scores) noexcept nogil:
    """Score looks of one view on a few evenly spread blocks of their SCAN templates."""
    cdef int k, line, part, block, blocks = blocks_of(extractor.grid)
    cdef pa_patches patches = extractor.patches
    cdef const int* ahead
    memset(scores, 0, count * sizeof(float))
    for part in range(parts):
        block = (2 * part + 1) * blocks // (2 * parts)
        patches.words = extractor.patches.words + margin_of(extractor.grid) + block * PA_PATCH_BLOCK
        for k in range(count):
            # The blocks lie scattered through memory, where no hardware would look for them.
            __builtin_prefetch(&models[min(k + 2 * AHEAD, count - 1)].layers[<int>SCAN])
            ahead = models[min(k + AHEAD, count - 1)].layers[<int>SCAN].words
            for line in range(PA_BLOCK_WORDS // 16):
                __builtin_prefetch(ahead + block * PA_BLOCK_WORDS + 16 * line)
            scores[k] += loops.patches.match(models[k].layers[<int>SCAN].words + block
                                             * PA_BLOCK_WORDS, &patches, 1, VIEW.chance, NULL)


cdef float rescore(const Look* look, Homography placement, Level level,
                   Extractor* extractor) noexcept nogil:
    """The score at a placement."""
    extract(extractor, aim(&look.view, placement), level, look.view.grids[<int>level])
    return score(look, level, extractor, NULL)


cdef float middle_score(const Look* look, Homography placement, Level level,
                        Extractor* extractor) noexcept nogil:
    """The score with each patch weighed by how near to the middle it lies."""
    cdef Grid grid = look.view.grids[<int>level]
    cdef float across[<int>MOST_CELLS]
    cdef float down, weight, total = 0, weights = 1e-9, falloff = -0.5 / VIEW.middle ** 2
    cdef const float* own = <const float*>look.layers[<int>level].words + PA_BLOCK_WEIGHTS
    cdef int row, column, i
    extract(extractor, aim(&look.view, placement), level, grid)
    score(look, level, extractor, extractor.shares)
    for column in range(grid.columns):
        across[column] = expf(falloff * ((column + 1) / <float>grid.columns - <float>0.5) ** 2)
    for row in range(grid.rows - 1):
        down = expf(falloff * ((row + 1) / <float>grid.rows - <float>0.5) ** 2)
        for column in range(grid.columns - 1):
            i = row * grid.columns + column
            weight = down * across[column] * own[
                i // PA_PATCH_BLOCK * PA_BLOCK_WORDS + i % PA_PATCH_BLOCK]
            total += weight * max(extractor.shares[i] - VIEW.chance, 0)
            weights += weight
    return total / weights / (1 - VIEW.chance)


cdef float null_score(const Look* look, Homography placement, Level level,
                      Extractor* extractor) noexcept nogil:
    """The mean score with the template one cell out of place in each direction.

    That is what this kind of structure scores on this probe by luck: little on a random texture,
    more on a face, whose long edges stay matched. It needs no other class to compare with.
    """
    extract(extractor, aim(&look.view, placement), level, look.view.grids[<int>level])
    cdef int j, margin = margin_of(extractor.grid), columns = extractor.grid.columns
    cdef int end = margin + blocks_of(extractor.grid) * PA_PATCH_BLOCK
    for j in range(PA_PATCH_WORDS):
        memset(extractor.patches.words + j * extractor.patches.pitch, 0, margin * sizeof(int))
        memset(extractor.patches.words + j * extractor.patches.pitch + end, 0, margin * sizeof(int))
    return (matched(look, level, extractor, -1, NULL) + matched(look, level, extractor, 1, NULL)
            + matched(look, level, extractor, -columns, NULL)
            + matched(look, level, extractor, columns, NULL)) / 4


cdef double scale_of(const Look* look, Homography placement) noexcept nogil:
    """The probe's pixels per pixel of the look's first picture."""
    cdef const View* view = &look.view
    return side_of(aim(view, placement)) / side_of(compose(
        stretch(view.frame_width, view.frame_height, 0, 0), aim(view, inverse(look.origin))))
