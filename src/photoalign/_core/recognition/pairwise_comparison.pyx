"""The second look: close candidates meet in pairs, at the resolution of their kept pictures.

Near duplicates are first compared in a small window: where the last pair differed, and then where
their mean pictures do. The whole of them is compared only if that leaves a close call.
"""

from libc.math cimport fabsf

from photoalign._core.features.patch_descriptors cimport DETAIL
from photoalign._core.imgproc.homography cimport bounds, compose, onto, stretch
from photoalign._core.recognition.aligned_stacks cimport (
    aim_frame, align_colour, align_mask, align_mean, align_pictures, align_probe, is_in_register,
    lay_out_frame,
)
from photoalign._core.recognition.decision cimport score_margin
from photoalign._core.recognition.difference cimport (
    Difference, by_texture, likeliest_cell, share_cells, with_colour,
)
from photoalign._core.recognition.hypotheses cimport MOST_HYPOTHESES
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.retrieval.near_duplicates cimport are_near_duplicates

cdef enum:
    WINDOW = 14  # cells along its side
    WORTH_WINDOWS = 4 * WINDOW * WINDOW  # cells of the whole grid


cdef void lay_out_pair(PairWorkspace* pair, Grid largest, Arena* arena) noexcept nogil:
    lay_out_frame(&pair.whole, largest, arena)
    lay_out_frame(&pair.window, Grid(WINDOW, WINDOW), arena)


