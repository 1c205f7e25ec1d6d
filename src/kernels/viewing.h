/* The loops that turn part of a picture into the fine texture that patches are cut from. */
#ifndef PHOTOALIGN_VIEWING_H
#define PHOTOALIGN_VIEWING_H

#include <stddef.h>

/* A grey picture. The loops may touch up to 48 floats past the end of a working image. */
typedef struct {
    float *data;
    int height, width;
    ptrdiff_t stride; /* in floats */
} pa_plane;

typedef struct {
    /* out(x, y) = source at the homography m of (x, y, 1), bilinear, with the border repeated.
     * The source is at least 2x2. Nothing is written past the last row's end. */
    void (*warp)(const pa_plane *source, const float m[9], const pa_plane *out);

    /* The same by a cubic B-spline, which blurs every place alike, however it falls between the
     * pixels. The source is at least 4x4. */
    void (*spline_warp)(const pa_plane *source, const float m[9], const pa_plane *out);

    /* out[i] = source at (x[i], y[i]), bilinear. Each point lies between four pixels, and `count`
     * is a multiple of 16. */
    void (*sample)(const pa_plane *source, const float *x, const float *y, int count, float *out);

    /* In place on contiguous pixels: the fourth root of (value / mean + offset). */
    void (*tone)(float *pixels, ptrdiff_t count, float offset);

    /* out = image - its blur, both contiguous. The blur is separable, with taps[k] at distance k.
     * `spare` is 4 columns wider than the image. */
    void (*high_pass)(const pa_plane *image, const float taps[3], float *spare, float *out);

    /* Spreads the pixels of each 3x3 cell over nine planes, `pitch` floats apart. */
    void (*deinterleave)(const float *image, int rows, int columns, float *planes, ptrdiff_t pitch);

    /* In place on a contiguous image: a separable blur with taps[k] at distance k, up to `radius`.
     * The border is repeated. `spare` is 2 * radius columns wider than the image. */
    void (*blur)(const pa_plane *image, const float *taps, int radius, float *spare);
} pa_viewing_loops;

#endif
