"""Steps 1 to 4 of Okabe and Sato (2003): the light that reproduces the most pixels.

The exhaustive loop scores every trial on every pixel, as the paper does. The default scores them
all on a few shuffled pixels and lets ever fewer go on to ever more (pre-emption, Nister 2005).
"""

from photoalign._core.kernels cimport PA_BLOCK, loops
from photoalign._core.refine cimport refine, weighting_for
from photoalign._core.solver cimport MIN_VOLUME
from photoalign._core.runtime.random cimport below, draw
from photoalign._core.synthesis cimport planar
from photoalign._core.runtime.arena cimport raised, take_floats, take_ints

cdef enum:
    POOL = 256  # pixels to draw triples from: 2.7 million triples
    POOL_ROW = POOL + PA_BLOCK  # a block that starts near the end wraps round
    FIRST_STAGE = 48  # pixels that every trial is scored on
    STAGE_FACTOR = 4  # each stage keeps this share of the trials, on this many times the pixels
    PATIENCE = 1 << 26  # pixel tests between looks at the cancel flag


cdef void lay_out_search(Search* search, const pa_ransac_options* options,
                         Arena* arena) noexcept nogil:
    cdef int j, trials = (options.trials + PA_BLOCK - 1) // PA_BLOCK * PA_BLOCK
    search.options = options[0]
    search.options.trials = trials
    search.cancel = arena.cancel
    search.pool = take_ints(arena, POOL_ROW)
    search.pooled = take_floats(arena, 4 * POOL_ROW)
    search.starts = take_ints(arena, 3 * trials // PA_BLOCK)
    search.survivors = take_ints(arena, trials + 1)
    search.hypotheses.support = take_ints(arena, trials)
    for j in range(3):
        search.hypotheses.c[j] = take_floats(arena, trials)


cdef void begin_search(Search* search, const float* sample, int count, float peak) noexcept nogil:
    """Draw the triples for one probe, given its shuffled pixels and its brightest value."""
    cdef float t = search.options.threshold
    search.weighting = weighting_for(&search.options, peak)

    # Step 1 supposes three diffuse pixels. One darker than t may lie in shadow, so it is drawn
    # only if too few are lit.
    cdef int i, size = 0
    for i in range(count):
        search.pool[size] = i
        size += sample[i] >= t
        if size == POOL:
            break
    if size < 3:
        size = min(count, POOL)
        for i in range(size):
            search.pool[i] = i
    search.pool_size = size
    for i in range(size, size + PA_BLOCK):
        search.pool[i] = search.pool[i - size]
    for i in range(size + PA_BLOCK):
        search.pooled[i] = sample[search.pool[i]]
    for i in range(3 * search.options.trials // PA_BLOCK):
        search.starts[i] = below(draw(search.options.seed, i), size)


cdef void hypothesise(Search* search, const pa_pixels* sample) noexcept nogil:
    """Step 1: the coefficients through each triple."""
    cdef float* basis = search.pooled + POOL_ROW
    cdef int i, j
    for j in range(3):
        for i in range(search.pool_size + PA_BLOCK):
            basis[j * POOL_ROW + i] = sample.e[j][search.pool[i]]
    cdef pa_pixels pool = planar(search.pooled, basis, POOL_ROW)
    search.hypotheses.count = search.options.trials
    loops.alignment.solve_triples(&pool, search.starts, MIN_VOLUME, &search.hypotheses)


cdef void count_support(Search* search, const pa_pixels* pixels, Py_ssize_t first,
                        Py_ssize_t last) noexcept nogil:
    """Steps 2 and 3 on pixels [first, last), for every hypothesis still in the race."""
    cdef Py_ssize_t step = PATIENCE // search.hypotheses.count + 1
    while first < last and not raised(search.cancel):
        loops.alignment.add_support(pixels, first, min(first + step, last),
                                    search.options.threshold, &search.hypotheses)
        first += step


cdef int at_least(const pa_hypotheses* hypotheses, int support) noexcept nogil:
    cdef int i, count = 0
    for i in range(hypotheses.count):
        count += hypotheses.support[i] >= support
    return count


cdef void keep_best(Search* search, int keep, int most) noexcept nogil:
    """Keep the `keep` hypotheses with most support, none having over `most`; ties go by trial."""
    cdef pa_hypotheses* race = &search.hypotheses
    cdef int middle, cut = 0, too_high = most + 1
    while too_high - cut > 1:
        middle = (cut + too_high) // 2
        if at_least(race, middle) >= keep:
            cut = middle
        else:
            too_high = middle
    cdef int i, j, kept = 0, ties = keep - at_least(race, too_high)
    for i in range(race.count):
        search.survivors[kept] = i
        ties -= race.support[i] == cut
        kept += (race.support[i] > cut) | ((race.support[i] == cut) & (ties >= 0))
    for i in range(keep):
        race.support[i] = race.support[search.survivors[i]]
        for j in range(3):
            race.c[j][i] = race.c[j][search.survivors[i]]
    race.count = keep


cdef void preempt(Search* search, const pa_pixels* sample) noexcept nogil:
    cdef int seen = 0, stage = FIRST_STAGE, count = <int>sample.count, blocks
    while search.hypotheses.count > PA_BLOCK and stage < count:
        count_support(search, sample, seen, stage)
        blocks = max(search.hypotheses.count // (PA_BLOCK * STAGE_FACTOR), 1)
        keep_best(search, blocks * PA_BLOCK, stage)
        seen, stage = stage, stage * STAGE_FACTOR
    count_support(search, sample, seen, count)


cdef void find_light(Search* search, const pa_pixels* sample, const pa_pixels* pixels,
                     pa_fit* fit) noexcept nogil:
    """All eight steps for one basis. `sample` is `pixels`, or some of them, in shuffled order."""
    hypothesise(search, sample)
    if search.options.exhaustive:
        count_support(search, pixels, 0, pixels.count)
    else:
        preempt(search, sample)

    # Step 4. If every triple was degenerate the light is zero.
    cdef pa_hypotheses* race = &search.hypotheses
    cdef int i, best = 0
    for i in range(race.count):
        if race.support[i] > race.support[best]:
            best = i
    for i in range(3):
        fit.coefficients[i] = race.c[i][best] if race.support[best] else 0

    refine(pixels, &search.weighting, fit, search.cancel)
