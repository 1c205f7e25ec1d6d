"""The C entries for one picture and one basis: synthesis, the solver, alignment and refinement."""

from libc.math cimport isfinite
from libc.string cimport memcpy

from photoalign._core.align cimport align as find_and_refine, align_size
from photoalign._core.interface.checking cimport (
    check_probe, check_workspace, has_shape, holds_rows, is_size, resolve_elements,
)
from photoalign._core.kernels cimport loops, pa_pixels, pa_plane, pa_weighting
from photoalign._core.prepare cimport (
    LUMA, Probe, Resizer, all_finite, lay_out_resizer, prepare, whole,
)
from photoalign._core.refine cimport refine as refine_light, weighting_for
from photoalign._core.solver cimport MIN_VOLUME, solve_rows
from photoalign._core.synthesis cimport label_pixels, planar
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_CANCELLED, PA_DEGENERATE, PA_FLOAT32, PA_MAX_TRIALS, PA_NOT_FINITE, PA_OK,
    PA_WRONG_SHAPE, pa_basis, pa_fit, pa_picture, pa_ransac_options, pa_rows, pa_status,
    pa_workspace,
)
from photoalign._core.runtime.arena cimport (
    Arena, measuring, opened, raised, take, take_floats, take_workspace,
)


cdef struct Job:
    pa_pixels pixels
    Resizer resizer
    pa_plane grey
    float* synthesized
    unsigned char* inliers
    pa_workspace search


cdef Py_ssize_t area(const pa_basis* basis) noexcept nogil:
    return <Py_ssize_t>basis.height * basis.width


cdef pa_status check_basis(const pa_basis* basis) noexcept nogil:
    if not (basis and basis.images and is_size(basis.height, basis.width)):
        return PA_BAD_ARGUMENT
    return PA_OK if all_finite(basis.images, 3 * area(basis)) else PA_NOT_FINITE


cdef bint are_options(const pa_ransac_options* options) noexcept nogil:
    return (options != NULL and <float>1e-30 <= options.threshold <= <float>1e30
            and options.saturation >= 0 and 1 <= options.trials <= PA_MAX_TRIALS)


cdef bint is_plain(const Probe* probe) noexcept nogil:
    """Whether the picture is already what the loops read: contiguous, aligned, grey floats."""
    cdef const pa_picture* picture = &probe.picture
    return (picture.element == PA_FLOAT32 and picture.channels == 1 and not probe.ambient.data
            and picture.column_stride == 4 and picture.row_stride == 4 * picture.width
            and <size_t>picture.data % 4 == 0)


cdef void lay_out(Job* job, const pa_picture* picture, const pa_ransac_options* options,
                  Arena* arena) noexcept nogil:
    cdef size_t count = <size_t>picture.height * picture.width
    lay_out_resizer(&job.resizer, picture, picture.height, picture.width, arena)
    job.grey = pa_plane(take_floats(arena, count), picture.height, picture.width, picture.width)
    job.synthesized = take_floats(arena, count)
    job.inliers = <unsigned char*>take(arena, count)
    job.search = take_workspace(arena, align_size(options, count))


cdef size_t workspace_size(const pa_picture* picture,
                           const pa_ransac_options* options) noexcept nogil:
    if not (has_shape(picture) and are_options(options)):
        return 0
    cdef Job job
    cdef Arena arena = measuring()
    lay_out(&job, picture, options, &arena)
    return arena.used


