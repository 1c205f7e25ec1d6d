/* The loops over edge fields: edge directions without their sign, as two planes. */
#ifndef PHOTOALIGN_EDGES_H
#define PHOTOALIGN_EDGES_H

#include <stddef.h>

#include "viewing.h"

#define PA_EDGE_CELL 4  /* field pixels along a cell's side */
#define PA_EDGE_REACH 3 /* field pixels that a cell may shift */
/* A cell's correlations are 7 rows, one per shift down, of 8 shifts across. The last is spare. */
#define PA_SHIFT_ROW 8
#define PA_SHIFTS ((2 * PA_EDGE_REACH + 1) * PA_SHIFT_ROW)
#define PA_HARMONICS 32
#define PA_DIRECTIONS 8   /* of an edge, over half a turn */
#define PA_SWEPT_POINTS 40
#define PA_FIRST_POINTS 16 /* of them, after which a place may be given up */
#define PA_SWEEP_RUN 128   /* places */

/* A contour at one turn and size. Its score at place i is the sum of responses[offsets[k] + i]. */
typedef struct {
    int offsets[PA_SWEPT_POINTS];
    int first_bar, bar; /* which the sums of the first points, and of all, must exceed */
} pa_stencil;

/* An image of (2 h + 2, 2 w + 2) pixels has a field of (h, w): its border has no gradient, and each
 * field pixel is the mean over 2x2 of the others. Field planes are contiguous. */
typedef struct {
    /* The squared gradient. */
    void (*energy)(const pa_plane *image, float *out);

    /* The gradient, as a complex number, squared and divided by its energy plus `levels`. */
    void (*orient)(const pa_plane *image, const float *levels, float *real, float *imaginary);

    /* For one row of cells, each cell's product with the probe at every shift. The probe's planes
     * have a stride of their own, and can be read PA_EDGE_REACH + 1 pixels beyond each side. */
    void (*correlate)(const float *const model[2], int columns, const float *const probe[2],
                      ptrdiff_t stride, float *out);

    /* out[i] = sum over k < count of weights[k] * values[offsets[k] + i], in whole vectors. */
    void (*weigh_taps)(const float *values, const int *offsets, const float *weights, int count,
                       ptrdiff_t length, float *out);

    /* The product of a (rows, inner) and an (inner, columns) matrix. The rows are a multiple of 4,
     * and the columns of 32. */
    void (*multiply)(const float *a, int rows, int inner, const float *b, int columns, float *out);

    /* The sum over rows of a times the conjugate of b. A row, like `out`, is PA_HARMONICS real
     * parts and then the imaginary ones. */
    void (*cross_spectrum)(const float *a, const float *b, int rows, float *out);

    /* For each direction a plane, `pitch` bytes after the last, of how well the field follows it:
     * in quarters, from -2 to 3. */
    void (*respond)(const float *real, const float *imaginary, ptrdiff_t length, signed char *out,
                    ptrdiff_t pitch);

    /* Lists the places that clear the stencil's bars, as 128 times the place plus the score, and
     * counts them. `length` is a multiple of PA_SWEEP_RUN, and `hits` has room for as many. */
    int (*sweep)(const signed char *responses, const pa_stencil *stencil, int length, int *hits);

    /* The product of two vectors. */
    float (*dot)(const float *a, const float *b, ptrdiff_t length);
} pa_edges_loops;

#endif
