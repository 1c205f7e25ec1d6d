"""Where two look-alikes differ, and which of them the probe resembles there."""

from libc.math cimport fabsf, log, logf
from libc.string cimport memcpy, memset

from photoalign._core.features.patch_descriptors cimport margin_of, pitch_of
from photoalign._core.kernels cimport PA_MOST_TEXTURES, loops, pa_textures
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.solver cimport solve_positive

cdef int FEW_PICTURES = 4  # enough to show where a class has texture
# Textures have unit energy per cell; less than this is nothing.
cdef float NOTHING = 1e-3
cdef int FACTORS = 8  # so many energies can be multiplied in single precision


cdef void lay_out_scratch(Scratch* scratch, Grid grid, Arena* arena) noexcept nogil:
    cdef size_t pitch = pitch_of(grid)
    scratch.maps = take_floats(arena, PA_MOST_TEXTURES * pitch)
    scratch.excess = take_floats(arena, pitch)
    scratch.place = take_floats(arena, pitch)
    scratch.weights = take_floats(arena, pitch)
    scratch.spare = take_floats(arena, 3 * pitch)
    scratch.products = take_floats(arena, pitch)


cdef void smooth(Scratch* scratch, float* cells) noexcept nogil:
    """A 3x3 binomial blur in place. Rows wrap round, which matters little to a peak's place."""
    cdef int i, step = scratch.grid.columns, first = margin_of(scratch.grid)
    cdef int last = first + scratch.grid.rows * step
    cdef float* rows = scratch.spare
    for i in range(first - 1, last + 1):
        rows[i] = (cells[i - step] + cells[i + step]) * <float>0.125 + cells[i] * <float>0.25
    for i in range(first, last):
        cells[i] = (rows[i - 1] + rows[i + 1]) * <float>0.5 + rows[i]


cdef float median(const float* values, const float* weights, int count) noexcept nogil:
    """By bisection, among the values with weight 1. They lie within 16 of zero."""
    cdef float middle, low = -16, high = 16
    cdef int i, balance
    for _ in range(13):
        middle, balance = (low + high) / 2, 0
        for i in range(count):
            balance += (weights[i] > 0) * (1 if values[i] > middle else -1)
        low, high = (middle, high) if balance > 0 else (low, middle)
    return (low + high) / 2


