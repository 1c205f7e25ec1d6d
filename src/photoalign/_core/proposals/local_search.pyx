"""The coarse search for a placement: try many on the coarse patches, and propose the best."""

from libc.math cimport M_PI, ceil, cos, fabs, hypot, log, pow, sin, sqrt

from photoalign._core.decide cimport top
from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.patch_descriptors cimport (
    COARSE, describe, filter_image, focus, pitch_of, warp_texture,
)
from photoalign._core.imgproc.homography cimport (
    Point, apply, compose, inverse, onto, side_of, stretch, turn_about,
)
from photoalign._core.imgproc.warp cimport warp_from
from photoalign._core.kernels cimport (
    PA_PATCH_BLOCK, PA_PATCH_PIXELS, PA_PATCH_WORDS, loops, pa_cutting, pa_plane,
)
from photoalign._core.prepare cimport LUMA, prepare, whole
from photoalign._core.proposals.proposal_list cimport Proposal, bar, offer
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.runtime.arena cimport raised, take_floats, take_ints
from photoalign._core.views.view_model cimport Look, aim, score
from photoalign._core.views.view_options cimport VIEW

cdef int TURNS = 36, UPRIGHT_TURNS = 2  # each way

cdef enum:
    MOST_SHIFTS = 3  # coarse pixels each way
    BEST_ROWS = 2
    OVERRUN = 128


cdef int* take_shifted(Grid largest, Arena* arena) noexcept nogil:
    """Room for the patches of every shift."""
    return take_ints(arena, (2 * MOST_SHIFTS + 1) ** 2 * PA_PATCH_WORDS * pitch_of(largest))