cdef void open_window(PairWorkspace* pair, Extractor* extractor, const Hypothesis* leader,
                      int cell) noexcept nogil:
    """About one cell of the whole grid."""
    cdef Grid grid = pair.whole.grid
    aim_frame(&pair.window, &pair.first, Box(
        min(max(cell // grid.columns - WINDOW // 2, 0), grid.rows - WINDOW),
        min(max(cell % grid.columns - WINDOW // 2, 0), grid.columns - WINDOW), WINDOW, WINDOW))
    align_mask(&pair.window, extractor, leader, &pair.window.leader)
    align_probe(&pair.window, extractor, &pair.seen, NULL)


cdef Difference compare_in(Frame* frame, Extractor* extractor, const Hypothesis* leader,
                           const Hypothesis* rival, bint duplicates, float cells) noexcept nogil:
    """By texture. The place is told in the cells of the whole grid."""
    align_mask(frame, extractor, rival, &frame.rival)
    align_pictures(frame, extractor, leader, &frame.leader)
    align_pictures(frame, extractor, rival, &frame.rival)
    share_cells(&frame.scratch, &frame.probe, &frame.leader, &frame.rival)
    cdef Difference found = by_texture(&frame.scratch, &frame.probe, &frame.leader, &frame.rival,
                                       duplicates, cells)
    # Under a light that neither reproduces, one of them still fits better by luck.
    found.evidence *= min(max(leader.similarity, rival.similarity) / RECOGNITION.well_reproduced, 1)
    cdef int top = <int>frame.window.top, left = <int>frame.window.left
    found.top, found.bottom = found.top + top, found.bottom + top
    found.left, found.right = found.left + left, found.right + left
    return found


cdef bint lies_in_window(const PairWorkspace* pair, int top, int left, int bottom,
                         int right) noexcept nogil:
    """With cells to spare around it, unless the grid ends there."""
    cdef Box window = pair.window.window
    cdef Grid grid = pair.whole.grid
    return (max(top - 2, 0) >= window.top and min(bottom + 2, grid.rows) <= window.top + WINDOW
            and max(left - 2, 0) >= window.left
            and min(right + 2, grid.columns) <= window.left + WINDOW)


cdef bint is_in_window(const PairWorkspace* pair, const Difference* found) noexcept nogil:
    return lies_in_window(pair, found.top, found.left, found.bottom, found.right)


cdef bint compare_in_windows(PairWorkspace* pair, Extractor* extractor, const Hypothesis* leader,
                             const Hypothesis* rival, float cells,
                             Difference* found) noexcept nogil:
    """True if that is enough."""
    cdef Frame* whole = &pair.whole
    cdef bint opened = pair.window.probe.count
    if min(whole.grid.rows, whole.grid.columns) < WINDOW or cells < WORTH_WINDOWS:
        return False
    if opened:
        found[0] = compare_in(&pair.window, extractor, leader, rival, True, cells)
        if is_in_window(pair, found) and fabsf(found.evidence) >= 1:
            return True
    cdef int cell = likeliest_cell(&whole.scratch,
                                   align_mean(whole, extractor, leader, &whole.leader),
                                   align_mean(whole, extractor, rival, &whole.rival))
    cdef int row = cell // whole.grid.columns, column = cell % whole.grid.columns
    if not (opened and lies_in_window(pair, row - 2, column - 2, row + 3, column + 3)):
        open_window(pair, extractor, leader, cell)
        found[0] = compare_in(&pair.window, extractor, leader, rival, True, cells)
    return is_in_window(pair, found) or not found.stands_out


cdef Difference compare_pair(PairWorkspace* pair, Extractor* extractor, const Hypothesis* leader,
                             const Hypothesis* rival, bint briefly) noexcept nogil:
    cdef Frame* whole = &pair.whole
    cdef Difference difference
    cdef bint duplicates = are_near_duplicates(leader.look.signature, rival.look.signature)
    align_mask(whole, extractor, rival, &whole.rival)
    align_colour(whole, extractor, rival, &whole.rival)
    cdef float cells = share_cells(&whole.scratch, &whole.probe, &whole.leader, &whole.rival)
    cdef bint varied = leader.look.varied or rival.look.varied  # such pieces differ here and there
    briefly = briefly and duplicates and not varied and compare_in_windows(
        pair, extractor, leader, rival, cells, &difference)
    if not briefly:
        difference = compare_in(whole, extractor, leader, rival, duplicates, cells)
    if difference.alike and whole.leader.coloured and whole.rival.coloured:
        difference = with_colour(&whole.scratch, &whole.probe, &whole.leader, &whole.rival,
                                 difference)
    if varied:
        difference.evidence *= RECOGNITION.worn_margin ** 2
    difference.evidence /= <float>extractor.softness  # what needed blurring is less sure
    if not difference.alike or fabsf(difference.evidence) < 1 and (
            leader.look.varied or leader.look.plain or leader.resized != rival.resized):
        difference.evidence = score_margin(leader, rival)
    difference.brief = briefly
    return difference


cdef int closest_call(const Difference* differences, int count, bint brief) noexcept nogil:
    """Among the rivals that were compared briefly, or among all. 0 if there is none."""
    cdef int k, closest = 0
    for k in range(1, count):
        if (differences[k].brief or not brief) and (
                not closest or differences[k].evidence < differences[closest].evidence):
            closest = k
    return closest


cdef void meet(PairWorkspace* pair, Extractor* extractor, Hypothesis* hypotheses, int rival,
               bint briefly, Difference* difference) noexcept nogil:
    """Compare the first with a rival, and put the winner first."""
    difference[0] = compare_pair(pair, extractor, hypotheses, hypotheses + rival, briefly)
    if difference.evidence < 0:
        hypotheses[0], hypotheses[rival] = hypotheses[rival], hypotheses[0]
        pair.whole.leader, pair.whole.rival = pair.whole.rival, pair.whole.leader
        difference.evidence = -difference.evidence
        if pair.window.probe.count:
            align_mask(&pair.window, extractor, hypotheses, &pair.window.leader)


cdef void knock_out(PairWorkspace* pair, Extractor* extractor, Hypothesis* hypotheses, int count,
                    Difference* differences) noexcept nogil:
    """Put the winner first, and fill in how it differs from each of the others."""
    cdef int k, winner, unmet = 1
    for k in range(1, count):
        winner = hypotheses.number
        meet(pair, extractor, hypotheses, k, True, differences + k)
        unmet = unmet if hypotheses.number == winner else k
    for k in range(1, unmet):  # those that had fallen before it came on
        differences[k] = compare_pair(pair, extractor, hypotheses, hypotheses + k, True)
    # Close calls are made again on the whole, until one stays close and the window had its place.
    k = closest_call(differences, count, True)
    while k and differences[k].evidence < 1:
        meet(pair, extractor, hypotheses, k, False, differences + k)
        if differences[k].evidence < 1 and is_in_window(pair, differences + k):
            break
        k = closest_call(differences, count, True)


cdef Box second_look(PairWorkspace* pair, Extractor* extractor, const Probe* original,
                     Hypothesis* hypotheses, int count) noexcept nogil:
    """Move the winner to the front and set its margin over each of the others.

    Returns the place in the open picture that decided the closest call. `original` is the probe
    in colour. The extractor is left looking at something else.
    """
    cdef Difference differences[<int>MOST_HYPOTHESES]
    cdef Frame* whole = &pair.whole
    cdef Grid grid = hypotheses.look.view.grids[<int>DETAIL]
    cdef int k
    pair.first, pair.seen, pair.window.probe.count = hypotheses[0], extractor.probe, 0
    aim_frame(whole, hypotheses, Box(0, 0, grid.rows, grid.columns))
    for k in range(1, count):
        if not is_in_register(whole, hypotheses + k):
            extractor.softness = RECOGNITION.softness
    align_mask(whole, extractor, hypotheses, &whole.leader)
    align_probe(whole, extractor, &pair.seen, original)
    align_colour(whole, extractor, hypotheses, &whole.leader)
    knock_out(pair, extractor, hypotheses, count, differences)
    for k in range(1, count):
        hypotheses[k].margin = differences[k].evidence

    cdef const Difference* closest = differences + closest_call(differences, count, False)
    if not closest.alike:
        return Box(0, 0, 0, 0)
    return bounds(compose(compose(whole.aimed, stretch(1.0 / grid.columns, 1.0 / grid.rows, 0, 0)),
                          onto(Box(closest.top, closest.left, closest.bottom - closest.top,
                                   closest.right - closest.left))))
