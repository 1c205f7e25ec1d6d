#include "resampling.h"

#include "vector.h"

/* LANES elements of `size` bytes each, as floats. */
INLINE floats widened(const char *from, const int size) {
    if (size == 4) return load(from);
#if defined(__AVX512F__)
    return to_floats((ints)(size == 1 ? _mm512_cvtepu8_epi32(_mm_loadu_si128((void *)from))
                                      : _mm512_cvtepu16_epi32(_mm256_loadu_si256((void *)from))));
#elif defined(__AVX2__)
    return to_floats((ints)(size == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((void *)from))
                                      : _mm256_cvtepu16_epi32(_mm_loadu_si128((void *)from))));
#else
    uint16_t wide[LANES];
    ints v;
    if (size == 2) memcpy(wide, from, sizeof wide);
    for (int i = 0; i < LANES; i++) v[i] = size == 1 ? (uint8_t)from[i] : wide[i];
    return to_floats(v);
#endif
}

INLINE void weigh_vectors(const char *rows, ptrdiff_t stride, const float *weights, ptrdiff_t count,
                          float *out, const int size, const int vectors) {
    floats sum[4] = {{0}};
    for (ptrdiff_t k = 0; k < count; k++)
        UNROLLED for (int v = 0; v < vectors; v++) {
            const char *from = rows + k * stride + v * LANES * size;
            /* Reading several rows in step defeats the hardware's own prefetching. */
            if (v * LANES * size % 64 == 0) __builtin_prefetch(from + 2 * count * stride);
            sum[v] += weights[k] * widened(from, size);
        }
    UNROLLED for (int v = 0; v < vectors; v++) store(out + v * LANES, sum[v]);
}

INLINE void weigh_rows(const char *rows, ptrdiff_t stride, const float *weights, ptrdiff_t count,
                       ptrdiff_t length, float *out, const int size) {
    if (length < LANES) {
        floats sum = {0};
        for (ptrdiff_t k = 0; k < count; k++) {
            char padded[sizeof sum] = {0};
            memcpy(padded, rows + k * stride, length * size);
            sum += weights[k] * widened(padded, size);
        }
        store_part(out, length, sum);
        return;
    }
    ptrdiff_t i = 0;
    for (; i + 4 * LANES <= length; i += 4 * LANES)
        weigh_vectors(rows + i * size, stride, weights, count, out + i, size, 4);
    for (; i + 2 * LANES <= length; i += 2 * LANES)
        weigh_vectors(rows + i * size, stride, weights, count, out + i, size, 2);
    for (; i < length; i += LANES) {
        if (i > length - LANES) i = length - LANES; /* the last vector overlaps its neighbour */
        weigh_vectors(rows + i * size, stride, weights, count, out + i, size, 1);
    }
}

#define WEIGH_ROWS(name, size)                                                                   \
    static void name(const char *rows, ptrdiff_t stride, const float *weights, ptrdiff_t count, \
                     ptrdiff_t length, float *out) {                                            \
        weigh_rows(rows, stride, weights, count, length, out, size);                            \
    }
WEIGH_ROWS(weigh_uint8, 1)
WEIGH_ROWS(weigh_uint16, 2)
WEIGH_ROWS(weigh_float32, 4)

static void weigh_columns(const float *rows, const pa_taps *taps, int length, float *out) {
    const float *weights = taps->weights;
    for (int x = 0; x < length; x++, weights += taps->stride, out += PA_TILE) {
        const float *from = rows + (ptrdiff_t)taps->first[x] * PA_TILE;
        floats sum[PA_TILE / LANES] = {{0}};
        for (int k = 0; k < taps->count[x]; k++, from += PA_TILE)
            UNROLLED for (int v = 0; v < PA_TILE / LANES; v++)
                sum[v] += weights[k] * load(from + v * LANES);
        UNROLLED for (int v = 0; v < PA_TILE / LANES; v++) store(out + v * LANES, sum[v]);
    }
}

static void mix_channels(float *row, int channels, const float mix[3], ptrdiff_t length) {
    const float red = mix[0], green = mix[1], blue = mix[2];
    for (ptrdiff_t x = 0; x < length; x += LANES) {
        const float *from = row + channels * x;
        floats rgb[3];
        if (channels == 3) unzip_three(from, rgb);
        else {
            floats a = load(from), b = load(from + LANES);
            floats c = load(from + 2 * LANES), d = load(from + 3 * LANES);
            rgb[0] = even_lanes(even_lanes(a, b), even_lanes(c, d));
            rgb[1] = even_lanes(odd_lanes(a, b), odd_lanes(c, d));
            rgb[2] = odd_lanes(even_lanes(a, b), even_lanes(c, d));
        }
        store(row + x, red * rgb[0] + green * rgb[1] + blue * rgb[2]);
    }
}

/* log2(LANES) perfect shuffles of the rows transpose a square. */
INLINE void transpose_square(const float *from, ptrdiff_t from_stride, float *to,
                             ptrdiff_t to_stride) {
    floats rows[LANES], next[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = load(from + i * from_stride);
    UNROLLED for (int n = LANES; n > 1; n /= 2) {
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = zip_low(rows[i], rows[i + LANES / 2]);
            next[2 * i + 1] = zip_high(rows[i], rows[i + LANES / 2]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = next[i];
    }
    UNROLLED for (int i = 0; i < LANES; i++) store(to + i * to_stride, rows[i]);
}

static void transpose(const float *from, ptrdiff_t from_stride, ptrdiff_t from_step, float *to,
                      ptrdiff_t to_stride, ptrdiff_t to_step, ptrdiff_t tiles) {
    for (; tiles > 0; tiles--, from += from_step, to += to_step)
        for (int y = 0; y < PA_TILE; y += LANES)
            for (int x = 0; x < PA_TILE; x += LANES)
                transpose_square(from + y * from_stride + x, from_stride, to + x * to_stride + y,
                                 to_stride);
}

static void look_up(const uint8_t *codes, ptrdiff_t count, const uint16_t table[256], uint16_t *out) {
    ptrdiff_t i = 0;
#if defined(__AVX512BW__)
    /* The table fits in eight registers, and a permutation looks into two of them. */
    __m512i part[8], quarter[4];
    UNROLLED for (int k = 0; k < 8; k++) part[k] = _mm512_loadu_si512(table + 32 * k);
    for (; i + 32 <= count; i += 32) {
        __m512i code = _mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)(codes + i)));
        __mmask32 odd = _mm512_test_epi16_mask(code, _mm512_set1_epi16(64));
        __mmask32 upper = _mm512_test_epi16_mask(code, _mm512_set1_epi16(128));
        UNROLLED for (int k = 0; k < 4; k++)
            quarter[k] = _mm512_permutex2var_epi16(part[2 * k], code, part[2 * k + 1]);
        __m512i low = _mm512_mask_blend_epi16(odd, quarter[0], quarter[1]);
        __m512i high = _mm512_mask_blend_epi16(odd, quarter[2], quarter[3]);
        _mm512_storeu_si512(out + i, _mm512_mask_blend_epi16(upper, low, high));
    }
#endif
    _Pragma("GCC unroll 8") for (; i < count; i++) out[i] = table[codes[i]];
}

TABLE(resampling) = {{weigh_uint8, weigh_uint16, weigh_float32},
                     weigh_columns, mix_channels, transpose, look_up};
