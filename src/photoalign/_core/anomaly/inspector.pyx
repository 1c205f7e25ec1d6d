"""The one path of `inspect`, for Python and C: choose a class and a view, and judge the probe.

Recognition supplies a pose when it has one. A surface needs none, and is not searched for.
"""

import numpy as np

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport fabs
from libc.string cimport memcpy, memset

from photoalign._core.anomaly.defect_regions cimport DefectRegion, draw_region_mask
from photoalign._core.anomaly.photometric_residual cimport describe_residual
from photoalign._core.anomaly.reference_model cimport ReferenceModel, Sighting
from photoalign._core.batch cimport Batch, check
from photoalign._core.decide cimport described, place_in_frame
from photoalign._core.imgproc.planes cimport copy_to_array
from photoalign._core.imgproc.warp cimport pack_warp, unpack_warp
from photoalign._core.imgproc.homography cimport bounds, compose, is_sound, stretch
from photoalign._core.pose.geometry_table cimport ClassGeometry, get_placement, is_misplaced
from photoalign._core.prepare cimport Box
from photoalign._core.snapshot cimport Query
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_DEFECT, PA_INCOMPLETE, PA_MISPLACED, PA_OK, PA_OTHER, PA_SOUND, PA_UNKNOWN,
    PA_UNREADABLE,
)
from photoalign._core.runtime.arena cimport thread_workspace


cdef class ClassModels:
    """`views` lists (model, to_reference, to_frame, frame size) as the struct View defines them."""

    def __cinit__(self, list views):
        self.views = <View*>PyMem_Malloc(len(views) * sizeof(View))
        if not self.views:
            raise MemoryError
        self.look_count, self.models = len(views) - 1, [view[0] for view in views]
        for index, (model, to_reference, to_frame, (height, width)) in enumerate(views):
            self.views[index] = View(
                <void*><ReferenceModel?>model, unpack_warp((to_reference, None)).homography,
                unpack_warp((to_frame, None)).homography, height, width)

    def __dealloc__(self):
        PyMem_Free(self.views)


cdef size_t get_class_workspace_size(size_t models, const pa_picture* source) noexcept nogil:
    cdef const View* views = (<ClassModels><void*>models).views
    cdef size_t size = 0
    cdef int index
    for index in range((<ClassModels><void*>models).look_count + 1):
        if index == 0 or views[index].model != views[index - 1].model:
            size = max(size, (<ReferenceModel>views[index].model).get_workspace_size(source))
    return size


