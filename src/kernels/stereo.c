/* Reweighted Gauss-Newton steps for one normal per lane. A lane's values under all the lamps stay
 * in the first-level cache from the first round to the last. */
#include "stereo.h"

#include "cramer.h"
#include "luma.h"
#include "normal.h"

/* A value below this share of the pixel's mean is a shadow, lit only by its surroundings. */
#define SHADOW 0.1f
/* The weight of shadows and clipped values. It matters only where little else is left. */
#define LAST_RESORT 1e-3f
/* A residual of this many times the scatter halves a weight (Cauchy's function)... */
#define WIDTH 2.f
/* ...but no real surface follows the model more closely than this. */
#define MIN_WIDTH 0.01f
/* Nor does one lobe describe a highlight to better than this share of it. */
#define LOBE_ERROR 0.1f
/* Highlights that the model lacks tilt a normal without standing out. So weights fall as the normal
 * nears the halfway vector: to a half at this 1 - cos (18 degrees, or 35 with no lobe at all), and
 * to MIRRORED at none. */
#define NEAR_MIRROR 0.05f
#define NEAR_MIRROR_IF_MATTE 0.18f
#define MIRRORED 0.02f
/* A pixel's gloss strays from the expected one by about the larger of the two, and this. With less,
 * the shiny parts of a matte object are missed; with more, noise passes for gloss. */
#define STRAY_GLOSS 0.1f
/* Below this much expected gloss, Lambert's law is as good a start as any. */
#define SHINY 0.25f
/* The extra gloss of one more start, for the metal parts of an object. */
#define METALLIC 4.f
/* A longer step, in radians, leaves the part of the lobe that it was computed on. */
#define MAX_TURN 0.3f
/* Metal has next to no matte part, so its albedo is this share of what a matte fit makes of it. */
#define MIN_MATTE 0.5f
/* Past this scatter, the split into matte and gloss jumps from pixel to pixel, and is not used. */
#define POOR_SPLIT 0.03f
/* At the very edge of an attached shadow, noise decides which values look lit. */
#define GRAZING 0.02f
/* Confidence is a half at this standard error of the normal, in radians, or at this scatter. Matte
 * and glazed objects stay under a scatter of 0.015. */
#define DOUBT 0.05f
#define POOR_FIT 0.04f
/* Keeps a singular system solvable. It damps the step, so it does not move the solution. */
#define DAMPING 1e-6f
#define TINY 1e-30f

/* One lamp's value, raised to the power and as a share of the pixel's brightness; its weight before
 * any fit; and its weight now. */
typedef struct __attribute__((packed, may_alias)) {
    floats value, prior, weight;
} sample;

typedef struct __attribute__((packed, may_alias)) {
    floats column[PA_COLUMNS];
} equation;

typedef struct {
    floats normal[3], matte, gloss, scatter;
    floats system[3][3]; /* of the last step: two turns of the normal, and matte */
} estimate;

/* The model under one lamp, and its derivatives by three cosines of the normal. */
typedef struct {
    floats facing, mirror; /* the cosines with the lamp and with the halfway vector */
    floats diffuse, backscatter, lobe, peak;
    floats by_facing, by_mirror, by_view;
} shading;

INLINE floats dot(const floats v[3], const float w[3]) {
    return v[0] * w[0] + v[1] * w[1] + v[2] * w[2];
}

/* For positive x, to five digits, by the series of atanh. */
INLINE floats binary_log(floats x) {
    const int32_t root_of_half = 0x3f3504f3;
    ints octave = ((ints)x - root_of_half) >> 23;
    floats rest = (floats)((ints)x - octave * (1 << 23));
    floats t = (rest - 1) / (rest + 1), u = t * t;
    return to_floats(octave) + t * (2.88539f + u * (0.961797f + u * 0.577078f));
}

INLINE floats raised(floats x, float power) {
    floats wanted = larger(power * binary_log(x), splat(-120));
    ints biased = truncated(wanted + 127.5f);
    floats f = (wanted - to_floats(biased - 127)) * 0.6931472f;
    floats series = 1 + f * (1 + f * (0.5f + f * (1 / 6.f + f * (1 / 24.f + f * (1 / 120.f)))));
    return series * (floats)(biased << 23);
}

