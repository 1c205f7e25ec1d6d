/* The loops over patches: one patch per lane, as bytes, so that a score is exact on any machine. */
#ifndef PHOTOALIGN_PATCHES_H
#define PHOTOALIGN_PATCHES_H

#include <stddef.h>

#define PA_PATCH_PIXELS 36
#define PA_PATCH_BLOCK 16 /* patches per block of a template */
#define PA_MOST_SAMPLES 16

/* Four pixels share a word. A probe's patch is nine words of signed bytes and one of bias, each
 * word in its own row of an array. A template's block is [9 words][3 vectors][16 patches], in
 * unsigned bytes about 128, and then the 16 patches' weights as floats. */
#define PA_PATCH_WORDS 10
#define PA_BLOCK_WORDS ((9 * 3 + 1) * PA_PATCH_BLOCK)
#define PA_BLOCK_WEIGHTS (9 * 3 * PA_PATCH_BLOCK)

/* A keypoint's descriptor is this many words of bytes from 0 to 127. A look keeps them in blocks of
 * [PA_DESCRIPTOR_WORDS][PA_PATCH_BLOCK keypoints]. */
#define PA_DESCRIPTOR_WORDS 16
#define PA_MOST_KEYPOINTS 2048

/* Where patches are cut from: pixel j of patch i is texture[offsets[j] + i]. */
typedef struct {
    const float *texture;
    const int *offsets;
    ptrdiff_t count; /* a multiple of PA_PATCH_BLOCK */
} pa_cutting;

/* Described patches: word j of patch i is words[j * pitch + i]. */
typedef struct {
    int *words;
    ptrdiff_t pitch;
} pa_patches;

typedef struct {
    /* Scales each patch to unit length. One with less energy than `flat` fades to zero. */
    void (*describe)(const pa_cutting *cutting, float flat, const pa_patches *out);

    /* The weighted sum, over `blocks` blocks, of how far the share of a patch's energy that the
     * template explains exceeds `chance`. Writes the shares themselves unless `shares` is NULL. */
    float (*match)(const int *model, const pa_patches *patches, ptrdiff_t blocks,
                   float chance, float *shares);

    /* The same sum at `positions` neighbouring places of densely described patches. Patch which[i]
     * of the template meets the patch where[i] further on. */
    void (*slide)(const int *model, const int *which, const int *where, int count,
                  const pa_patches *patches, ptrdiff_t positions, float chance, float *sums);

    /* The template whose three vectors per patch best span `samples` textures, `stride` floats
     * apart, each patch scaled to the length weights[sample]. It is zero where `used` is. A
     * patch's weight is 1, falling to 0 if it is flat in every sample. */
    void (*fit)(const pa_cutting *cutting, ptrdiff_t stride, int samples, const float *weights,
                float flat, const float *used, int *model);

    /* For each of `count` descriptors, a multiple of 4, the most similar one in the blocks, as
     * their product times PA_MOST_KEYPOINTS plus its number. Products stay under 2 to the 20. */
    void (*nearest)(const int *blocks, int block_count, const int *descriptors, int count,
                    int *out);
} pa_patches_loops;

#endif
