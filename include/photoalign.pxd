# photoalign.h for Cython. Everything is documented there.

from libc.stdint cimport uint64_t


cdef extern from "photoalign.h" nogil:
    enum: PA_VERSION_MAJOR, PA_VERSION_MINOR, PA_MAX_PIXELS, PA_MAX_TRIALS, PA_CANDIDATES
    enum: PA_REGIONS

    ctypedef enum pa_status:
        PA_OK, PA_NOT_FINITE, PA_WRONG_SHAPE, PA_DEGENERATE, PA_NO_ROOM, PA_CANCELLED
        PA_INCOMPLETE, PA_BAD_ARGUMENT, PA_UNSUPPORTED

    ctypedef enum pa_element:
        PA_UINT8, PA_UINT16, PA_FLOAT32, PA_UINT8_SRGB, PA_UINT8_LINEAR

    ctypedef struct pa_picture:
        const void* data
        pa_element element
        int height, width, channels
        Py_ssize_t row_stride, column_stride, channel_stride

    ctypedef struct pa_basis:
        const float* images
        int height, width

    ctypedef struct pa_rows:
        void* data
        Py_ssize_t row_stride

    ctypedef struct pa_workspace:
        void* memory
        size_t size
        const volatile int* cancel

    ctypedef struct pa_ransac_options:
        float threshold, saturation
        int trials
        bint exhaustive
        uint64_t seed

    ctypedef struct pa_fit:
        float coefficients[3]
        int rounds
        Py_ssize_t support

    ctypedef struct pa_match:
        int count
        int candidates[PA_CANDIDATES]
        float scores[PA_CANDIDATES]
        int nearest
        bint known
        int ambiguous
        float confidence
        float detail[4]
        float placement[9]
        float centre[2]

    ctypedef struct pa_object:
        pa_match match
        int look
        double angle, scale

    ctypedef struct pa_pose:
        double x, y, angle, scale, visible_fraction

    ctypedef enum pa_reason:
        PA_SOUND, PA_DEFECT, PA_UNKNOWN, PA_OTHER, PA_UNREADABLE, PA_MISPLACED

    ctypedef enum pa_region_kind:
        PA_DARK, PA_BRIGHT, PA_TEXTURE

    ctypedef struct pa_region:
        int top, left, height, width, area
        pa_region_kind kind
        float score

    ctypedef struct pa_verdict:
        pa_reason reason
        float score
        pa_object piece
        int count
        pa_region regions[PA_REGIONS]

    ctypedef struct pa_gallery:
        int classes
        const char* const* labels
        int height, width
        bint any_shape
        float min_confidence

    pa_ransac_options pa_default_options(float threshold)


cdef extern from "photoalign.h":
    ctypedef struct pa_interface:
        int version_major, version_minor

        const char* describe(pa_status status) noexcept nogil

        pa_status synthesize(const pa_basis* basis, const float* coefficients,
                             const pa_rows* image) noexcept nogil
        pa_status solve(const double* rows, const double* values,
                        double* coefficients) noexcept nogil
        size_t align_workspace_size(const pa_picture* picture,
                                    const pa_ransac_options* options) noexcept nogil
        pa_status align(const pa_picture* picture, const pa_picture* ambient, const pa_basis* basis,
                        const pa_ransac_options* options, const pa_workspace* workspace,
                        pa_fit* fit, const pa_rows* inliers) noexcept nogil
        pa_status refine(const pa_picture* picture, const pa_picture* ambient,
                         const pa_basis* basis, const pa_ransac_options* options,
                         const pa_workspace* workspace, pa_fit* fit,
                         const pa_rows* inliers) noexcept nogil

        const pa_gallery* load_gallery(const char* path) except NULL
        const pa_gallery* share_gallery(object gallery) except NULL
        void retain_gallery(const pa_gallery* gallery) noexcept nogil
        void release_gallery(const pa_gallery* gallery) noexcept nogil
        size_t gallery_workspace_size(const pa_gallery* gallery,
                                      const pa_picture* picture) noexcept nogil
        pa_status score(const pa_gallery* gallery, const pa_picture* picture,
                        const pa_picture* ambient, const pa_workspace* workspace,
                        float* scores) noexcept nogil
        pa_status identify(const pa_gallery* gallery, const pa_picture* picture,
                           const pa_picture* ambient, const pa_workspace* workspace,
                           pa_match* match) noexcept nogil

        pa_status locate(const pa_gallery* gallery, const pa_picture* picture,
                         const pa_picture* ambient, const pa_workspace* workspace,
                         pa_object* found) noexcept nogil
        size_t find_workspace_size(const pa_gallery* gallery,
                                   const pa_picture* picture) noexcept nogil
        pa_status find(const pa_gallery* gallery, const pa_picture* picture,
                       const pa_picture* ambient, const pa_workspace* workspace,
                       pa_object* objects, int room, int* count) noexcept nogil
        const pa_gallery* load_for_inspection(const char* path) except NULL
        const pa_gallery* share_for_inspection(object gallery) except NULL
        size_t inspect_workspace_size(const pa_gallery* gallery,
                                      const pa_picture* picture) noexcept nogil
        pa_status inspect(const pa_gallery* gallery, const pa_picture* picture,
                          const pa_picture* ambient, int expected, const pa_object* found,
                          const pa_workspace* workspace, pa_verdict* verdict,
                          const pa_rows* heat) noexcept nogil

        size_t pose_workspace_size(const pa_gallery* gallery, const pa_picture* picture,
                                   int count) noexcept nogil
        pa_status measure_poses(const pa_gallery* gallery, const pa_picture* picture,
                                const pa_picture* ambient, const pa_object* objects, int count,
                                const pa_workspace* workspace, pa_pose* poses) noexcept nogil

    pa_picture pa_from_bgr(pa_picture picture) noexcept
    const pa_interface* pa_import() except NULL
