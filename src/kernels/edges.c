#include "edges.h"

#include "vector.h"

/* The sum over 2x2 pixels, from [row][half of the row], divided by four. */
INLINE floats pooled(floats v[2][2]) {
    floats left = v[0][0] + v[1][0], right = v[0][1] + v[1][1];
    return (even_lanes(left, right) + odd_lanes(left, right)) * 0.25f;
}

INLINE void field(const pa_plane *image, const float *levels, float *real, float *imaginary,
                  const int oriented) {
    const ptrdiff_t stride = image->stride, height = image->height / 2 - 1;
    const ptrdiff_t width = image->width / 2 - 1;
    for (ptrdiff_t y = 0; y < height; y++)
        for (ptrdiff_t x = 0; x < width; x += LANES) {
            floats a[2][2], b[2][2], level = oriented ? load(levels + y * width + x) : splat(0);
            UNROLLED for (int k = 0; k < 4; k++) {
                const float *p = image->data + (2 * y + 1 + k / 2) * stride + 2 * x + 1;
                p += k % 2 * LANES;
                floats across = load(p + 1) - load(p - 1), down = load(p + stride) - load(p - stride);
                floats energy = across * across + down * down;
                floats gain = 1 / (energy + (k % 2 ? zip_high : zip_low)(level, level));
                a[k / 2][k % 2] = oriented ? (across * across - down * down) * gain : energy;
                b[k / 2][k % 2] = 2 * across * down * gain;
            }
            store_up_to(real + y * width + x, width - x, pooled(a));
            if (oriented) store_up_to(imaginary + y * width + x, width - x, pooled(b));
        }
}

static void energy(const pa_plane *image, float *out) { field(image, NULL, out, NULL, 0); }

static void orient(const pa_plane *image, const float *levels, float *real, float *imaginary) {
    field(image, levels, real, imaginary, 1);
}

static void correlate(const float *const model[2], int columns, const float *const probe[2],
                      ptrdiff_t stride, float *out) {
    typedef float shifts __attribute__((vector_size(4 * PA_SHIFT_ROW), aligned(4), may_alias));
    enum { DOWN = 2 * PA_EDGE_REACH + 1 };
    const int width = PA_EDGE_CELL * columns;
    for (int left = 0; left < width; left += PA_EDGE_CELL, out += PA_SHIFTS) {
        shifts sums[DOWN] = {{0}};
        for (int plane = 0; plane < 2; plane++)
            for (int x = left; x < left + PA_EDGE_CELL; x++) {
                const float *seen = probe[plane] - PA_EDGE_REACH * (stride + 1) + x;
                UNROLLED for (int y = 0; y < PA_EDGE_CELL; y++)
                    UNROLLED for (int k = 0; k < DOWN; k++)
                        sums[k] += model[plane][y * width + x] *
                                   *(const shifts *)(seen + (y + k) * stride);
            }
        memcpy(out, sums, sizeof sums);
    }
}

static void weigh_taps(const float *values, const int *offsets, const float *weights, int count,
                       ptrdiff_t length, float *out) {
    for (ptrdiff_t i = 0; i < length; i += LANES) {
        floats sums[4] = {{0}};
        int k = 0;
        for (; k + 4 <= count; k += 4)
            UNROLLED for (int j = 0; j < 4; j++)
                sums[j] += weights[k + j] * load(values + offsets[k + j] + i);
        for (; k < count; k++) sums[0] += weights[k] * load(values + offsets[k] + i);
        store(out + i, sums[0] + sums[1] + (sums[2] + sums[3]));
    }
}

static void multiply(const float *a, int rows, int inner, const float *b, int columns, float *out) {
    for (int row = 0; row < rows; row += 4, a += 4 * inner, out += 4 * columns)
        for (int x = 0; x < columns; x += 2 * LANES) {
            floats sums[4][2] = {{{0}}};
            for (int k = 0; k < inner; k++)
                UNROLLED for (int i = 0; i < 8; i++)
                    sums[i / 2][i % 2] +=
                        a[i / 2 * inner + k] * load(b + k * columns + x + i % 2 * LANES);
            UNROLLED for (int i = 0; i < 8; i++)
                store(out + i / 2 * columns + x + i % 2 * LANES, sums[i / 2][i % 2]);
        }
}