cdef class Inspector:
    """`is_surface` has a flag for each class. Without a `snapshot`, every call needs a match."""

    def __init__(self, Snapshot snapshot, GeometryTable geometry not None, is_surface):
        self.geometry, self.tolerances = geometry, np.full((len(is_surface), 3), np.inf)
        self.snapshot, self.is_surface = snapshot, np.array(is_surface, np.uint8)
        self.classes, self.owners = np.zeros(len(is_surface), np.uintp), []
        self.has_objects = not all(is_surface)

    def set_class(self, int index, ClassModels models not None, tolerances):
        """`tolerances` holds the fields of the struct Tolerances."""
        np.asarray(self.tolerances)[index] = tolerances
        self.owners.append(models)
        self.classes[index] = <size_t><void*>models

    cdef size_t get_workspace_size(self, const pa_picture* source) noexcept nogil:
        """For the classes that have their models."""
        cdef size_t size = 0 if self.snapshot is None else self.snapshot.workspace_size(source)
        cdef Py_ssize_t index
        for index in range(self.classes.shape[0]):
            if self.classes[index]:
                size = max(size, get_class_workspace_size(self.classes[index], source))
        return size

    cdef pa_status inspect(self, const Probe* probe, Request request, const pa_workspace* workspace,
                           float* scores, Report* report, Inspection* inspection) noexcept nogil:
        """With `request.has_match`, the inspection holds the match and the look already."""
        cdef Query query = Query(request.min_confidence, True, True)
        cdef Judgement* judgement = &inspection.judgement
        cdef pa_match* match = &inspection.match
        cdef pa_status status = PA_OK
        cdef bint is_done = False
        inspection.judged_class = -1
        memset(report, 0, sizeof(Report))
        if not request.has_match:
            memset(match, 0, sizeof(pa_match))
            if request.expected >= 0 and self.is_surface[request.expected] or not self.has_objects:
                status = self.judge_unrecognised(probe, request, False, workspace, inspection)
                is_done = status != PA_OK or judgement.reason != PA_UNKNOWN
            if not is_done:
                status = self.snapshot.identify(probe, &query, workspace, scores, match, report)
                inspection.look, inspection.judged_class = report.look, -1
        if status == PA_OK and not is_done:
            if request.has_match or match.known:
                status = self.judge_class(probe, request, match.candidates[0], True, workspace,
                                          inspection)
            else:
                status = self.judge_unrecognised(probe, request, True, workspace, inspection)
        if status != PA_OK:
            return status
        if judgement.reason <= PA_DEFECT and 0 <= request.expected != inspection.judged_class:
            judgement.reason = PA_OTHER
        elif self.exceeds_tolerances(inspection):
            judgement.reason = PA_MISPLACED
        # What fails for another reason than its anomaly map keeps the order of that map's score.
        judgement.score += 1.001 if judgement.reason > PA_DEFECT else 0
        return PA_OK

    cdef bint exceeds_tolerances(self, const Inspection* inspection) noexcept nogil:
        """A pose counts if the object was recognised there, or would pass there."""
        cdef int index = inspection.judged_class, look = inspection.judged_view
        # The view for a probe without a pose follows the looks, and has no geometry.
        cdef const ClassGeometry* geometry = self.geometry.find_class(index, look)
        cdef bint has_pose = inspection.judgement.reason == PA_SOUND or (
            inspection.match.known and inspection.judgement.reason != PA_UNKNOWN)
        return geometry != NULL and has_pose and is_misplaced(
            get_placement(&inspection.match), geometry.frames[look].origin,
            (<const Tolerances*>&self.tolerances[index, 0])[0])

    cdef pa_status judge_unrecognised(self, const Probe* probe, Request request, bint has_searched,
                                      const pa_workspace* workspace,
                                      Inspection* inspection) noexcept nogil:
        """Try the expected or the nearest class, and then the surfaces. Keep the best fit."""
        cdef Judgement* judgement = &inspection.judgement
        cdef int nearest = inspection.match.candidates[0]
        cdef int first = request.expected if request.expected >= 0 else nearest
        cdef int k, index, best = first
        cdef float cost, min_cost = 0
        cdef pa_status status
        for k in range(self.classes.shape[0] + 1):
            index = k - 1 if k else first
            if k and (index == first or not self.is_surface[index]):
                continue
            status = self.judge_class(probe, request, index, has_searched and index == nearest,
                                      workspace, inspection)
            if status != PA_OK:
                return status
            cost = 1e3 * (judgement.reason == PA_UNKNOWN) + min(judgement.score, 1e2)
            if k == 0 or cost < min_cost and judgement.reason != PA_UNKNOWN:
                best, min_cost = index, cost
            if index == request.expected and judgement.reason != PA_UNKNOWN:
                break
        if best != inspection.judged_class:
            status = self.judge_class(probe, request, best, has_searched and best == nearest,
                                      workspace, inspection)
        if status == PA_OK and self.is_surface[best] and (
                not has_searched or judgement.reason != PA_UNKNOWN):
            describe_surface_match(<void*>self.classes[best], &probe.picture, inspection)
        return status

    cdef pa_status judge_class(self, const Probe* probe, Request request, int index, bint has_pose,
                               const pa_workspace* workspace,
                               Inspection* inspection) noexcept nogil:
        """`has_pose` says whether the inspection's match is of this class."""
        if not 0 <= index < self.classes.shape[0]:
            return PA_BAD_ARGUMENT
        inspection.judged_class = index
        cdef size_t models = self.classes[index]
        if not models or get_class_workspace_size(models, &probe.picture) > workspace.size:
            return PA_INCOMPLETE
        cdef int look_count = (<ClassModels><void*>models).look_count
        cdef const View* views = (<ClassModels><void*>models).views
        if has_pose and not 0 <= inspection.look < look_count:
            return PA_BAD_ARGUMENT
        cdef Sighting sighting
        sighting.is_recognised = has_pose and inspection.match.known
        sighting.needs_residual = request.needs_residual
        cdef Box box
        if has_pose and (sighting.is_recognised
                         or not (<ReferenceModel>views[look_count].model).canvas.is_surface):
            inspection.judged_view = inspection.look
            sighting.pose = get_placement(&inspection.match)
            # A placement counts pixels from their centres, and a pose from their corners.
            sighting.pose = compose(compose(stretch(1, 1, 0.5, 0.5), sighting.pose), compose(
                stretch(1, 1, -0.5, -0.5), views[inspection.look].to_reference))
            box = bounds(sighting.pose)
            has_pose = is_sound(sighting.pose) and (
                fabs(box.top) + fabs(box.left) + box.height + box.width < 1e9)
        else:
            has_pose = False
        cdef pa_status status = PA_OK
        if has_pose:
            status = (<ReferenceModel>views[inspection.look].model).judge(
                probe[0], sighting, workspace, &inspection.judgement)
            if status != PA_OK or sighting.is_recognised or request.has_match or (
                    inspection.judgement.reason <= PA_DEFECT):
                return status
        inspection.judged_view, sighting.is_recognised = look_count, False
        sighting.pose = compose(stretch(probe.picture.width, probe.picture.height, 0, 0),
                                views[look_count].to_frame)
        return (<ReferenceModel>views[look_count].model).judge(probe[0], sighting, workspace,
                                                               &inspection.judgement)

    def inspect_image(self, Batch batch, list labels, float min_confidence, int expected, found,
                      load_class, bint needs_residual=False):
        """Inspect the batch's first image.

        `found` is None, or the (class index, look, known, placement) of a match.
        `load_class(index)` must call `set_class`. The result is described in the stub.
        """
        cdef Request request = Request(min_confidence, expected, found is not None, needs_residual)
        cdef Inspection inspection
        cdef pa_match* match = &inspection.match
        cdef Report report
        cdef pa_workspace workspace
        cdef float[::1] scores = np.empty(len(labels), np.float32)
        cdef const float[::1] placement
        cdef pa_status status = PA_INCOMPLETE
        cdef size_t size = self.get_workspace_size(&batch.first.picture)
        if request.has_match:
            match.candidates[0], inspection.look, match.known, matrix = found
            placement = np.ravel(matrix).astype(np.float32)
            memcpy(match.placement, &placement[0], sizeof(match.placement))
        while status == PA_INCOMPLETE:
            workspace = thread_workspace(size)
            with nogil:
                status = self.inspect(&batch.first, request, &workspace, &scores[0], &report,
                                      &inspection)
            if status == PA_INCOMPLETE and inspection.judged_class < 0:
                self.snapshot.fetch(&report)
            elif status == PA_INCOMPLETE:
                load_class(inspection.judged_class)
                size = self.get_workspace_size(&batch.first.picture)
        if status != PA_OK and inspection.judged_class >= 0 and status != PA_BAD_ARGUMENT:
            model = (<ClassModels><void*>self.classes[inspection.judged_class]).models[0]
            model.canvas.descriptor.raise_failure()
        if status == PA_BAD_ARGUMENT:
            raise ValueError("match does not belong to this gallery; give one of find's matches")
        check(status, 0)

        cdef Judgement* judgement = &inspection.judgement
        cdef const DefectRegion* region
        regions = []
        for k in range(judgement.region_count):
            region = judgement.regions + <int>k
            regions.append((region.summary, draw_region_mask(region, &judgement.residual.grid,
                                                             judgement.warp)))
        return (
            <int>judgement.reason, judgement.score, regions,
            None if request.has_match else described(match, inspection.look, labels),
            (inspection.judged_class, inspection.judged_view, judgement.nearest),
            copy_to_array(judgement.anomaly_map), pack_warp(judgement.warp),
            describe_residual(&judgement.residual, &judgement.image) if needs_residual else None)


cdef void describe_surface_match(void* models, const pa_picture* source,
                                 Inspection* inspection) noexcept nogil:
    """A surface fills the frame, and its score and confidence are its resemblance."""
    cdef pa_match* match = &inspection.match
    cdef const View* view = (<ClassModels>models).views
    memset(match, 0, sizeof(pa_match))
    match.count, inspection.look = 1, 0
    match.candidates[0] = match.nearest = inspection.judged_class
    match.scores[0] = match.confidence = inspection.judgement.resemblance
    match.known = inspection.judgement.reason not in (PA_UNKNOWN, PA_UNREADABLE)
    place_in_frame(match, view.frame_height, view.frame_width, source.height, source.width)
