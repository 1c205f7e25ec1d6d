from photoalign._core.anomaly.reference_model cimport Judgement
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.pose.geometry_table cimport GeometryTable, Tolerances
from photoalign._core.prepare cimport Probe
from photoalign._core.snapshot cimport Report, Snapshot
from photoalign._core.types cimport pa_match, pa_picture, pa_status, pa_workspace


cdef struct View:
    void* model  # a ReferenceModel
    Homography to_reference  # from its canvas's unit square to the pixels of the view's first image
    Homography to_frame  # and to the unit square of a frame in which the object lies as usual
    int frame_height, frame_width  # of that first image


cdef struct Request:
    float min_confidence
    int expected  # the class that should be there, or -1
    bint has_match  # the object has been located already
    bint needs_residual


cdef struct Inspection:
    pa_match match
    int look
    int judged_class, judged_view  # with PA_INCOMPLETE, the class that has no models yet, or -1
    Judgement judgement


cdef class ClassModels:
    cdef View* views  # one for each look, and then the one for a probe that is not recognised
    cdef int look_count
    cdef list models


cdef class Inspector:
    cdef Snapshot snapshot
    cdef GeometryTable geometry
    cdef double[:, ::1] tolerances  # a Tolerances for each class
    cdef const unsigned char[::1] is_surface
    cdef size_t[::1] classes  # each a ClassModels, or 0
    cdef list owners
    cdef bint has_objects

    cdef size_t get_workspace_size(self, const pa_picture* source) noexcept nogil
    cdef pa_status inspect(self, const Probe* probe, Request request, const pa_workspace* workspace,
                           float* scores, Report* report, Inspection* inspection) noexcept nogil
    cdef bint exceeds_tolerances(self, const Inspection* inspection) noexcept nogil
    cdef pa_status judge_unrecognised(self, const Probe* probe, Request request, bint has_searched,
                                      const pa_workspace* workspace,
                                      Inspection* inspection) noexcept nogil
    cdef pa_status judge_class(self, const Probe* probe, Request request, int index, bint has_pose,
                               const pa_workspace* workspace, Inspection* inspection) noexcept nogil