/* Fills the samples from one vector of pixels, as shares of the mean luma, and returns that. */
INLINE floats take_samples(const pa_rig *rig, const float *values, sample *samples) {
    floats sum = {0};
    for (ptrdiff_t k = 0; k < rig->count; k++, values += rig->channels * PA_ROW) {
        const float *gain = rig->lamps[k].gain;
        floats peak = load(values), luma = peak * gain[0];
        if (rig->channels == 3) {
            floats green = load(values + PA_ROW), blue = load(values + 2 * PA_ROW);
            luma = PA_LUMA[0] * luma + PA_LUMA[1] * gain[1] * green + PA_LUMA[2] * gain[2] * blue;
            peak = larger(peak, larger(green, blue));
        }
        sum += samples[k].value = larger(luma, splat(0));
        samples[k].prior = choose(below(peak, splat(rig->ceiling)), splat(1), splat(LAST_RESORT));
    }
    floats mean = sum / (float)rig->count, inverse = 1 / larger(mean, splat(TINY));
    for (sample *s = samples; s < samples + rig->count; s++) {
        floats share = s->value * inverse;
        s->prior = choose(below(share, splat(SHADOW)), splat(LAST_RESORT), s->prior);
        s->value = raised(larger(share, splat(1e-6f)), rig->power);
    }
    return mean;
}

/* Solves the normal equations that add_equation gathers, and keeps their matrix. */
INLINE void solve(estimate *e, const floats s[9], floats x[3]) {
    floats damping = DAMPING * (s[0] + s[3] + s[5]);
    floats system[3][3] = {
        {s[0] + damping, s[1], s[2]}, {s[1], s[3] + damping, s[4]}, {s[2], s[4], s[5] + damping}};
    mask solved = below(splat(TINY), solve_lanes(system, s + 6, x));
    UNROLLED for (int j = 0; j < 3; j++) x[j] = where(solved, x[j]);
    memcpy(e->system, system, sizeof system);
}

/* Makes that vector's direction the normal, and returns its length. */
INLINE floats face(estimate *e, floats b[3]) {
    b[2] = larger(b[2], splat(1e-6f)); /* what the camera sees faces it */
    floats length = root(b[0] * b[0] + b[1] * b[1] + b[2] * b[2]), inverse = 1 / length;
    UNROLLED for (int j = 0; j < 3; j++) e->normal[j] = b[j] * inverse;
    return length;
}

/* Smith's masking term over its cosine, in Schlick's form, is one over this. */
INLINE floats masking(const pa_rig *rig, floats cosine) {
    return cosine * (1 - rig->lobe / 2) + (rig->lobe / 2 + 1e-6f);
}

INLINE float sharpness(const pa_rig *rig) {
    return rig->lobe > 0 ? 1 / (rig->lobe * rig->lobe) - 1 : 0;
}

/* `secant` is one over the normal's z. `rough` is a constant, so smooth objects are spared it. */
INLINE shading shade(const pa_rig *rig, const pa_lamp *lamp, const estimate *e, floats secant,
                     float sharp, int rough) {
    shading m = {.facing = dot(e->normal, lamp->direction), .by_facing = e->matte};
    floats view = e->normal[2], lit = m.diffuse = larger(m.facing, splat(0));
    m.mirror = (m.facing + view) * lamp->bisect;
    floats flank = (1 + sharp) - sharp * m.mirror * m.mirror, masked = masking(rig, lit);
    floats inverse = 1 / (flank * masked);
    m.peak = inverse * masked;
    m.lobe = m.peak * inverse * lit;
    m.by_mirror = (4 * sharp) * e->gloss * m.lobe * m.peak * m.mirror;
    if (rough) {
        floats back = larger(lamp->direction[2] - lit * view, splat(0));
        floats ratio = smaller(lit * secant, splat(1)), amount = rig->roughness * e->matte;
        floats by_back = where(below(splat(0), back), amount * ratio);
        floats by_ratio = where(below(lit, view), amount * back * secant);
        m.backscatter = back * ratio;
        m.diffuse += rig->roughness * m.backscatter;
        m.by_facing += by_ratio - by_back * view;
        m.by_view = -by_ratio * ratio - by_back * lit;
    }
    return m;
}

INLINE floats secant_of(const estimate *e) { return 1 / larger(e->normal[2], splat(GRAZING)); }

/* Scales that much gloss and a matte part of one together, to fit the samples at the estimate's
 * normal. Returns how much of their weighted energy that explains. */
