"""One normal per pixel: masked pixels are packed into rows, fitted, and put back in place."""

import numpy as np

from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from photoalign._core.kernels cimport loops
from photoalign._core.stereo.loops cimport (
    PA_BY_LIGHT, PA_BY_STRENGTH, PA_COLUMNS, PA_OWN, PA_RESIDUAL, PA_ROW, PA_WEIGHT, pa_fitted,
    pa_lamp, pa_rig,
)

# The parts of Maps.columns, which stereo.h explains.
COLUMNS, WEIGHT = PA_COLUMNS, PA_WEIGHT
OWN, SHARED = slice(PA_OWN, PA_RESIDUAL), slice(PA_RESIDUAL, PA_WEIGHT)
BY_STRENGTH, BY_LIGHT = slice(PA_BY_STRENGTH, PA_BY_LIGHT), slice(PA_BY_LIGHT, PA_COLUMNS)

ctypedef fused stored:
    uint8_t
    uint16_t
    float
    double


cdef struct Row:
    # The pixels that are fitted together: each one's index in the maps, and the runs of neighbours
    # that they form, by their first element in a picture and their length.
    Py_ssize_t count, runs
    Py_ssize_t index[PA_ROW]
    Py_ssize_t start[PA_ROW]
    Py_ssize_t length[PA_ROW]


cdef Py_ssize_t gather(const uint8_t[:, :] mask, Py_ssize_t at, Py_ssize_t down, Py_ssize_t across,
                       Row* row) noexcept nogil:
    # Fill a row with the masked pixels from index `at` on, and return where to go on from.
    cdef Py_ssize_t y = at // mask.shape[1], x = at % mask.shape[1]
    cdef bint running = False
    row.count = row.runs = 0
    while y < mask.shape[0] and row.count < PA_ROW:
        if mask[y, x]:
            if not running:
                row.start[row.runs], row.length[row.runs] = y * down + x * across, 0
                row.runs += 1
            row.length[row.runs - 1] += 1
            row.index[row.count] = at
            row.count += 1
        running = mask[y, x]
        x, at = x + 1, at + 1
        if x == mask.shape[1]:
            y, x, running = y + 1, 0, False
    return at


cdef bint pack(const stored* plane, Py_ssize_t across, const Row* row, const float* table,
               float* values) noexcept nogil:
    # One channel of one picture, in linear light. False if a value is not finite.
    cdef Py_ssize_t run, i
    cdef const stored* source
    cdef float* out = values
    cdef int finite = True
    for run in range(row.runs):
        source = plane + row.start[run]
        if stored is float and across == 1:
            memcpy(out, source, row.length[run] * sizeof(float))
        else:
            for i in range(row.length[run]):
                if stored is float or stored is double:
                    out[i] = <float>source[i * across]
                else:
                    out[i] = table[source[i * across]]
        out += row.length[run]
    if stored is float or stored is double:
        for i in range(row.count):
            finite &= fabsf(values[i]) <= FLT_MAX
    return finite


cdef class Maps:
    """Where the results go: flat views of arrays with one entry per pixel of the pictures.

    `colour` is for colour pictures. `columns` is (COLUMNS, images + 1, pixels), and needs a mask
    of everything.
    """

    cdef float[:, :, ::1] columns
    cdef float[:, ::1] normals, colour
    cdef float[::1] albedo, confidence, scatter

    def __init__(self, normals, albedo, confidence, colour=None, scatter=None, columns=None):
        self.normals, self.albedo, self.confidence = normals, albedo, confidence
        self.colour, self.scatter, self.columns = colour, scatter, columns

    cdef void unpack(self, const Row* row, Py_ssize_t first,
                     const pa_fitted* fitted) noexcept nogil:
        cdef Py_ssize_t i, j, at
        for i in range(row.count):
            at = first + row.index[i]
            self.albedo[at], self.confidence[at] = fitted.albedo[i], fitted.confidence[i]
            for j in range(3):
                self.normals[at, j] = fitted.normal[j][i]
                if self.colour is not None:
                    self.colour[at, j] = fitted.colour[j][i]
            if self.scatter is not None:
                self.scatter[at] = fitted.scatter[i]


def fit_normals(const stored[:, :, :, :] pictures, const uint8_t[:, :] mask,
                const float[::1] table, const float[:, ::1] lamps, reflectance, float ceiling,
                int rounds, Maps maps, Py_ssize_t first):
    """Fit the masked pixels of (images, rows, columns, 1 or 3), into `maps` from index `first`.

    `table` takes integer codes to linear light, and each row of `lamps` is a pa_lamp. Returns the
    index of a picture that holds NaN or infinity, or -1.
    """
    cdef pa_rig rig = pa_rig(
        <const pa_lamp*>&lamps[0, 0], pictures.shape[0], pictures.shape[3], rounds,
        reflectance.power, ceiling, reflectance.roughness, reflectance.lobe, reflectance.gloss)
    cdef Py_ssize_t packed = rig.channels * rig.count * PA_ROW
    cdef float[::1] memory = np.zeros(
        packed + (3 + PA_COLUMNS) * 16 * (rig.count + 1) + 16, np.float32)
    cdef float* values = &memory[(-<size_t>&memory[0] % 64) // sizeof(float)]
    cdef float* columns = NULL if maps.columns is None else &maps.columns[0, 0, 0]
    cdef pa_fitted fitted
    cdef Row row
    cdef Py_ssize_t k, c, at = 0, size = sizeof(stored)
    cdef Py_ssize_t down = pictures.strides[1] // size, across = pictures.strides[2] // size
    with nogil:
        while at < mask.shape[0] * mask.shape[1]:
            at = gather(mask, at, down, across, &row)
            for k in range(rig.count):
                for c in range(rig.channels):
                    if not pack(&pictures[k, 0, 0, c], across, &row, &table[0],
                                values + (k * rig.channels + c) * PA_ROW):
                        with gil:
                            return k
            loops.stereo.fit_normals(&rig, values, row.count, values + packed, &fitted, columns,
                                     maps.albedo.shape[0])
            maps.unpack(&row, first, &fitted)
            if columns:
                columns += row.count
    return -1
