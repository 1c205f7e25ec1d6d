cdef extern from "stereo.h" nogil:
    enum: PA_ROW, PA_OWN, PA_RESIDUAL, PA_WEIGHT, PA_BY_STRENGTH, PA_BY_LIGHT, PA_COLUMNS

    ctypedef struct pa_lamp:
        pass

    ctypedef struct pa_rig:
        const pa_lamp* lamps
        Py_ssize_t count
        int channels, rounds
        float power, ceiling, roughness, lobe, gloss

    ctypedef struct pa_fitted:
        float normal[3][PA_ROW]
        float albedo[PA_ROW]
        float colour[3][PA_ROW]
        float confidence[PA_ROW]
        float scatter[PA_ROW]

    ctypedef struct pa_stereo_loops:
        void fit_normals(const pa_rig*, const float*, Py_ssize_t, float*, pa_fitted*, float*,
                         Py_ssize_t) noexcept nogil