INLINE floats scale_to_fit(const pa_rig *rig, const sample *samples, estimate *e, float shine) {
    floats match = {0}, energy = splat(TINY), gloss = shine / masking(rig, e->normal[2]);
    float sharp = sharpness(rig);
    e->matte = splat(1), e->gloss = gloss;
    for (ptrdiff_t k = 0; k < rig->count; k++) {
        shading m = shade(rig, rig->lamps + k, e, splat(1), sharp, 0);
        floats model = m.diffuse + gloss * m.lobe, weighted = samples[k].weight * model;
        match += weighted * samples[k].value, energy += weighted * model;
    }
    e->matte = larger(match / energy, splat(1e-3f)), e->gloss *= e->matte;
    return e->matte * match;
}

/* Lambert's law by least squares, in which bright values count for less, since they may be
 * highlights. The values become shares of that fit's albedo, the brightness, which is returned. */
INLINE floats first_estimate(const pa_rig *rig, sample *samples, estimate *e) {
    floats s[9] = {{0}}, b[3], spread = {0}, mass = {0};
    for (ptrdiff_t k = 0; k < rig->count; k++) {
        const float *l = rig->lamps[k].direction;
        floats value = samples[k].value;
        floats weight = samples[k].weight = samples[k].prior / (1 + value * value);
        add_equation(s, weight, splat(l[0]), splat(l[1]), splat(l[2]), value);
    }
    solve(e, s, b);
    floats brightness = larger(face(e, b), splat(1e-3f)), inverse = 1 / brightness;
    for (ptrdiff_t k = 0; k < rig->count; k++) {
        floats residual = (samples[k].value *= inverse) - dot(e->normal, rig->lamps[k].direction);
        spread += samples[k].weight * magnitude(residual), mass += samples[k].weight;
    }
    e->scatter = spread / mass, e->matte = splat(1), e->gloss = splat(rig->gloss);
    if (rig->gloss < SHINY) return brightness;

    /* A shiny pixel is brightest under the lamp that it mirrors, at twice its own slant. */
    estimate halfway = *e;
    face(&halfway, (floats[3]){e->normal[0], e->normal[1], e->normal[2] + 1});
    floats best = scale_to_fit(rig, samples, e, rig->gloss);
    for (int metal = 0; metal < 2; metal++) {
        floats explained = scale_to_fit(rig, samples, &halfway, rig->gloss + metal * METALLIC);
        mask better = below(best, explained);
        UNROLLED for (int j = 0; j < 3; j++)
            e->normal[j] = choose(better, halfway.normal[j], e->normal[j]);
        e->matte = choose(better, halfway.matte, e->matte);
        e->gloss = choose(better, halfway.gloss, e->gloss);
        best = larger(best, explained);
    }
    return brightness;
}

/* Completes one lamp's equation, whose own columns and residual are filled, and weights it. */
INLINE void describe(const pa_rig *rig, const pa_lamp *lamp, const estimate *e, const shading *m,
                     floats weight, equation *row) {
    floats highlight = e->gloss * m->lobe, model = e->matte * m->diffuse + highlight;
    row->column[PA_BY_FALLOFF] = model * 0.6931472f * binary_log(larger(model, splat(GRAZING)));
    row->column[PA_BY_LOBE] = 4 * highlight * (1 - m->peak) * (1 + 1 / (sharpness(rig) + 1e-6f));
    row->column[PA_BY_GLOSS] = m->lobe / masking(rig, e->normal[2]);
    row->column[PA_BY_ROUGHNESS] = e->matte * m->backscatter;
    row->column[PA_WEIGHT] = splat(1);
    row->column[PA_BY_STRENGTH] = model;
    /* Across the light its direction changes, and along it its strength. */
    floats by_light[3], turn = m->by_mirror * lamp->bisect;
    UNROLLED for (int j = 0; j < 3; j++) by_light[j] = (m->by_facing + turn) * e->normal[j];
    by_light[2] -= turn * m->mirror * lamp->bisect;
    floats along = model - dot(by_light, lamp->direction);
    UNROLLED for (int j = 0; j < 3; j++)
        row->column[PA_BY_LIGHT + j] = by_light[j] + along * lamp->direction[j];
    floats scale = where(below(splat(GRAZING), m->facing), root(weight));
    UNROLLED for (int c = 0; c < PA_COLUMNS; c++) row->column[c] *= scale;
}

