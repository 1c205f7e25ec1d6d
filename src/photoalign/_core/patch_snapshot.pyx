"""The probe paths of `local`."""

from time import perf_counter

import numpy as np

from libc.string cimport memcpy, memset

from photoalign._core.batch cimport Batch, check
from photoalign._core.detection.detector cimport Finder, find_objects, lay_out_finder
from photoalign._core.imgproc.homography cimport Homography, compose, inverse
from photoalign._core.prepare cimport SRGB8, Box, Probe
from photoalign._core.recognition.answer cimport name_ranking, report_geometry
from photoalign._core.recognition.buffers cimport (
    Buffers, Settings, base_pixels_for, lay_out_buffers, open_probe,
)
from photoalign._core.recognition.cascade cimport run_cascade
from photoalign._core.recognition.context cimport FIXED, FREE, Context, Mode
from photoalign._core.recognition.decision cimport list_scores
from photoalign._core.recognition.hypotheses cimport (
    VERIFIED, Depth, Hypotheses, Hypothesis, supposing,
)
from photoalign._core.recognition.refinement cimport polish
from photoalign._core.recognition.scoring cimport (
    FeatureLog, ScoreModel, compute_patch_evidence, compute_similarity, log_decision,
)
from photoalign._core.recognition.verification cimport (
    is_at_hand, score_patches, verify_every_look, verify_one,
)
from photoalign._core.retrieval.view_table cimport LookTable, Table, look_within_class
from photoalign._core.runtime.arena cimport Arena, lent, measuring, opened
from photoalign._core.snapshot cimport Found, Query, Report, Snapshot
from photoalign._core.types cimport (
    PA_INCOMPLETE, PA_OK, PA_UINT8, pa_match, pa_picture, pa_status, pa_workspace,
)
from photoalign._core.views.view_model cimport DESIGN_PART, FINE_PART, PARTS, POSE_PART, Scales

from photoalign._core.recognition.scoring import FEATURE_NAMES, LOG_COLUMNS

# Looks, up to which all that naming may need is fetched ahead, and what a precise pose needs too.
# Each takes about 0.2 MB and a few milliseconds a look.
cdef int VERIFIED_AHEAD = 16384, POSED_AHEAD = 512