cdef pa_status begin(Job* job, const pa_picture* picture, const pa_picture* ambient,
                     const pa_basis* basis, const pa_ransac_options* options,
                     const pa_workspace* workspace, const pa_fit* fit,
                     const pa_rows* inliers) noexcept nogil:
    """Check the arguments of `align` or `refine`, and bring the picture to grey floats."""
    cdef Probe probe
    cdef pa_status status = (check_probe(picture, ambient, &probe) or check_basis(basis)
                             or check_workspace(workspace, workspace_size(picture, options)))
    if status != PA_OK:
        return status
    if not fit or (inliers and not holds_rows(inliers, basis.height, basis.width, 1)):
        return PA_BAD_ARGUMENT
    if picture.height != basis.height or picture.width != basis.width:
        return PA_WRONG_SHAPE

    resolve_elements(picture, ambient, False, &probe)
    cdef Arena arena = opened(workspace)
    lay_out(job, picture, options, &arena)
    if is_plain(&probe):
        job.pixels = planar(<const float*>picture.data, basis.images, area(basis))
        return PA_OK if all_finite(job.pixels.x, job.pixels.count) else PA_NOT_FINITE
    job.pixels = planar(job.grey.data, basis.images, area(basis))
    return prepare(&probe, whole(picture), 1, LUMA, &job.resizer, &job.grey)


cdef pa_status finish(const Job* job, float threshold, pa_fit* fit,
                      const pa_rows* inliers) noexcept nogil:
    """Label the pixels under the light that was found."""
    if raised(job.search.cancel):
        return PA_CANCELLED
    fit.support = label_pixels(&job.pixels, fit.coefficients, threshold, job.synthesized,
                               job.inliers)
    cdef Py_ssize_t y, width = job.grey.width
    for y in range(job.grey.height if inliers else 0):
        memcpy(<char*>inliers.data + y * inliers.row_stride, job.inliers + y * width, width)
    return PA_OK


cdef pa_status align(const pa_picture* picture, const pa_picture* ambient, const pa_basis* basis,
                     const pa_ransac_options* options, const pa_workspace* workspace, pa_fit* fit,
                     const pa_rows* inliers) noexcept nogil:
    cdef Job job
    return (begin(&job, picture, ambient, basis, options, workspace, fit, inliers)
            or find_and_refine(&job.pixels, options, &job.search, fit)
            or finish(&job, options.threshold, fit, inliers))


cdef pa_status refine(const pa_picture* picture, const pa_picture* ambient, const pa_basis* basis,
                      const pa_ransac_options* options, const pa_workspace* workspace, pa_fit* fit,
                      const pa_rows* inliers) noexcept nogil:
    cdef Job job
    cdef pa_status status = begin(&job, picture, ambient, basis, options, workspace, fit, inliers)
    if status != PA_OK:
        return status
    if not all_finite(fit.coefficients, 3):
        return PA_NOT_FINITE
    cdef float peak = 0
    cdef Py_ssize_t i
    for i in range(job.pixels.count):
        peak = max(peak, job.pixels.x[i])
    cdef pa_weighting weighting = weighting_for(options, peak)
    refine_light(&job.pixels, &weighting, fit, workspace.cancel)
    return finish(&job, options.threshold, fit, inliers)


cdef pa_status synthesize(const pa_basis* basis, const float* coefficients,
                          const pa_rows* image) noexcept nogil:
    cdef pa_status status = check_basis(basis)
    if status != PA_OK:
        return status
    if not (coefficients and holds_rows(image, basis.height, basis.width, sizeof(float))):
        return PA_BAD_ARGUMENT
    if not all_finite(coefficients, 3):
        return PA_NOT_FINITE
    cdef pa_pixels row
    cdef Py_ssize_t y
    for y in range(basis.height):
        row = planar(NULL, basis.images + y * basis.width, area(basis))
        row.count = basis.width
        loops.alignment.synthesize(&row, coefficients,
                                   <float*>(<char*>image.data + y * image.row_stride))
    return PA_OK


cdef pa_status solve(const double* rows, const double* values, double* coefficients) noexcept nogil:
    if not (rows and values and coefficients):
        return PA_BAD_ARGUMENT
    cdef int i
    for i in range(9):
        if not (isfinite(rows[i]) and isfinite(values[i // 3])):
            return PA_NOT_FINITE
    return PA_OK if solve_rows(rows, values, MIN_VOLUME, coefficients) else PA_DEGENERATE


cdef void offer_alignment(pa_interface* table) noexcept:
    table.synthesize, table.solve = synthesize, solve
    table.align_workspace_size, table.align, table.refine = workspace_size, align, refine