/* New weights, and one step. The normal turns about the camera's axis, and toward it. */
INLINE void refine(const pa_rig *rig, sample *samples, estimate *e, int rough, equation *rows) {
    floats x = e->normal[0] + 1e-9f, y = e->normal[1], z = e->normal[2], secant = secant_of(e);
    floats sine = root(x * x + y * y + TINY), cosecant = 1 / sine;
    floats around[2] = {-y * cosecant, x * cosecant};
    floats toward[3] = {-z * around[1], z * around[0], sine};
    floats width = larger(WIDTH * e->scatter, splat(MIN_WIDTH)), narrowness = 1 / (width * width);
    float near = rig->lobe > 0 ? NEAR_MIRROR : NEAR_MIRROR_IF_MATTE, sharp = sharpness(rig);

    floats s[9] = {{0}}, g[5] = {{0}}, spread = {0}, mass = {0}; /* g: the equation for gloss */
    for (ptrdiff_t k = 0; k < rig->count; k++) {
        const pa_lamp *lamp = rig->lamps + k;
        shading m = shade(rig, lamp, e, secant, sharp, rough);
        floats highlight = e->gloss * m.lobe, off = 1 - m.mirror;
        floats residual = samples[k].value - e->matte * m.diffuse - highlight;
        floats doubt = residual * residual + LOBE_ERROR * LOBE_ERROR * highlight * highlight;
        floats prior = choose(below(splat(0), m.facing), samples[k].prior, splat(LAST_RESORT));
        floats weight = samples[k].weight = prior * (off * off + MIRRORED * near * near) /
                                            ((off * off + near * near) * (1 + narrowness * doubt));
        floats turn = m.by_mirror * lamp->bisect, by_lamp = m.by_facing + turn;
        floats a = by_lamp * (around[0] * lamp->direction[0] + around[1] * lamp->direction[1]);
        floats by_view = rough ? turn + m.by_view : turn;
        floats b = by_lamp * dot(toward, lamp->direction) + by_view * sine;
        add_equation(s, weight, a, b, m.diffuse, residual);
        floats lobe = weight * m.lobe;
        g[0] += lobe * a, g[1] += lobe * b, g[2] += lobe * m.diffuse;
        g[3] += lobe * m.lobe, g[4] += lobe * residual;
        spread += weight * magnitude(residual), mass += weight;
        if (rows) {
            rows[k] = (equation){{a, b, m.diffuse, m.lobe, residual}};
            describe(rig, lamp, e, &m, weight, rows + k);
        }
    }

    floats expected = rig->gloss / masking(rig, z), x3[3];
    floats stray = STRAY_GLOSS + larger(expected, e->gloss);
    floats pull = rig->lobe > 0 ? width / stray : splat(1e6f);
    if (rows) rows[rig->count] = (equation){{{0}, {0}, {0}, pull, pull * (expected - e->gloss)}};
    floats inverse = 1 / (g[3] + pull * pull);
    g[4] += pull * pull * (expected - e->gloss);
    add_equation(s, -inverse, g[0], g[1], g[2], g[4]); /* eliminates the gloss */
    solve(e, s, x3);
    floats share = 1 / larger(root(x3[0] * x3[0] + x3[1] * x3[1]) / MAX_TURN, splat(1));
    e->gloss += share * inverse * (g[4] - g[0] * x3[0] - g[1] * x3[1] - g[2] * x3[2]);
    e->matte = larger(e->matte + share * x3[2], splat(1e-3f));
    floats turned[3];
    UNROLLED for (int j = 0; j < 3; j++) turned[j] = e->normal[j] + share * x3[1] * toward[j];
    UNROLLED for (int j = 0; j < 2; j++) turned[j] += share * x3[0] * around[j];
    face(e, turned);
    e->scatter = spread / mass;
}

/* Gram-Schmidt on the pixel's own columns, and their part taken out of the shared ones. */
static void project(equation *rows, ptrdiff_t count) {
    for (int own = PA_OWN; own < PA_RESIDUAL; own++) {
        floats shares[PA_WEIGHT] = {{0}};
        for (equation *row = rows; row < rows + count; row++)
            UNROLLED for (int c = 0; c < PA_WEIGHT; c++)
                shares[c] += row->column[own] * row->column[c];
        floats inverse = 1 / root(shares[own] + DAMPING);
        for (equation *row = rows; row < rows + count; row++) {
            floats axis = row->column[own] *= inverse, part = axis * inverse;
            UNROLLED for (int c = 0; c < PA_WEIGHT; c++)
                if (c > own) row->column[c] -= part * shares[c];
        }
    }
}

