#include "viewing.h"

#include "vector.h"

/* from[at] and from[at + 1]. Plain 64-bit loads beat the gather instructions on most processors. */
INLINE void gather_pairs(const float *from, const int32_t *at, floats *left, floats *right) {
    typedef double pairs __attribute__((vector_size(sizeof(floats))));
    pairs half[2];
    UNROLLED for (int i = 0; i < LANES; i++) {
        double pair;
        memcpy(&pair, from + at[i], sizeof pair);
        half[i / (LANES / 2)][i % (LANES / 2)] = pair;
    }
    *left = even_lanes((floats)half[0], (floats)half[1]);
    *right = odd_lanes((floats)half[0], (floats)half[1]);
}

/* The weights of the pixels at -1, 0, 1 and 2 for a point at t. */
INLINE void spline_weights(floats t, floats w[4]) {
    floats s = 1 - t;
    w[0] = s * s * s * (1.0f / 6);
    w[3] = t * t * t * (1.0f / 6);
    w[1] = 2.0f / 3 + t * t * (0.5f * t - 1);
    w[2] = 1 - w[0] - w[1] - w[3];
}

/* Four floats from each of the first LANES / 4 places, side by side. */
INLINE floats gather_quads(const float *from, const int32_t *at) {
#if LANES == 16
    __m512 v = _mm512_castps128_ps512(_mm_loadu_ps(from + at[0]));
    v = _mm512_insertf32x4(v, _mm_loadu_ps(from + at[1]), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps(from + at[2]), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps(from + at[3]), 3);
#elif LANES == 8
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from + at[0])),
                                _mm_loadu_ps(from + at[1]), 1);
#else
    return load(from + at[0]);
#endif
}

#define FOURFOLD(i, k) (k * LANES / 4 + i / 4)
#define ADD_ROW(q)                                                       \
    quads[q] += SHUFFLE(rows[k], rows[k], EACH_LANE(FOURFOLD, q)) *      \
                gather_quads(data + (k - 1) * stride - 1, at + q * LANES / 4)

/* The four rows are summed for a few points at a time, and then sorted by column. */
INLINE floats spline(const float *data, int stride, const int32_t *at, floats across, floats down) {
    floats columns[4], rows[4], quads[4] = {{0}};
    spline_weights(across, columns);
    spline_weights(down, rows);
    UNROLLED for (int k = 0; k < 4; k++) ADD_ROW(0), ADD_ROW(1), ADD_ROW(2), ADD_ROW(3);
    floats even[2] = {even_lanes(quads[0], quads[1]), even_lanes(quads[2], quads[3])};
    floats odd[2] = {odd_lanes(quads[0], quads[1]), odd_lanes(quads[2], quads[3])};
    return columns[0] * even_lanes(even[0], even[1]) + columns[1] * even_lanes(odd[0], odd[1]) +
           (columns[2] * odd_lanes(even[0], even[1]) + columns[3] * odd_lanes(odd[0], odd[1]));
}

INLINE floats bilinear(const float *data, int stride, const int32_t *at, floats across,
                       floats down) {
    floats a, b, c, d;
    gather_pairs(data, at, &a, &b);
    gather_pairs(data + stride, at, &c, &d);
    a += across * (b - a);
    c += across * (d - c);
    return a + down * (c - a);
}

INLINE void interpolate(const pa_plane *source, const float m[9], const pa_plane *out,
                        const int cubic) {
    enum { RUN = 4 * LANES }; /* addresses are stored a run ahead of the loads that need them */
    const floats right = splat(source->width - 1 - cubic), least = splat(cubic);
    const floats bottom = splat(source->height - 1 - cubic);
    const int stride = (int)source->stride;
    const float *end = out->data + (out->height - 1) * out->stride + out->width;
    for (int y = 0; y < out->height; y++)
        for (int first = 0; first < out->width; first += RUN) {
            int count = out->width - first < RUN ? out->width - first : RUN;
            int32_t at[RUN];
            float across[RUN], down[RUN];
            for (int i = 0; i < count; i += LANES) {
                floats x = counting() + (float)(first + i), w = 1 / (m[6] * x + (m[7] * y + m[8]));
                floats u = smaller(larger((m[0] * x + (m[1] * y + m[2])) * w, least), right);
                floats v = smaller(larger((m[3] * x + (m[4] * y + m[5])) * w, least), bottom);
                ints column = truncated(smaller(u, right - 1));
                ints row = truncated(smaller(v, bottom - 1));
                store(at + i, (floats)(row * stride + column));
                store(across + i, u - to_floats(column));
                store(down + i, v - to_floats(row));
            }
            for (int i = 0; i < count; i += LANES) {
                float *to = out->data + y * out->stride + first + i;
                floats value = (cubic ? spline : bilinear)(source->data, stride, at + i,
                                                           load(across + i), load(down + i));
                store_up_to(to, end - to, value);
            }
        }
}

static void warp(const pa_plane *source, const float m[9], const pa_plane *out) {
    interpolate(source, m, out, 0);
}