cdef class PatchSnapshot(Snapshot):
    """`classes` lists each class's models. `mode` is 0 to 3: fixed, near, turn or free.

    With `reads_codes`, the models were derived from 8-bit sRGB codes, and probes are read so too.
    """

    cdef Table looks
    cdef const LookTable* table
    cdef Settings settings
    cdef bint reads_codes
    cdef const float[:, ::1] weights
    cdef float[:, ::1] log_rows
    cdef FeatureLog log

    def __init__(self, list classes, Mode mode, frame, weights, scales=None,
                 bint reads_codes=False):
        self.weights = weights
        if self.weights.shape[1] != len(FEATURE_NAMES):
            raise ValueError(f"weights has shape {weights.shape}, with the wrong feature count")
        self.reads_codes = reads_codes
        self.looks = Table(classes, mode == FREE)
        self.table = &self.looks.data
        self.classes, self.any_shape = len(classes), mode == FREE
        self.frame_height, self.frame_width = frame
        low, high = scales or (0, np.inf)
        self.settings = Settings(self.table, mode, Scales(low, high),
                                 ScoreModel(&self.weights[0, 0], <int>len(weights), NULL),
                                 base_pixels_for(self.table, mode))

    def record_features(self, call, int capacity=1 << 16):
        """Run `call`, and return a row of features for each hypothesis of its decisions.

        It serves to fit the weights, on one thread. See `log_decision` for the columns.
        """
        self.log_rows = rows = np.empty((capacity, LOG_COLUMNS), np.float32)
        self.log = FeatureLog(&self.log_rows[0, 0], 0, capacity, 0)
        self.settings.model.log = &self.log
        try:
            call()
            return rows[:self.log.row_count].copy()
        finally:
            self.settings.model.log = NULL

    def complete(self, wanted=None):
        for each in range(self.table.count * <int>PARTS) if wanted is None else wanted:
            self.looks.models[each // PARTS].fetch(each % PARTS)

    def fetch_ahead(self, seconds=None):
        if self.table.count > (VERIFIED_AHEAD if seconds is None else POSED_AHEAD):
            return
        deadline = perf_counter() + (np.inf if seconds is None else seconds)
        for model in self.looks.models:
            for part in FINE_PART, DESIGN_PART, POSE_PART:
                if perf_counter() < deadline and (part != POSE_PART
                                                  or self.table.count <= POSED_AHEAD):
                    model.fetch(part)

    cdef Probe select_tone_curve(self, const Probe* given) noexcept nogil:
        cdef Probe probe = given[0]
        if self.reads_codes and <int>probe.picture.element == SRGB8 and not probe.ambient.data:
            probe.picture.element = PA_UINT8
        return probe

    cdef size_t workspace_size(self, const pa_picture* picture) noexcept nogil:
        cdef Buffers buffers
        cdef Arena arena = measuring()
        lay_out_buffers(&buffers, &self.settings, picture, False, &arena)
        return arena.used

    cdef pa_status identify(self, const Probe* probe, const Query* query,
                            const pa_workspace* workspace, float* scores, pa_match* match,
                            Report* report) noexcept nogil:
        cdef const Probe* original = probe
        cdef Probe selected = self.select_tone_curve(probe)
        probe = &selected
        cdef Buffers buffers
        cdef Context* context = &buffers.context
        cdef Arena arena = opened(workspace)
        lay_out_buffers(&buffers, &self.settings, &probe.picture, False, &arena)
        cdef Hypotheses* ranking = buffers.ranking
        cdef pa_status status = (open_probe(&buffers, probe, original, report, query.prune, False)
                                 or run_cascade(context, buffers.candidates, buffers.hypotheses,
                                                ranking))
        if status != PA_OK:
            return status

        log_decision(context.model, buffers.hypotheses, ranking.depth,
                     context.original.picture.width / context.home.m[0])
        if query.prune:
            list_scores(buffers.hypotheses, ranking.depth, self.classes, scores)
        elif not verify_every_look(context, buffers.hypotheses, ranking.items, scores):
            return PA_INCOMPLETE
        cdef Box detail = name_ranking(&buffers, probe, query.min_confidence, query.exact, scores,
                                       match)
        report.look = look_within_class(self.table, ranking.items[0].number)
        if query.exact and not (is_at_hand(context, ranking.items[0].number, FINE_PART)
                                & is_at_hand(context, ranking.items[0].number, POSE_PART)):
            return PA_INCOMPLETE
        report_geometry(&buffers, ranking.items, probe, detail, query.exact, match)
        return context.extractor.status

    cdef size_t finding_workspace_size(self, const pa_picture* picture) noexcept nogil:
        cdef Buffers buffers
        cdef Finder finder
        cdef Arena arena = measuring()
        lay_out_buffers(&buffers, &self.settings, picture, True, &arena)
        lay_out_finder(&finder, &buffers, &arena)
        return arena.used

    cdef pa_status find(self, const Probe* probe, float min_confidence,
                        const pa_workspace* workspace, const Found** found, int* count,
                        Report* report) noexcept nogil:
        cdef const Probe* original = probe
        cdef Probe selected = self.select_tone_curve(probe)
        probe = &selected
        cdef Buffers buffers
        cdef Finder finder
        cdef Arena arena = opened(workspace)
        lay_out_buffers(&buffers, &self.settings, &probe.picture, True, &arena)
        lay_out_finder(&finder, &buffers, &arena)
        cdef pa_status status = (open_probe(&buffers, probe, original, report, True, False)
                                 or find_objects(&finder, probe, min_confidence))
        found[0], count[0] = finder.found, finder.count if status == PA_OK else 0
        return status

    def locate(self, Batch batch):
        """Return the best look for the batch's first picture, as `described`, finely placed."""
        return self.examined(batch, NULL, False)

    def measure(self, Batch batch, int number, const double[:, ::1] placement, bint fully=True):
        """Return how one look fits at one placement, as `described`.

        That is by patches and edges if `fully`, and otherwise by the patches' score alone.
        """
        cdef Homography homography
        memcpy(homography.m, &placement[0, 0], sizeof(Homography))
        self.looks.models[number].fetch(FINE_PART)
        cdef Hypothesis supposed = supposing(self.table, number, homography, 0)
        return self.examined(batch, &supposed, fully)

    cdef tuple examined(self, Batch batch, Hypothesis* supposed, bint fully):
        cdef Buffers buffers
        cdef Context* context = &buffers.context
        cdef Report report
        cdef Arena arena
        cdef pa_status status = PA_INCOMPLETE
        memset(&report, 0, sizeof(Report))
        while status == PA_INCOMPLETE:
            arena = lent(self.workspace_size(&batch.first.picture))
            lay_out_buffers(&buffers, &self.settings, &batch.first.picture, False, &arena)
            with nogil:
                status = open_probe(&buffers, &batch.first, &batch.first, &report, True, True)
                if status == PA_OK and supposed:
                    supposed.placement = compose(context.home, supposed.placement)
                    (verify_one if fully else score_patches)(context, supposed)
                elif status == PA_OK:
                    status = run_cascade(context, NULL, buffers.hypotheses, buffers.ranking)
                    polish(context, buffers.ranking, status == PA_OK and context.mode != FIXED)
            self.fetch(&report)
        check(status, 0)
        if supposed:
            return described(supposed, VERIFIED, context.home)
        return described(buffers.ranking.items, buffers.ranking.depth, context.home)


cdef tuple described(const Hypothesis* hypothesis, Depth depth, Homography home):
    """The look's number, its placement, its score, the patches' evidence, and two edge scores.

    The placement leads from the unit square of the look's frame to that of the picture.
    """
    cdef Homography placement = compose(inverse(home), hypothesis.placement)
    return (hypothesis.number, np.reshape(placement.m, (3, 3)) / placement.m[8],
            compute_similarity(hypothesis, depth), compute_patch_evidence(hypothesis, depth),
            hypothesis.edges.elastic, hypothesis.edges.rigid)
