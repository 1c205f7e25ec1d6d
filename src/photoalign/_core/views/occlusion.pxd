"""The parts of a picture that objects have claimed, and where another is therefore not seen."""

from photoalign._core.features.patch_descriptors cimport DETAIL, Grid
from photoalign._core.imgproc.homography cimport Homography, Point, apply, bounds, inverse
from photoalign._core.prepare cimport Box
from photoalign._core.views.view_model cimport Look


cdef struct Claim:
    const Look* look  # with its pictures at hand
    Box box
    Homography to_window  # from the picture


cdef struct Claims:
    Box frame
    const Claim** near  # those that may touch the object in question
    int count


cdef inline Claim claim_of(const Look* look, Homography aimed) noexcept nogil:
    return Claim(look, bounds(aimed), inverse(aimed))


cdef inline bint boxes_meet(Box a, Box b) noexcept nogil:
    return (a.left < b.left + b.width and b.left < a.left + a.width
            and a.top < b.top + b.height and b.top < a.top + a.height)


cdef inline bint covers(const Claim* claim, double x, double y) noexcept nogil:
    if not (0 <= x - claim.box.left <= claim.box.width
            and 0 <= y - claim.box.top <= claim.box.height):
        return False
    cdef Point p = apply(claim.to_window, x, y)
    cdef Grid grid = claim.look.view.grids[<int>DETAIL]
    if not (0 <= p.x < 1 and 0 <= p.y < 1):
        return False
    return claim.look.pictures.outline == NULL or claim.look.pictures.outline[
        <int>(3 * grid.rows * p.y) * 3 * grid.columns + <int>(3 * grid.columns * p.x)]


cdef inline bint is_claimed(const Claims* claims, Point p, double reach) noexcept nogil:
    # Or any of four places that far from it.
    cdef int i, k
    for k in range(claims.count):
        for i in range(5 if reach else 1):
            if covers(claims.near[k], p.x + reach * ((i == 1) - (i == 2)),
                      p.y + reach * ((i == 3) - (i == 4))):
                return True
    return False


cdef inline bint is_visible(const Claims* claims, Point p, double reach) noexcept nogil:
    return (reach <= p.x <= claims.frame.width - reach
            and reach <= p.y <= claims.frame.height - reach and not is_claimed(claims, p, reach))
