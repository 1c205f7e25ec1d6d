"""The visible fraction of located objects.

An object is hidden beyond the image's border, under another located object, or under something
unknown. The evidence is the agreement of the image's gradient orientations with the view's own,
cell by cell. Of two objects that overlap, the one that agrees better there is on top. An unknown
occluder is modelled as a half-plane in which the agreement vanishes.
"""

import numpy as np

from libc.math cimport M_PI, cosf, fabs, sinf, sqrtf
from libc.string cimport memcpy, memset

from photoalign._core.batch cimport Batch, check
from photoalign._core.imgproc.filters cimport FilterScratch, allocate_filter_scratch
from photoalign._core.imgproc.homography cimport (
    Homography, Point, apply, bounds, compose, inverse, is_sound, stretch,
)
from photoalign._core.imgproc.planes cimport allocate_planes, make_shape
from photoalign._core.imgproc.warp cimport Crop, allocate_crop, make_warp, read_crop, warp_crop
from photoalign._core.kernels cimport pa_plane
from photoalign._core.pose.geometry_table cimport (
    CELLS, SIDE, UNIT, ClassGeometry, Silhouette, compute_pose, get_placement,
)
from photoalign._core.prepare cimport LUMA, Box
from photoalign._core.runtime.arena cimport (
    Arena, measuring, opened, raised, take, thread_workspace,
)
from photoalign._core.types cimport PA_BAD_ARGUMENT, PA_CANCELLED, PA_OK

cdef enum:
    IMAGE_SIDE = 2 * SIDE + 2  # a cell has 2x2 gradients, and those need a border of one pixel
    DIRECTION_COUNT = 24  # of the half-planes that are tried

SAMPLED_SIDE = IMAGE_SIDE

cdef float NOISE_FLOOR = 0.7  # of the mean gradient magnitude; weaker gradients fade
cdef float PRIOR_ENERGY = 1  # shrinks the agreement of an overlap that has few edges to zero
# An unknown occluder needs this agreement outside it, and at most this fraction of that inside it,
# on at least this fraction of the view's edge energy.
cdef float MIN_VISIBLE_AGREEMENT = 0.5, MAX_HIDDEN_AGREEMENT = 0.2, MIN_HIDDEN_ENERGY = 0.08


cdef struct Instance:
    const Silhouette* silhouette
    Homography to_image, from_image  # its unit square, and pixels counted from their corners
    Box box  # empty if the placement is degenerate
    float products[CELLS]  # of the image's orientations and the silhouette's


cdef struct Buffers:
    Instance* instances
    Crop crop
    pa_plane image
    FilterScratch scratch


cdef struct Evidence:
    # The agreement of a set of cells is the ratio of these sums.
    float product, energy


cdef void allocate_buffers(Buffers* buffers, const pa_picture* image, int count,
                           Arena* arena) noexcept nogil:
    cdef pa_plane shape = make_shape(IMAGE_SIDE, IMAGE_SIDE)
    buffers.instances = <Instance*>take(arena, count * sizeof(Instance))
    buffers.image = allocate_planes(arena, shape, 1)
    allocate_crop(&buffers.crop, shape, NULL, arena)
    allocate_filter_scratch(&buffers.scratch, shape, image, arena)


cdef size_t get_pose_workspace_size(const pa_picture* image, int count) noexcept nogil:
    cdef Buffers buffers
    cdef Arena arena = measuring()
    allocate_buffers(&buffers, image, count, &arena)
    return arena.used


cdef inline (float, float) compute_gradient(const float* pixel) noexcept nogil:
    return pixel[1] - (pixel - 1)[0], pixel[IMAGE_SIDE] - (pixel - <int>IMAGE_SIDE)[0]


