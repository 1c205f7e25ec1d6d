/* The loops of photometric stereo. */
#ifndef PHOTOALIGN_STEREO_H
#define PHOTOALIGN_STEREO_H

#include <stddef.h>

/* Pixels are fitted a row of this many at a time, a multiple of every vector width. */
#define PA_ROW 128

typedef struct {
    float direction[3];
    float bisect;  /* what scales direction + (0, 0, 1) to the unit halfway vector */
    float gain[3]; /* per channel, what undoes the lamp's strength and tint */
} pa_lamp;

/* A pixel's linear values follow (gain * value) ^ power = matte * diffuse + gloss * lobe, with its
 * own normal, matte and gloss. The diffuse term is Oren and Nayar's (1994, equation 30) and the
 * lobe is GGX (Walter et al. 2007, equation 33), scaled to a peak of one. */
typedef struct {
    const pa_lamp *lamps;
    ptrdiff_t count;
    int channels; /* 1 or 3 */
    int rounds;   /* of reweighting, at least 1 */
    float power;
    float ceiling;   /* a value from here up is clipped */
    float roughness; /* Oren and Nayar's B / A; 0 is Lambert's law */
    float lobe;      /* GGX's alpha; 0 holds every pixel's gloss at zero */
    float gloss;     /* what a pixel's is expected to be, as a share of its brightness */
} pa_rig;

typedef struct {
    float normal[3][PA_ROW], albedo[PA_ROW], colour[3][PA_ROW], confidence[PA_ROW];
    float scatter[PA_ROW]; /* the weighted mean absolute residual, as a share of the brightness */
} pa_fitted;

/* The columns of a pixel's weighted least-squares problem, with a row per lamp, and one for its
 * gloss prior. PA_OWN is an orthonormal basis of what its four unknowns can change. The residual
 * and the derivatives by what pixels share come with that part taken out (variable projection).
 * Those by each row's own lamp come whole. */
enum {
    PA_OWN,
    PA_RESIDUAL = PA_OWN + 4,
    PA_BY_FALLOFF, /* minus log power */
    PA_BY_LOBE,    /* its log */
    PA_BY_GLOSS,
    PA_BY_ROUGHNESS,
    PA_WEIGHT, /* its root */
    PA_BY_STRENGTH,
    PA_BY_LIGHT,
    PA_COLUMNS = PA_BY_LIGHT + 3
};

typedef struct {
    /* Fits the first `pixels` columns of values (lamps, channels, PA_ROW), and may fit more.
     * `scratch` holds (3 + PA_COLUMNS) * 16 floats for each of lamps + 1. Unless it is NULL,
     * `columns` gets (PA_COLUMNS, lamps + 1, pixels), with rows `stride` floats apart. */
    void (*fit_normals)(const pa_rig *rig, const float *values, ptrdiff_t pixels, float *scratch,
                        pa_fitted *fitted, float *columns, ptrdiff_t stride);
} pa_stereo_loops;

#endif