/* From the standard error that the scatter and the lamps left in the fit imply, and from the
 * scatter itself, since no number of lamps averages out a wrong model. */
INLINE floats confidence(estimate *e) {
    floats variance = {0}, noise = larger(e->scatter, splat(MIN_WIDTH / WIDTH)) / DOUBT;
    UNROLLED for (int j = 0; j < 2; j++) {
        floats axis[3] = {{0}}, column[3];
        axis[j] = splat(1);
        mask solved = below(splat(TINY), solve_lanes(e->system, axis, column));
        variance += choose(solved, magnitude(column[j]), splat(1e20f));
    }
    return 1 / (1 + noise * noise * variance + e->scatter * e->scatter / (POOR_FIT * POOR_FIT));
}

/* The albedo as a share of the brightness. Each weight is scaled down by its value's gloss. */
INLINE floats matte_part(const pa_rig *rig, sample *samples, const estimate *e) {
    floats seen = {0}, facing = splat(1e-6f);
    for (ptrdiff_t k = 0; k < rig->count; k++) {
        floats lit = larger(dot(e->normal, rig->lamps[k].direction), splat(1e-3f));
        floats share = smaller(e->matte * lit / samples[k].value, splat(1));
        floats weight = samples[k].weight;
        seen += weight * samples[k].value, facing += weight * lit;
        samples[k].weight = weight * share * share;
    }
    floats plain = seen / facing; /* more than this only offsets a gloss below zero */
    floats matte = larger(smaller(e->matte, plain), MIN_MATTE * smaller(plain, splat(1)));
    floats poor = e->scatter / POOR_SPLIT;
    return plain + (matte - plain) / (1 + poor * poor);
}

/* The albedo split into channels as the values that the fit trusts are. */
INLINE void store_colour(const pa_rig *rig, const float *values, const sample *samples,
                         floats albedo, float *colour) {
    floats sum[3] = {{0}};
    for (ptrdiff_t k = 0; k < rig->count; k++, values += 3 * PA_ROW)
        UNROLLED for (int c = 0; c < 3; c++)
            sum[c] += samples[k].weight * rig->lamps[k].gain[c] * load(values + c * PA_ROW);
    UNROLLED for (int c = 0; c < 3; c++) sum[c] = larger(sum[c], splat(0));
    floats luma = PA_LUMA[0] * sum[0] + PA_LUMA[1] * sum[1] + PA_LUMA[2] * sum[2];
    luma = larger(luma, splat(TINY));
    UNROLLED for (int c = 0; c < 3; c++) store(colour + c * PA_ROW, sum[c] / luma * albedo);
}

static void fit_normals(const pa_rig *shared, const float *values, ptrdiff_t pixels, float *scratch,
                        pa_fitted *fitted, float *columns, ptrdiff_t stride) {
    const pa_rig own = *shared, *rig = &own; /* a copy that no store can alias stays in registers */
    sample *samples = (sample *)scratch;
    equation *rows = (equation *)(samples + rig->count);
    for (ptrdiff_t i = 0; i < pixels; i += LANES) {
        estimate e;
        floats mean = take_samples(rig, values + i, samples);
        floats brightness = first_estimate(rig, samples, &e);
        for (int round = columns != NULL; round < rig->rounds; round++)
            if (rig->roughness > 0) refine(rig, samples, &e, 1, NULL);
            else refine(rig, samples, &e, 0, NULL);
        if (columns) {
            refine(rig, samples, &e, 1, rows);
            project(rows, rig->count + 1);
            for (ptrdiff_t c = 0, at = i; c < PA_COLUMNS; c++)
                for (ptrdiff_t k = 0; k <= rig->count; k++, at += stride)
                    store_up_to(columns + at, pixels - i, rows[k].column[c]);
        }

        mask lit = below(splat(TINY), mean);
        floats albedo = mean * raised(brightness * matte_part(rig, samples, &e), 1 / rig->power);
        UNROLLED for (int j = 0; j < 3; j++)
            store(fitted->normal[j] + i, choose(lit, e.normal[j], splat(j == 2)));
        store(fitted->albedo + i, albedo);
        store(fitted->confidence + i, where(lit, confidence(&e)));
        store(fitted->scatter + i, e.scatter);
        if (rig->channels == 3)
            store_colour(rig, values + i, samples, albedo, fitted->colour[0] + i);
    }
}

TABLE(stereo) = {fit_normals};