cdef void search_nearby(Extractor* extractor, const Group* group, int* shifted, Homography home,
                        int turns, double reach, Proposals* proposals,
                        const volatile int* cancel) noexcept nogil:
    """Try `turns` even rotations of the object at home, shifted by up to `reach` of the frame."""
    cdef const View* view = group.view
    cdef Grid grid = view.grids[<int>COARSE]
    cdef int turn, i, k, at, pixels = 9 * grid.rows * grid.columns
    cdef double shifts = reach * side_of(home) * sqrt(pixels) / side_of(aim(view, home))
    cdef int steps = min(<int>(shifts + 0.5), MOST_SHIFTS)
    cdef int side = 2 * steps + 1, size = PA_PATCH_WORDS * pitch_of(grid)
    cdef Point centre = apply(aim(view, home), 0.5, 0.5)
    cdef int* own_words = extractor.patches.words
    cdef Homography turned, shift
    cdef float value, best
    for turn in range(turns):
        turned = aim(view, compose(turn_about(centre, 2 * M_PI * turn / turns, 1), home))
        focus(extractor, turned, COARSE, LUMA, pixels)
        warp_texture(extractor, turned, COARSE, grid, extractor.texture)
        # All the shifts are described first, so that each template is read from memory once.
        for i in range(side * side):
            extractor.patches.words = shifted + i * size
            describe(extractor, i // side - steps, i % side - steps)
        for k in range(0 if raised(cancel) else group.count):
            best, at = bar(proposals), -1
            for i in range(side * side):
                extractor.patches.words = shifted + i * size
                value = score(group.looks[k], COARSE, extractor, NULL)
                if value > best:
                    best, at = value, i
            if at >= 0:
                shift = stretch(1, 1, (at % side - steps) / (3.0 * grid.columns),
                                (at // side - steps) / (3.0 * grid.rows))
                offer(proposals, view, Proposal(best, group.numbers[k], compose(
                    compose(turned, shift), inverse(onto(view.window)))))
    extractor.patches.words, extractor.extracted_level = own_words, -1


cdef (double, double) pixel_range(const View* view, const pa_picture* picture,
                                  double shrunk, double smallest) noexcept nogil:
    """The least and greatest width of a coarse pixel in the picture, itself `shrunk` times.

    No object is sought below the `smallest` share of the picture's side.
    """
    cdef Grid grid = view.grids[<int>COARSE]
    cdef double cells = 3 * sqrt(grid.rows * grid.columns)
    cdef double frame = sqrt(<double>picture.height * picture.width) / cells
    cdef double enrolled = sqrt(view.window.height * view.frame_height
                                * view.window.width * view.frame_width) / cells
    cdef double fitting = enrolled * min(<double>picture.height / view.frame_height,
                                         <double>picture.width / view.frame_width)
    cdef double least = max(min(enrolled / shrunk, fitting) / 2, smallest * frame,
                            smallest / 2 * max(picture.height, picture.width) / cells,
                            PROPOSAL.finest)
    return least, max(min(2 * max(enrolled / shrunk, fitting), 2 * frame), least)


cdef int canvas_side(const View* view, const pa_picture* picture, double shrunk) noexcept nogil:
    cdef Grid grid = view.grids[<int>COARSE]
    cdef double least = pixel_range(view, picture, shrunk, PROPOSAL.smallest_upright)[0]
    cdef int longest = 3 * max(grid.rows, grid.columns)
    return <int>(hypot(picture.height, picture.width) / least) + longest + 8


cdef void lay_out_canvas(Canvas* canvas, int side, Grid largest, Arena* arena) noexcept nogil:
    cdef size_t pixels = <size_t>(side + 8) * (side + 8) + OVERRUN
    canvas.side = side
    canvas.scaled = take_floats(arena, pixels)
    canvas.image = take_floats(arena, pixels)
    canvas.spare = take_floats(arena, pixels)
    canvas.texture = take_floats(arena, pixels)
    canvas.sums = take_floats(arena, side + OVERRUN)
    canvas.row_best = take_floats(arena, side)
    canvas.patches.words = take_ints(arena, PA_PATCH_WORDS * pixels)
    canvas.which = take_ints(arena, largest.rows * largest.columns)
    canvas.where = take_ints(arena, largest.rows * largest.columns)


cdef void describe_densely(Canvas* canvas, const pa_plane* image) noexcept nogil:
    cdef int offsets[PA_PATCH_PIXELS]
    cdef int j, pixels = image.height * image.width
    filter_image(image, COARSE, canvas.spare, canvas.texture)
    for j in range(OVERRUN // 2):
        canvas.texture[pixels + j] = 0
    for j in range(PA_PATCH_PIXELS):
        offsets[j] = j // 6 * image.width + j % 6
    cdef int blocks = (pixels - 5 * image.width) // PA_PATCH_BLOCK + 2
    cdef pa_cutting cutting = pa_cutting(canvas.texture, &offsets[0], blocks * PA_PATCH_BLOCK)
    canvas.patches.pitch = (blocks | 1) * PA_PATCH_BLOCK
    loops.patches.describe(&cutting, FEATURE.flat, &canvas.patches)


cdef int slide_row(Canvas* canvas, const Look* look, int patches, int start,
                   int across) noexcept nogil:
    """Fill the canvas's sums for one row of places, and return the best of them."""
    cdef pa_patches row = pa_patches(canvas.patches.words + start, canvas.patches.pitch)
    cdef int x, best = 0
    loops.patches.slide(look.layers[<int>COARSE].words, canvas.which, canvas.where, patches, &row,
                        across, VIEW.chance, canvas.sums)
    for x in range(across):
        best = x if canvas.sums[x] > canvas.sums[best] else best
    return best


cdef void slide_group(Canvas* canvas, const pa_plane* image, Homography to_picture,
                      const Group* group, Proposals* proposals) noexcept nogil:
    """Offer each look's best place on the canvas."""
    cdef Grid grid = group.view.grids[<int>COARSE]
    cdef int row, column, k, x, at = 0, count = 0, sparse = 0, third
    # Every other patch is enough to rank places, and those still cover every pixel twice. A third
    # of them, listed first, is enough to choose the few rows that are worth it.
    for third in range(3):
        for row in range(grid.rows - 1):
            for column in range(row % 2, grid.columns - 1, 2):
                if (column // 2 + row % 2 * 2 + row // 2 * 2) % 3 == third:
                    canvas.which[count] = row * grid.columns + column
                    canvas.where[count] = 3 * (row * image.width + column)
                    count += 1
        sparse = sparse or count
    cdef int across = image.width - 3 * grid.columns + 1, down = image.height - 3 * grid.rows + 1
    cdef int rows[BEST_ROWS]
    cdef const Look* look
    cdef float best
    cdef Homography place
    for k in range(group.count):
        look, best = group.looks[k], 0
        for row in range(down):
            x = slide_row(canvas, look, sparse, row * image.width, across)
            canvas.row_best[row] = canvas.sums[x]
        for row in range(top(canvas.row_best, down, BEST_ROWS, rows)):
            x = slide_row(canvas, look, count, rows[row] * image.width, across)
            if canvas.sums[x] > best:
                best, at = canvas.sums[x], rows[row] * image.width + x
        best *= 2 / (1 - VIEW.chance)
        if best > bar(proposals):
            place = stretch(3 * grid.columns, 3 * grid.rows, at % image.width, at // image.width)
            place = compose(compose(to_picture, place), inverse(onto(group.view.window)))
            offer(proposals, group.view, Proposal(best, group.numbers[k], place))


cdef void search_frame(Extractor* extractor, Canvas* canvas, const Group* group, double shrunk,
                       double smallest, bint is_small, Proposals* proposals,
                       const volatile int* cancel) noexcept nogil:
    """Slide every class over the whole picture, nearly upright, at small or large scales."""
    cdef const pa_picture* picture = &extractor.probe.picture
    cdef const View* view = group.view
    cdef Grid grid = view.grids[<int>COARSE]
    cdef double least, most, pixel, angle, c, s
    least, most = pixel_range(view, picture, shrunk, smallest)
    # Whole cells make a coarse pixel slightly oblong.
    cdef double oblong = sqrt(view.window.width * view.frame_width * grid.rows
                              / (view.window.height * view.frame_height * grid.columns))
    cdef Point centre = Point(picture.width / 2.0, picture.height / 2.0)
    cdef int zoom, turn, zooms = <int>ceil(log(most / least) / log(PROPOSAL.zoom_step))
    cdef pa_plane scaled, image
    cdef Homography to_picture
    cdef double area = <double>picture.height * picture.width
    cdef double small = PROPOSAL.small * sqrt(area / (9 * grid.rows * grid.columns))
    for zoom in range(zooms + 1):
        pixel = least * pow(most / least, <double>zoom / max(zooms, 1))
        if (pixel < small) != is_small:
            continue
        scaled.data = canvas.scaled
        scaled.height = max(<int>(picture.height / pixel), 2)
        scaled.width = scaled.stride = max(<int>(picture.width / pixel), 2)
        prepare(&extractor.probe, whole(picture), 2, LUMA, &extractor.resizer, &scaled)
        for turn in range(-UPRIGHT_TURNS, UPRIGHT_TURNS + 1):
            if raised(cancel):
                return
            angle = 2 * M_PI * turn / TURNS
            c, s = fabs(cos(angle)), fabs(sin(angle))
            image.data = canvas.image
            image.height = extent(picture.height, picture.width, c, s, pixel / oblong,
                                  3 * grid.rows, canvas.side)
            image.width = image.stride = extent(picture.width, picture.height, c, s, pixel * oblong,
                                                3 * grid.columns, canvas.side)
            to_picture = compose(turn_about(centre, angle, 1), stretch(
                pixel * oblong, pixel / oblong, centre.x - image.width * pixel * oblong / 2,
                centre.y - image.height * pixel / oblong / 2))
            warp_from(&scaled, whole(picture),
                      compose(to_picture, stretch(image.width, image.height, 0, 0)), &image)
            describe_densely(canvas, &image)
            slide_group(canvas, &image, to_picture, group, proposals)


cdef int extent(int along, int athwart, double c, double s, double pixel, int size,
                int most) noexcept nogil:
    """The canvas's pixels along one axis: room for every place of an object of that size.

    Its centre stays in the picture's middle, as far from the edges as the overhang allows. One
    larger than the picture moves as far as keeps the picture inside it.
    """
    cdef double slack = PROPOSAL.overhang * size * pixel, room = size * pixel - 2 * slack
    cdef double play = c * max(fabs(along - room), slack) + s * max(fabs(athwart - room), slack)
    return min(size + <int>(play / pixel) + 1, most)