static void spline_warp(const pa_plane *source, const float m[9], const pa_plane *out) {
    interpolate(source, m, out, 1);
}

static void sample(const pa_plane *source, const float *x, const float *y, int count, float *out) {
    const int stride = (int)source->stride;
    for (int i = 0; i < count; i += LANES) {
        floats u = load(x + i), v = load(y + i);
        ints column = truncated(u), row = truncated(v);
        int32_t at[LANES];
        store(at, (floats)(row * stride + column));
        store(out + i, bilinear(source->data, stride, at, u - to_floats(column), v - to_floats(row)));
    }
}

static void tone(float *pixels, ptrdiff_t count, float offset) {
    floats sum = {0};
    for (ptrdiff_t i = 0; i < count; i += LANES)
        sum += larger(load_up_to(pixels + i, count - i, 0), splat(0)) * (1.0f / count);
    const float mean = total(sum), gain = mean > 1e-30f ? 1 / mean : 0;
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store(pixels + i, root(root(larger(load_up_to(pixels + i, count - i, 0), splat(0)) * gain +
                                    offset)));
}

INLINE floats blurred(const floats taps[3], const float *a, const float *b, const float *c,
                      const float *d, const float *e) {
    return (load(a) + load(e)) * taps[2] + (load(b) + load(d)) * taps[1] + load(c) * taps[0];
}

/* Two passes over the whole image, so that no load waits for a store that it straddles. */
static void high_pass(const pa_plane *image, const float weights[3], float *spare, float *out) {
    const floats taps[3] = {splat(weights[0]), splat(weights[1]), splat(weights[2])};
    const int height = image->height, width = image->width, padded = width + 4;
    for (int y = 0; y < height; y++) {
        const float *r[5];
        UNROLLED for (int k = 0; k < 5; k++) {
            int near = y + k - 2 < 0 ? 0 : y + k - 2 >= height ? height - 1 : y + k - 2;
            r[k] = image->data + (ptrdiff_t)near * width;
        }
        float *row = spare + (ptrdiff_t)y * padded;
        for (int x = 0; x < width; x += LANES)
            store(row + 2 + x, blurred(taps, r[0] + x, r[1] + x, r[2] + x, r[3] + x, r[4] + x));
        row[0] = row[1] = row[2];
        row[width + 3] = row[width + 2] = row[width + 1];
    }
    for (ptrdiff_t y = 0; y < height; y++)
        for (int x = 0; x < width; x += LANES) {
            const float *p = spare + y * padded + x;
            store(out + y * width + x,
                  load(image->data + y * width + x) - blurred(taps, p, p + 1, p + 2, p + 3, p + 4));
        }
}

static void deinterleave(const float *image, int rows, int columns, float *planes, ptrdiff_t pitch) {
    for (ptrdiff_t y = 0; y < 3 * rows; y++) {
        const float *from = image + y * 3 * columns;
        float *to = planes + y % 3 * 3 * pitch + y / 3 * columns;
        for (int x = 0; x < columns; x += LANES) {
            floats thirds[3];
            unzip_three(from + 3 * x, thirds);
            UNROLLED for (int k = 0; k < 3; k++)
                store_up_to(to + k * pitch + x, columns - x, thirds[k]);
        }
    }
}

static void blur(const pa_plane *image, const float *taps, int radius, float *spare) {
    const ptrdiff_t height = image->height, width = image->width, padded = width + 2 * radius;
    for (ptrdiff_t y = 0; y < height; y++) {
        float *row = spare + y * padded + radius;
        for (ptrdiff_t x = 0; x < width; x += 2 * LANES) {
            const float *p = image->data + y * width + x;
            floats sums[2] = {taps[0] * load(p), taps[0] * load(p + LANES)};
            for (int k = 1; k <= radius; k++) {
                const float *above = p - (k < y ? k : y) * width;
                const float *below = p + (y + k < height ? k : height - 1 - y) * width;
                UNROLLED for (int v = 0; v < 2; v++)
                    sums[v] += taps[k] * (load(above + v * LANES) + load(below + v * LANES));
            }
            memcpy(row + x, sums, sizeof sums);
        }
        for (int k = 1; k <= radius; k++) row[-k] = row[0], row[width - 1 + k] = row[width - 1];
    }
    for (ptrdiff_t y = 0; y < height; y++)
        for (ptrdiff_t x = 0; x < width; x += 2 * LANES) {
            const float *p = spare + y * padded + radius + x;
            floats sums[2] = {taps[0] * load(p), taps[0] * load(p + LANES)};
            for (int k = 1; k <= radius; k++)
                UNROLLED for (int v = 0; v < 2; v++)
                    sums[v] += taps[k] * (load(p + v * LANES - k) + load(p + v * LANES + k));
            memcpy(image->data + y * width + x, sums, sizeof sums);
        }
}

TABLE(viewing) = {warp, spline_warp, sample, tone, high_pass, deinterleave, blur};
