/* The loops that resize a picture. A separable filter is two weighted sums of rows, with a
 * transposition after each. */
#ifndef PHOTOALIGN_RESAMPLING_H
#define PHOTOALIGN_RESAMPLING_H

#include <stddef.h>
#include <stdint.h>

/* Transposition works on whole square tiles of this side. */
#define PA_TILE 16

/* The input pixels that each output pixel covers, along one axis. */
typedef struct {
    int *first, *count;
    float *weights; /* `stride` for each output pixel */
    int stride;
} pa_taps;

/* out[i] = sum over k < count of weights[k] * (element i of the row at rows + k * stride bytes) */
typedef void (*pa_weigh_rows)(const char *rows, ptrdiff_t stride, const float *weights,
                              ptrdiff_t count, ptrdiff_t length, float *out);

typedef struct {
    pa_weigh_rows weigh_rows[3]; /* for uint8, uint16 and float32 elements */

    /* Row x of `out` = sum over k < taps->count[x] of its k-th weight times row taps->first[x] + k,
     * for x < length. Every row is PA_TILE floats. */
    void (*weigh_columns)(const float *rows, const pa_taps *taps, int length, float *out);

    /* In place on a row of 3 or 4 channels: pixel x becomes the one value at x, its first three
     * channels times `mix`. It may touch the 16 pixels after them. */
    void (*mix_channels)(float *row, int channels, const float mix[3], ptrdiff_t length);

    /* Transposes `tiles` tiles that lie `from_step` floats apart into tiles `to_step` apart. */
    void (*transpose)(const float *from, ptrdiff_t from_stride, ptrdiff_t from_step, float *to,
                      ptrdiff_t to_stride, ptrdiff_t to_step, ptrdiff_t tiles);

    /* out[i] = table[codes[i]] */
    void (*look_up)(const uint8_t *codes, ptrdiff_t count, const uint16_t table[256], uint16_t *out);
} pa_resampling_loops;

#endif