cdef void regress(const double* gram, int n, int first, int last, int start, int stop,
                  float* mix) noexcept nogil:
    """Rows that take from each texture in [start, stop) its best fit by those in [first, last)."""
    cdef double matrix[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef double rows[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef double trace = 1e-30
    cdef int i, j, m = last - first
    for i in range(m):
        trace += gram[(first + i) * (n + 1)]
        for j in range(m):
            matrix[i * m + j] = gram[(first + i) * n + first + j]
        for j in range(stop - start):
            rows[j * m + i] = gram[(start + j) * n + first + i]
    for i in range(m):
        matrix[i * (m + 1)] += RECOGNITION.ridge * trace / m
    solve_positive(matrix, m, rows, stop - start)
    memset(mix, 0, (stop - start) * n * sizeof(float))
    for j in range(stop - start):
        mix[j * n + start + j] = 1
        for i in range(m):
            mix[j * n + first + i] = <float>-rows[j * m + i]


cdef void sum_log_energy(Scratch* scratch, const pa_textures* textures, const float* mix, int mixes,
                         float* out) noexcept nogil:
    """For a geometric mean over the pictures: a highlight in one of them hardly moves that.

    Fewer mixes than textures stand for them all.
    """
    cdef int i, k, pitch = <int>textures.pitch
    cdef float* products = scratch.products
    cdef const float* cells
    loops.regression.energies(textures, mix, mixes, scratch.maps)
    for i in range(pitch):
        products[i], out[i] = 1, 0
    for k in range(mixes):
        smooth(scratch, scratch.maps + k * pitch)
        cells = scratch.maps + k * pitch
        for i in range(pitch):
            products[i] *= cells[i] + NOTHING
        if k % FACTORS == FACTORS - 1 or k == mixes - 1:
            for i in range(pitch):
                products[i], out[i] = 1, out[i] + logf(products[i]) * textures.count / mixes


cdef void append(pa_textures* textures, const AlignedStack* stack) noexcept nogil:
    cdef int k
    for k in range(stack.count):
        textures.texture[textures.count + k] = stack.textures + k * 9 * textures.pitch
    textures.count += stack.count


cdef void sample_cells(Scratch* scratch, const float* inside) noexcept nogil:
    """Every fourth run of 16 cells is plenty to fit a dozen coefficients, unless they are few."""
    cdef int i, count = 0
    for i in range(pitch_of(scratch.grid)):
        count += inside[i] > 0
    for i in range(pitch_of(scratch.grid)):
        scratch.spare[i] = inside[i] if count < 1000 or i // 16 % 4 == 0 else 0


cdef void measure_energy(Scratch* scratch, AlignedStack* stack) noexcept nogil:
    """Map the energy of a look's pictures."""
    cdef pa_textures textures
    cdef float mix[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef int k, n = stack.count, few = min(n, FEW_PICTURES)
    textures.count, textures.pitch = 0, pitch_of(scratch.grid)
    append(&textures, stack)
    memset(mix, 0, sizeof(mix))
    for k in range(few):
        mix[k * n + k * n // few] = 1
    sum_log_energy(scratch, &textures, mix, few, stack.energy)


cdef void cross_misfit(Scratch* scratch, const pa_textures* textures, int split) noexcept nogil:
    """Into `excess`: the mean log of what each class's pictures leave of the other's."""
    cdef double gram[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef float mix[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef int i, n = textures.count
    sample_cells(scratch, scratch.weights)
    loops.regression.gram(textures, scratch.spare, gram)
    regress(gram, n, split, n, 0, split, mix)
    regress(gram, n, 0, split, split, n, mix + split * n)
    sum_log_energy(scratch, textures, mix, n, scratch.excess)
    for i in range(textures.pitch):
        scratch.excess[i] /= n


cdef bint are_alike(const Scratch* scratch, const AlignedStack* first,
                    const AlignedStack* second) noexcept nogil:
    """Whether the cross misfit is small in a fair share of the cells that have much texture."""
    cdef int i, n = first.count + second.count, textured = 0, explained = 0
    cdef float energy, cells = 1e-9, total = 0
    for i in range(pitch_of(scratch.grid)):
        cells += scratch.weights[i]
        total += scratch.weights[i] * (first.energy[i] + second.energy[i]) / n
    for i in range(pitch_of(scratch.grid)):
        energy = (first.energy[i] + second.energy[i]) / n
        if scratch.weights[i] and energy > total / cells:
            textured += 1
            explained += scratch.excess[i] - energy < logf(1 - RECOGNITION.alike)
    return 4 * explained > textured


cdef void remove_expected(Scratch* scratch, const AlignedStack* first,
                          const AlignedStack* second) noexcept nogil:
    """Leave in `excess` what two sets of pictures of one object would not show.

    Noise leaves the same misfit everywhere. Other lights leave one in proportion to the texture.
    A line through the logs finds the blend.
    """
    cdef int i, n = first.count + second.count, pitch = pitch_of(scratch.grid)
    cdef const float* inside = scratch.weights
    cdef float* misfit = scratch.excess
    cdef float* cause = scratch.place
    cdef double w = 1e-9, x = 0, y = 0, xx = 0, xy = 0
    for i in range(pitch):
        cause[i] = (first.energy[i] + second.energy[i]) / n
        w, x, y = w + inside[i], x + inside[i] * cause[i], y + inside[i] * misfit[i]
        xx, xy = xx + inside[i] * cause[i] ** 2, xy + inside[i] * cause[i] * misfit[i]
    cdef float slope = <float>min(max((xy - x * y / w) / (xx - x * x / w + 1e-9), 0), 1)
    for i in range(pitch):
        misfit[i] -= slope * cause[i]
    cdef float usual = median(misfit, inside, pitch)
    for i in range(pitch):
        misfit[i] = inside[i] * (misfit[i] - usual)


cdef float mark_place(Scratch* scratch, Difference* difference) noexcept nogil:
    """Weigh the cells whose excess is over half of the peak, box those near it, and return it."""
    cdef Grid grid = scratch.grid
    cdef int i, row, column, first = margin_of(grid), peak = first
    for i in range(first, first + grid.rows * grid.columns):
        peak = i if scratch.excess[i] > scratch.excess[peak] else peak
    cdef float height = max(scratch.excess[peak], 1e-9)
    for i in range(pitch_of(grid)):
        scratch.place[i] = max(2 * scratch.excess[i] / height - 1, 0)

    cdef int reach = scratch.reach, y = (peak - first) // grid.columns
    cdef int x = (peak - first) % grid.columns
    difference.top, difference.left, difference.bottom, difference.right = y, x, y + 1, x + 1
    memset(scratch.spare, 0, pitch_of(grid) * sizeof(float))
    for row in range(max(y - reach, 0), min(y + reach + 1, grid.rows)):
        for column in range(max(x - reach, 0), min(x + reach + 1, grid.columns)):
            i = first + row * grid.columns + column
            scratch.spare[i] = scratch.weights[i]
            if scratch.place[i] > 0.3:
                difference.top, difference.bottom = min(difference.top, row), max(difference.bottom,
                                                                                  row + 1)
                difference.left = min(difference.left, column)
                difference.right = max(difference.right, column + 1)
    return height


cdef float log_ratio(const Scratch* scratch, const float* first, const float* second,
                     float floor) noexcept nogil:
    """How much larger the second map is than the first, at the marked place."""
    cdef double a = 1e-30, b = 1e-30
    cdef int i
    for i in range(pitch_of(scratch.grid)):
        a += scratch.place[i] * (first[i] + floor)
        b += scratch.place[i] * (second[i] + floor)
    return <float>log(b / a)


cdef float share_cells(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                       const AlignedStack* second) noexcept nogil:
    """Weigh the cells where all three are valid, and count them."""
    cdef int i, pitch = pitch_of(scratch.grid)
    for i in range(pitch):
        scratch.weights[i] = probe.inside[i] * first.inside[i] * second.inside[i]
    return loops.edges.dot(scratch.weights, scratch.weights, pitch) + 1e-9


cdef int likeliest_cell(Scratch* scratch, const float* first, const float* second) noexcept nogil:
    """Where two textures differ most for their strength. Under different lights that misleads."""
    cdef pa_textures textures
    cdef float[4] mix = [1, -1, 0.5, 0.5]
    cdef int i, pitch = pitch_of(scratch.grid), margin = margin_of(scratch.grid), peak = margin
    textures.texture[0], textures.texture[1] = first, second
    textures.count, textures.pitch = 2, pitch
    loops.regression.energies(&textures, mix, 2, scratch.maps)
    for i in range(pitch):
        scratch.excess[i] = scratch.weights[i] * scratch.maps[i] / (1 + scratch.maps[pitch + i])
    smooth(scratch, scratch.excess)
    for i in range(margin, margin + scratch.grid.rows * scratch.grid.columns):
        peak = i if scratch.excess[i] > scratch.excess[peak] else peak
    return peak - margin


cdef void fit_probe(const Scratch* scratch, const AlignedStack* probe, const AlignedStack* look,
                    float* mix, float* own) noexcept nogil:
    """The weights of a look's textures and the probe's `own` that leave least at `spare`."""
    cdef double gram[PA_MOST_TEXTURES * PA_MOST_TEXTURES]
    cdef float row[PA_MOST_TEXTURES]
    cdef pa_textures textures
    cdef int n = look.count
    textures.count, textures.pitch = 0, pitch_of(scratch.grid)
    append(&textures, look)
    append(&textures, probe)
    loops.regression.gram(&textures, scratch.spare, gram)
    regress(gram, n + 1, 0, n, n, n + 1, row)
    memcpy(mix, row, n * sizeof(float))
    own[0] = row[n]


cdef Difference by_texture(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                           const AlignedStack* second, bint duplicates, float cells) noexcept nogil:
    """On the cells that they share. The whole object has so many `cells`."""
    cdef pa_textures textures
    cdef int i, pitch = pitch_of(scratch.grid), split = first.count, n = split + second.count
    textures.count, textures.pitch = 0, pitch
    append(&textures, first)
    append(&textures, second)
    cross_misfit(scratch, &textures, split)
    cdef Difference difference = Difference(0, duplicates or are_alike(scratch, first, second),
                                            False, 0, 0, 0, 0, False)
    if not difference.alike:
        return difference
    remove_expected(scratch, first, second)
    difference.stands_out = mark_place(scratch, &difference) >= RECOGNITION.stands_out

    # Align each class photometrically with the probe around the place, and compare the misfits.
    cdef float mix[2 * PA_MOST_TEXTURES]
    for i in range(pitch):
        scratch.spare[i] += RECOGNITION.emphasis * scratch.place[i]
    memset(mix, 0, sizeof(mix))
    fit_probe(scratch, probe, first, mix, mix + n)
    fit_probe(scratch, probe, second, mix + n + 1 + split, mix + 2 * n + 1)
    append(&textures, probe)
    loops.regression.energies(&textures, mix, 2, scratch.maps)
    difference.evidence = log_ratio(scratch, scratch.maps, scratch.maps + pitch, NOTHING)
    cdef float area = 0
    for i in range(pitch):
        area += scratch.place[i]
    difference.evidence /= RECOGNITION.decisive + RECOGNITION.per_area * area / cells
    if not difference.stands_out:
        difference.evidence /= 2 * (1 + fabsf(difference.evidence))  # never a decision
    return difference


cdef float tint_distance(const AlignedStack* a, const AlignedStack* b) noexcept nogil:
    return ((a.tint[0] - b.tint[0]) ** 2 + (a.tint[1] - b.tint[1]) ** 2
            + (a.tint[2] - b.tint[2]) ** 2)


cdef void chroma_distance(Scratch* scratch, const AlignedStack* a, const AlignedStack* b,
                          float* out) noexcept nogil:
    cdef int i, c, pitch = pitch_of(scratch.grid)
    memset(out, 0, pitch * sizeof(float))
    for c in range(3):
        for i in range(pitch):
            out[i] += scratch.weights[i] * (a.chroma[c * pitch + i] - b.chroma[c * pitch + i]) ** 2


cdef Difference by_colour(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                          const AlignedStack* second) noexcept nogil:
    """The overall tint, and the place where the colours differ most once that is taken out."""
    cdef int pitch = pitch_of(scratch.grid)
    cdef Difference difference = Difference(0, True, True, 0, 0, 0, 0, False)
    chroma_distance(scratch, first, second, scratch.excess)
    smooth(scratch, scratch.excess)
    if mark_place(scratch, &difference) > RECOGNITION.other_colour ** 2:
        chroma_distance(scratch, probe, first, scratch.maps)
        chroma_distance(scratch, probe, second, scratch.maps + pitch)
        difference.evidence = log_ratio(scratch, scratch.maps, scratch.maps + pitch,
                                        RECOGNITION.colour_noise)
    cdef float overall
    if tint_distance(first, second) > RECOGNITION.other_colour ** 2:
        overall = logf((tint_distance(probe, second) + RECOGNITION.colour_noise)
                       / (tint_distance(probe, first) + RECOGNITION.colour_noise))
        if fabsf(overall) > fabsf(difference.evidence):
            difference = Difference(difference.evidence, True, True, 0, 0, scratch.grid.rows,
                                    scratch.grid.columns, False)
        difference.evidence += overall
    difference.evidence /= RECOGNITION.decisive_colour
    return difference


cdef Difference with_colour(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                            const AlignedStack* second, Difference texture) noexcept nogil:
    """Add what colour says, on the cells that they share."""
    cdef Difference colour = by_colour(scratch, probe, first, second)
    cdef Difference difference = colour if fabsf(colour.evidence) > fabsf(
        texture.evidence) else texture
    difference.evidence = colour.evidence + texture.evidence
    return difference
