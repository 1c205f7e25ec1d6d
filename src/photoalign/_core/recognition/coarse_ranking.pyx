"""Scanning: every look at one placement, on the patches of the SCAN level."""

from photoalign._core.decide cimport top
from photoalign._core.features.patch_descriptors cimport SCAN, extract
from photoalign._core.recognition.context cimport FREE, in_scale
from photoalign._core.recognition.hypotheses cimport Hypothesis, add, best_scan, supposing
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.retrieval.near_duplicates cimport SHIFTED, count_near_duplicates
from photoalign._core.retrieval.view_table cimport Group
from photoalign._core.views.view_model cimport aim, preview_scores, refitted, rescore, shape_differs

cdef enum:
    SHORTLIST = 5  # scored in full after a partial scan
    STRETCH = 1024  # looks scanned at a time


cdef void scan_look(Context* context, int number, Homography placement, float cost,
                    Hypotheses* hypotheses) noexcept nogil:
    placement = in_scale(context, context.table.looks[number], placement)
    cdef Hypothesis new = supposing(context.table, number, placement, cost)
    new.scores[0] = rescore(new.look, placement, SCAN, &context.extractor) - cost
    context.report.work.scanned += 1
    add(hypotheses, &new)


cdef void partial_scan(Context* context, const Group* group, Homography placement, float cost,
                       int blocks, Hypotheses* hypotheses) noexcept nogil:
    """Score in full only the few of each stretch of looks that do best on some of their blocks."""
    cdef int shortlist[SHORTLIST]
    cdef int stretch, first, count, k, number
    cdef bint found = False
    extract(&context.extractor, aim(group.view, placement), SCAN, group.view.grids[<int>SCAN])
    for stretch in range((group.count + STRETCH - 1) // STRETCH):
        first = stretch * STRETCH
        count = min(group.count - first, STRETCH)
        preview_scores(group.looks + first, count, &context.extractor, blocks, context.previews)
        for k in range(top(context.previews, count, SHORTLIST, shortlist)):
            number = group.numbers[first + shortlist[k]]
            scan_look(context, number, placement, cost, hypotheses)
            found |= (blocks == 1 and best_scan(hypotheses, number) > RECOGNITION.unrivalled
                      and count_near_duplicates(context.table, number, SHIFTED) == 0)
        if found:
            return


cdef void scan(Context* context, Homography placement, float cost, double aspect, double slack,
               int blocks, Hypotheses* hypotheses) noexcept nogil:
    """Add the looks whose frames have about that aspect, shortlisted on so many blocks."""
    cdef const Group* group
    cdef Homography own = placement
    cdef int g, k
    for g in range(context.table.group_count):
        group = context.table.groups + g
        if context.mode == FREE:
            if shape_differs(group.view, aspect, slack):
                continue
            own = refitted(group.view, placement, aspect)
        if blocks and group.count > 2 * SHORTLIST:
            partial_scan(context, group, own, cost, blocks, hypotheses)
        else:
            for k in range(group.count):
                scan_look(context, group.numbers[k], own, cost, hypotheses)