static void cross_spectrum(const float *a, const float *b, int rows, float *out) {
    enum { VECTORS = PA_HARMONICS / LANES };
    floats real[VECTORS] = {{0}}, imaginary[VECTORS] = {{0}};
    for (; rows > 0; rows--, a += 2 * PA_HARMONICS, b += 2 * PA_HARMONICS)
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            floats p = load(a + v * LANES), q = load(a + PA_HARMONICS + v * LANES);
            floats r = load(b + v * LANES), s = load(b + PA_HARMONICS + v * LANES);
            real[v] += p * r + q * s;
            imaginary[v] += q * r - p * s;
        }
    memcpy(out, real, sizeof real);
    memcpy(out + PA_HARMONICS, imaginary, sizeof imaginary);
}

static void respond(const float *real, const float *imaginary, ptrdiff_t length,
                    signed char *restrict out, ptrdiff_t pitch) {
    const float half = 0.70710678f, cosines[PA_DIRECTIONS] = {1, half, 0, -half, -1, -half, 0, half};
    for (int k = 0; k < PA_DIRECTIONS; k++, out += pitch) {
        const float c = 4 * cosines[k], s = 4 * cosines[(k + 6) % PA_DIRECTIONS];
        for (ptrdiff_t i = 0; i < length; i++) {
            int quarters = (int)(c * real[i] + s * imaginary[i] + 2.5f);
            out[i] = (signed char)((quarters < 0 ? 0 : quarters > 5 ? 5 : quarters) - 2);
        }
    }
}

typedef signed char bytes __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

/* A bit for each byte that is negative. */
INLINE uint64_t signs(bytes v) {
#if LANES == 16
    return _mm512_movepi8_mask((__m512i)v);
#elif defined(X86)
    return (uint32_t)X86(movemask_epi8)((__typeof__(X86(set1_epi8)(0)))v);
#else
    typedef uint64_t words __attribute__((vector_size(sizeof(bytes))));
    words gathered = ((words)v & 0x8080808080808080) * 0x0002040810204081 >> 56;
    return gathered[0] | gathered[1] << 8;
#endif
}

static int sweep(const signed char *responses, const pa_stencil *stencil, int length,
                 int *restrict hits) {
    enum { WIDTH = sizeof(bytes), VECTORS = PA_SWEEP_RUN / WIDTH };
    const signed char first_bar = (signed char)stencil->first_bar, bar = (signed char)stencil->bar;
    int count = 0;
    for (int run = 0; run < length; run += PA_SWEEP_RUN) {
        bytes sums[VECTORS] = {{0}};
        UNROLLED for (int k = 0; k < PA_FIRST_POINTS; k++) {
            const bytes *p = (const bytes *)(responses + run + stencil->offsets[k]);
            UNROLLED for (int v = 0; v < VECTORS; v++) sums[v] += p[v];
        }
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            const int first = run + v * WIDTH;
            bytes sum = sums[v];
            uint64_t alive = signs(sum > first_bar);
            if (!alive) continue;
            UNROLLED for (int k = PA_FIRST_POINTS; k < PA_SWEPT_POINTS; k++)
                sum += *(const bytes *)(responses + first + stencil->offsets[k]);
            for (alive &= signs(sum > bar); alive; alive &= alive - 1) {
                int i = __builtin_ctzll(alive);
                hits[count++] = 128 * (first + i) + sum[i];
            }
        }
    }
    return count;
}

static float dot(const float *a, const float *b, ptrdiff_t length) {
    floats sums[2] = {{0}};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= length; i += 2 * LANES)
        UNROLLED for (int v = 0; v < 2; v++)
            sums[v] += load(a + i + v * LANES) * load(b + i + v * LANES);
    for (; i < length; i += LANES)
        sums[0] += load_up_to(a + i, length - i, 0) * load_up_to(b + i, length - i, 0);
    return total(sums[0] + sums[1]);
}

TABLE(edges) = {energy, orient, correlate, weigh_taps, multiply, cross_spectrum, respond, sweep,
                dot};