cdef void compute_orientations(float* image, float* field) noexcept nogil:
    """Write two planes of CELLS doubled-angle unit gradients. `image` is overwritten."""
    cdef float dx, dy, weight, floor = 0
    cdef const float* pixel
    cdef int x, y, cell
    for x in range(IMAGE_SIDE * IMAGE_SIDE):
        image[x] = sqrtf(max(image[x], 0))
    for y in range(0, 2 * SIDE, 2):
        for x in range(0, 2 * SIDE, 2):
            pixel = image + (y + 1) * IMAGE_SIDE + x + 1
            dx, dy = compute_gradient(pixel)
            floor += sqrtf(dx * dx + dy * dy)
    floor = (NOISE_FLOOR * floor / <int>CELLS) ** 2 + 1e-20
    memset(field, 0, 2 * CELLS * sizeof(float))
    for y in range(2 * SIDE):
        for x in range(2 * SIDE):
            pixel, cell = image + (y + 1) * IMAGE_SIDE + x + 1, y // 2 * SIDE + x // 2
            dx, dy = compute_gradient(pixel)
            weight = 1 / (4 * (dx * dx + dy * dy + floor))
            field[cell] += weight * (dx * dx - dy * dy)
            field[CELLS + cell] += weight * 2 * dx * dy


cdef inline Point get_cell_centre(int cell) noexcept nogil:
    return Point((cell % <int>SIDE + 0.5) / <int>SIDE, (cell // <int>SIDE + 0.5) / <int>SIDE)


cdef inline float get_energy(const Silhouette* silhouette, int cell) noexcept nogil:
    cdef int a = silhouette.orientations[0][cell], b = silhouette.orientations[1][cell]
    return <float>(a * a + b * b) / <int>(UNIT * UNIT)


cdef void place_instance(Instance* instance, const ClassGeometry* geometry, int look,
                         Homography placement) noexcept nogil:
    instance.silhouette = geometry.silhouettes + look
    instance.to_image = compose(compose(stretch(1, 1, 0.5, 0.5), placement),
                                geometry.frames[look].from_silhouette)
    instance.from_image = inverse(instance.to_image)
    cdef Box box = bounds(instance.to_image)
    cdef bint is_finite = fabs(box.top) + fabs(box.left) + box.height + box.width < 1e9
    instance.box = box if is_finite and is_sound(instance.to_image) else Box(0, 0, 0, 0)


cdef pa_status correlate_instance(Instance* instance, const Probe* probe,
                                  Buffers* buffers) noexcept nogil:
    cdef double border = 0.5 / <int>SIDE
    cdef Homography pose = compose(instance.to_image,
                                   stretch(1 + 2 * border, 1 + 2 * border, -border, -border))
    cdef float field[2 * CELLS]
    cdef const Silhouette* silhouette = instance.silhouette
    cdef int cell
    cdef pa_status status = read_crop(&buffers.crop, probe, pose, LUMA, buffers.image,
                                      &buffers.scratch)
    if status != PA_OK:
        return status
    warp_crop(&buffers.crop, make_warp(pose), buffers.image)
    compute_orientations(buffers.image.data, field)
    for cell in range(CELLS):
        instance.products[cell] = (
            field[cell] * silhouette.orientations[0][cell]
            + field[CELLS + cell] * silhouette.orientations[1][cell]) / <int>UNIT
    return PA_OK


cdef void mark_cells_in_image(const Instance* instance, int height, int width,
                              float* visible) noexcept nogil:
    """Write 1 for each cell whose centre is in the image, and 0 for the others."""
    cdef Point point
    cdef int cell
    for cell in range(CELLS):
        point = get_cell_centre(cell)
        point = apply(instance.to_image, point.x, point.y)
        visible[cell] = 0 <= point.x <= width and 0 <= point.y <= height


cdef Evidence measure_overlap(const Instance* own, const Instance* other,
                              float* covered) noexcept nogil:
    """Write how much of each cell of `own` lies within `other`, and sum the evidence there."""
    cdef Homography to_other = compose(other.from_image, own.to_image)
    cdef Evidence evidence = Evidence(0, PRIOR_ENERGY)
    cdef Point point
    cdef int cell
    for cell in range(CELLS):
        point = get_cell_centre(cell)
        point, covered[cell] = apply(to_other, point.x, point.y), 0
        if 0 <= point.x < 1 and 0 <= point.y < 1:
            covered[cell] = <float>other.silhouette.coverage[
                <int>(point.y * <int>SIDE) * SIDE + <int>(point.x * <int>SIDE)] / <int>UNIT
            evidence.product += covered[cell] * own.products[cell]
            evidence.energy += covered[cell] * get_energy(own.silhouette, cell)
    return evidence


cdef void hide_under_instance(const Instance* own, const Instance* other,
                              float* visible) noexcept nogil:
    """Clear the cells of `own` that `other` covers, if that is on top."""
    cdef Box a = own.box, b = other.box
    if not (a.left < b.left + b.width and b.left < a.left + a.width
            and a.top < b.top + b.height and b.top < a.top + a.height and b.width):
        return
    cdef float covered[CELLS]
    cdef Evidence theirs = measure_overlap(other, own, covered)
    cdef Evidence ours = measure_overlap(own, other, covered)
    cdef int cell
    if theirs.product / theirs.energy > ours.product / ours.energy:
        for cell in range(CELLS):
            visible[cell] = min(visible[cell], 1 - covered[cell])


cdef void bin_cells(int direction, unsigned char* bins) noexcept nogil:
    """Write each cell's distance along a direction, in cells, from 0 to under 2 * SIDE."""
    cdef float angle = <float>(2 * M_PI * direction / <int>DIRECTION_COUNT)
    cdef float dx = cosf(angle), dy = sinf(angle), start
    cdef int x, y
    for y in range(SIDE):
        start = <int>SIDE + dy * (y - <int>SIDE // 2) - dx * (<int>SIDE // 2)
        for x in range(SIDE):
            bins[y * SIDE + x] = <unsigned char><int>(start + dx * x)


cdef void hide_under_unknown(const Instance* instance, float* visible) noexcept nogil:
    """Fit a step to the agreement by least squares, and clear the cells where it is zero."""
    cdef Evidence cells[CELLS]
    cdef Evidence sums[2 * SIDE]
    cdef unsigned char bins[CELLS]
    cdef Evidence total = Evidence(0, 0), kept, best
    cdef int cell, direction, stop, best_direction = -1, best_stop = 0
    for cell in range(CELLS):
        cells[cell] = Evidence(visible[cell] * instance.products[cell],
                               visible[cell] * get_energy(instance.silhouette, cell))
        total = Evidence(total.product + cells[cell].product, total.energy + cells[cell].energy)
    best = total
    for direction in range(DIRECTION_COUNT):
        bin_cells(direction, bins)
        memset(sums, 0, sizeof(sums))
        for cell in range(CELLS):
            sums[bins[cell]].product += cells[cell].product
            sums[bins[cell]].energy += cells[cell].energy
        kept = Evidence(0, 0)
        for stop in range(2 * SIDE):
            kept = Evidence(kept.product + sums[stop].product, kept.energy + sums[stop].energy)
            if kept.product > 0 and (kept.product * kept.product * best.energy
                                     > best.product * best.product * kept.energy):
                best, best_direction, best_stop = kept, direction, stop
    cdef Evidence hidden = Evidence(total.product - best.product, total.energy - best.energy)
    if (best_direction < 0 or best.product < MIN_VISIBLE_AGREEMENT * best.energy
            or hidden.energy < MIN_HIDDEN_ENERGY * total.energy
            or hidden.product * best.energy > MAX_HIDDEN_AGREEMENT * best.product * hidden.energy):
        return
    bin_cells(best_direction, bins)
    for cell in range(CELLS):
        visible[cell] *= bins[cell] <= best_stop


cdef float sum_visible_fraction(const Silhouette* silhouette, const float* visible) noexcept nogil:
    cdef float visible_area = 0, area = 0
    cdef int cell
    for cell in range(CELLS):
        visible_area += visible[cell] * silhouette.coverage[cell]
        area += silhouette.coverage[cell]
    return min(max(visible_area / area, 0), 1) if area > 0 else 1


cdef pa_status measure_poses(GeometryTable table, const Probe* probe, const pa_object* objects,
                             int count, const pa_workspace* workspace,
                             pa_pose* poses) noexcept nogil:
    """Of each object this reads the first candidate, the look and the placement."""
    cdef Buffers buffers
    cdef Arena arena = opened(workspace)
    allocate_buffers(&buffers, &probe.picture, count, &arena)
    cdef Instance* instances = buffers.instances
    cdef const ClassGeometry* geometry
    cdef Homography placement
    cdef pa_status status
    cdef int index, other
    for index in range(count):
        geometry = table.find_class(objects[index].match.candidates[0], objects[index].look)
        if not geometry:
            return PA_BAD_ARGUMENT
        placement = get_placement(&objects[index].match)
        poses[index] = compute_pose(placement, geometry.frames[objects[index].look].origin)
        place_instance(instances + index, geometry, objects[index].look, placement)
        if instances[index].box.width:
            status = correlate_instance(instances + index, probe, &buffers)
            if status != PA_OK:
                return status

    cdef float visible[CELLS]
    for index in range(count):
        if raised(workspace.cancel):
            return PA_CANCELLED
        mark_cells_in_image(instances + index, probe.picture.height, probe.picture.width, visible)
        if instances[index].box.width:
            for other in range(count):
                if other != index:
                    hide_under_instance(instances + index, instances + other, visible)
            hide_under_unknown(instances + index, visible)
        poses[index].visible_fraction = sum_visible_fraction(instances[index].silhouette, visible)
    return PA_OK


def measure_visible_fractions(GeometryTable table not None, Batch batch not None, list located):
    """Return one for each (class index, look, placement) in the batch's first image."""
    cdef int index, count = len(located)
    cdef unsigned char[::1] memory = np.zeros(
        count * (sizeof(pa_object) + sizeof(pa_pose)) + 1, np.uint8)
    cdef pa_object* objects = <pa_object*>&memory[0]
    cdef pa_pose* poses = <pa_pose*>(objects + count)
    for index in range(count):
        objects[index].match.candidates[0], objects[index].look, placement = located[index]
        objects[index].match.placement = placement.ravel().tolist()
    cdef pa_workspace workspace = thread_workspace(
        get_pose_workspace_size(&batch.first.picture, count))
    cdef pa_status status
    with nogil:
        status = measure_poses(table, &batch.first, objects, count, &workspace, poses)
    check(status, 0)
    return [poses[index].visible_fraction for index in range(count)]


def measure_fraction_in_image(geometry, int look, placement, size):
    """Return how much of a class's view lies within an image of shape `size`."""
    cdef GeometryTable table = GeometryTable([geometry])
    if not table.find_class(0, look):
        raise ValueError(f"the class has no look {look}")
    cdef Instance instance
    cdef Homography homography
    cdef float visible[CELLS]
    homography.m = placement.ravel().tolist()
    place_instance(&instance, table.classes, look, homography)
    mark_cells_in_image(&instance, size[0], size[1], visible)
    return sum_visible_fraction(instance.silhouette, visible)


def compute_orientation_field(const float[:, ::1] image):
    """Return the (2, SIDE, SIDE) field of a (SAMPLED_SIDE, SAMPLED_SIDE) image."""
    if not image.shape[0] == image.shape[1] == IMAGE_SIDE:
        raise ValueError(f"image has shape {np.shape(image)}, expected {(SAMPLED_SIDE,) * 2}")
    cdef float pixels[IMAGE_SIDE * IMAGE_SIDE]
    cdef float[:, :, ::1] field = np.empty((2, SIDE, SIDE), np.float32)
    memcpy(pixels, &image[0, 0], sizeof(pixels))
    compute_orientations(pixels, &field[0, 0, 0])
    return np.asarray(field)
