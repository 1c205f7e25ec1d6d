/* photoalign's C interface: the compiled code that Python uses, without the GIL.
 *
 * There is nothing to link. Compile with -I`photoalign.get_include()`, call pa_import() once while
 * holding the GIL, and call through the table that it returns:
 *
 *     const pa_interface *pa = pa_import();
 *     const pa_gallery *gallery = pa->load_gallery("parts.gallery");
 *     ... then, on any thread and without the GIL ...
 *     size_t size = pa->gallery_workspace_size(gallery, &picture);
 *     pa_workspace workspace = {malloc(size), size, NULL};
 *     pa_match match;
 *     if (pa->identify(gallery, &picture, NULL, &workspace, &match) == PA_OK && match.known)
 *         puts(gallery->labels[match.nearest]);
 *
 * The caller owns every buffer. The calls that return a status allocate nothing and keep nothing,
 * so any number may run at once, each with a workspace and outputs of its own. After any status but
 * PA_OK the outputs are unspecified. photoalign.pxd declares the same for Cython.
 *
 * A large gallery derives a look's finer templates when a call first needs them, and takes the GIL
 * for that: past 16,384 looks in any call, and past 512 in `locate` and `find`. No thread may then
 * hold the GIL while it waits for such a call. */
#ifndef PHOTOALIGN_H
#define PHOTOALIGN_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

/* The major version changes with any layout or meaning, the minor one with any addition. */
#define PA_VERSION_MAJOR 1
#define PA_VERSION_MINOR 3

#define PA_MAX_PIXELS 500000000
#define PA_MAX_TRIALS 1048576

typedef enum {
    PA_OK = 0,
    PA_NOT_FINITE,   /* a picture holds NaN or infinity */
    PA_WRONG_SHAPE,  /* a picture's shape does not fit the gallery, the basis or the ambient */
    PA_DEGENERATE,   /* the equations do not determine the light */
    PA_NO_ROOM,      /* the workspace is too small */
    PA_CANCELLED,    /* the workspace's cancel flag was raised */
    PA_INCOMPLETE,   /* a large gallery's file no longer holds a class that was needed */
    PA_BAD_ARGUMENT, /* a null pointer, an empty picture or an option out of range */
    PA_UNSUPPORTED   /* the gallery's method cannot find, or the handle is not for inspection */
} pa_status;

/* Integers are scaled by their range. Byte order is the machine's. */
typedef enum {
    PA_UINT8 = 0,   /* sRGB to a gallery of the method `local`, and otherwise linear light */
    PA_UINT16,      /* linear light */
    PA_FLOAT32,     /* linear light, at any scale */
    PA_UINT8_SRGB,  /* since 1.2: sRGB in every call */
    PA_UINT8_LINEAR /* since 1.2: linear light in every call */
} pa_element;

/* A picture in the caller's memory. Strides are in bytes and may be negative. */
typedef struct {
    const void *data;
    pa_element element;
    int height, width;
    int channels; /* 1 (grey), 3 (RGB) or 4 (RGB and a channel that is ignored) */
    ptrdiff_t row_stride, column_stride, channel_stride;
} pa_picture;

/* Three basis images: a C-contiguous (3, height, width) array. */
typedef struct {
    const float *images;
    int height, width;
} pa_basis;

/* Room for an image, whose size the entry states. A row is dense; its stride is in bytes, of
 * either sign. */
typedef struct {
    void *data;
    ptrdiff_t row_stride;
} pa_rows;

/* Scratch memory of any alignment and content, for one call at a time. */
typedef struct {
    void *memory;
    size_t size;
    const volatile int *cancel; /* NULL, or a flag that another thread raises to end the call */
} pa_workspace;

/* Options of Okabe and Sato's alignment. */
typedef struct {
    float threshold;  /* t of their eq. 8 */
    float saturation; /* the ceiling of their eq. 10; it does not apply to a brighter picture */
    int trials;       /* pixel triples to try, rounded up to a multiple of 16 */
    int exhaustive;   /* nonzero: score every trial on every pixel */
    uint64_t seed;
} pa_ransac_options;

/* A light, as coefficients of the three basis images, and the pixels that it reproduces. */
typedef struct {
    float coefficients[3];
    int rounds; /* of refinement */
    ptrdiff_t support;
} pa_fit;

#define PA_CANDIDATES 5

/* What a gallery makes of one probe. Classes are numbered in enrolment order. */
typedef struct {
    int count;                     /* candidates filled in, best first */
    int candidates[PA_CANDIDATES];
    float scores[PA_CANDIDATES];
    int nearest;                   /* the best class, or -1 if all tie */
    int known;                     /* nonzero if the probe is taken to show `nearest` */
    int ambiguous;                 /* 0, or how many leading candidates cannot be told apart */
    float confidence;              /* 0 to 1; not a probability */
    float detail[4];               /* top, left, height and width, in probe pixels, of the place
                                      that told look-alikes apart; zeros if none was needed */
    float placement[9];            /* row-major homography from enrolled to probe pixels (x, y, 1);
                                      of several looks, from the first picture of the one seen */
    float centre[2];               /* x and y, in the probe, of the middle of the enrolled frame */
} pa_match;

/* A match with its precise pose. */
typedef struct {
    pa_match match;
    int look;     /* which of the class's looks was seen */
    double angle; /* at match.centre, in degrees anticlockwise */
    double scale; /* there, in probe pixels per enrolled pixel */
} pa_object;

/* Since 1.3. An object's pose at its class's origin: the centroid, or the user's pick point. */
typedef struct {
    double x, y;             /* in probe pixels, from the centre of the top left one */
    double angle;            /* in degrees anticlockwise */
    double scale;            /* in probe pixels per enrolled pixel */
    double visible_fraction; /* of the object's area, from 0 to 1 */
} pa_pose;

typedef enum {
    PA_SOUND = 0,  /* the only one that passes */
    PA_DEFECT,
    PA_UNKNOWN,    /* no enrolled object is there */
    PA_OTHER,      /* it is not of the class that was expected */
    PA_UNREADABLE, /* the picture is too dark, blurred or glaring to judge, or cuts the object */
    PA_MISPLACED   /* since 1.3, and only for a class with tolerances: the pose exceeds one */
} pa_reason;

/* A mark, or another pattern or colour at about the same brightness. */
typedef enum { PA_DARK = 0, PA_BRIGHT, PA_TEXTURE } pa_region_kind;

/* A defect, in the probe's pixels. */
typedef struct {
    int top, left, height, width;
    int area;
    pa_region_kind kind;
    float score; /* its greatest heat */
} pa_region;

#define PA_REGIONS 256

typedef struct {
    pa_reason reason;
    float score; /* higher is worse, and above 1 fails */
    pa_object piece;
    int count;   /* regions filled in, largest first */
    pa_region regions[PA_REGIONS];
} pa_verdict;

/* A gallery as it was when the handle was made. Only the library makes one, and it never changes. */
typedef struct {
    int classes;
    const char *const *labels; /* in UTF-8; an integer label is written in decimal */
    int height, width;         /* of the enrolled pictures */
    int any_shape;             /* zero: a probe must have their proportions, at any resolution */
    float min_confidence;
} pa_gallery;

/* Equation and step numbers are those of Okabe and Sato (2003). Wherever there is an `ambient`, it
 * is NULL or a picture with the lights off, to subtract. It has the picture's height and width,
 * and is grey if the picture is. */
typedef struct {
    int version_major, version_minor;

    /* What a status means, as a static string. */
    const char *(*describe)(pa_status status);

    /* Eq. 7: write max(sum of c_j e_j, 0) as aligned floats, at the basis's size. */
    pa_status (*synthesize)(const pa_basis *basis, const float coefficients[3],
                            const pa_rows *image);

    /* Step 1: the light through three pixels. rows[3 * i + j] is basis image j at pixel i. */
    pa_status (*solve)(const double rows[9], const double values[3], double coefficients[3]);

    /* The bytes that `align` and `refine` need for any picture of this height, width and number of
     * channels, or 0 if an argument is bad. The picture's data is not looked at. */
    size_t (*align_workspace_size)(const pa_picture *picture, const pa_ransac_options *options);

    /* Steps 1 to 8, as photoalign.align. The picture has the basis's height and width. `inliers`
     * is NULL, or receives a byte per pixel: 1 where the picture is reproduced, else 0. */
    pa_status (*align)(const pa_picture *picture, const pa_picture *ambient, const pa_basis *basis,
                       const pa_ransac_options *options, const pa_workspace *workspace,
                       pa_fit *fit, const pa_rows *inliers);

    /* Steps 5 to 8 alone, starting from fit->coefficients: to follow a light that moves slowly. */
    pa_status (*refine)(const pa_picture *picture, const pa_picture *ambient, const pa_basis *basis,
                        const pa_ransac_options *options, const pa_workspace *workspace,
                        pa_fit *fit, const pa_rows *inliers);

    /* THESE TWO NEED THE GIL. They take a gallery file, or a photoalign.Gallery, of the method
     * `local` or `ransac`. They return a handle with one reference, or NULL with an exception set. */
    const pa_gallery *(*load_gallery)(const char *path);
    const pa_gallery *(*share_gallery)(PyObject *gallery);

    /* Add or drop a reference; NULL is ignored. Dropping the last one takes the GIL for a moment,
     * so do that before Python is finalised, and not while the GIL's holder waits for you. */
    void (*retain_gallery)(const pa_gallery *gallery);
    void (*release_gallery)(const pa_gallery *gallery);

    /* The bytes that `score` and `identify` need, on the terms of `align_workspace_size`. */
    size_t (*gallery_workspace_size)(const pa_gallery *gallery, const pa_picture *picture);

    /* As Gallery.scores: write gallery->classes scores, higher being better. */
    pa_status (*score)(const pa_gallery *gallery, const pa_picture *picture,
                       const pa_picture *ambient, const pa_workspace *workspace, float *scores);

    /* As Gallery.identify. */
    pa_status (*identify)(const pa_gallery *gallery, const pa_picture *picture,
                          const pa_picture *ambient, const pa_workspace *workspace,
                          pa_match *match);

    /* Since 1.1. */

    /* As Gallery.identify with precise=True, in the same workspace as `identify`. */
    pa_status (*locate)(const pa_gallery *gallery, const pa_picture *picture,
                        const pa_picture *ambient, const pa_workspace *workspace,
                        pa_object *found);

    /* The bytes that `find` needs, or 0 if an argument is bad or the method is not `local`. */
    size_t (*find_workspace_size)(const pa_gallery *gallery, const pa_picture *picture);

    /* As Gallery.find. `count` receives how many objects there are. The surest of them are
     * written to `objects`, which has room for `room`, and may be NULL if that is 0. */
    pa_status (*find)(const pa_gallery *gallery, const pa_picture *picture,
                      const pa_picture *ambient, const pa_workspace *workspace,
                      pa_object *objects, int room, int *count);

    /* THESE TWO NEED THE GIL. As `load_gallery` and `share_gallery`, but they also derive what
     * good pieces of every class are like, so that the handle serves `inspect` too. */
    const pa_gallery *(*load_for_inspection)(const char *path);
    const pa_gallery *(*share_for_inspection)(PyObject *gallery);

    /* The bytes that `inspect` needs, or 0 if an argument is bad or the handle cannot inspect. */
    size_t (*inspect_workspace_size)(const pa_gallery *gallery, const pa_picture *picture);

    /* As Gallery.inspect. `expected` is the class that should be there, or -1 for any. `found` is
     * NULL, or an object that `find` or `locate` gave for this picture. `heat` is NULL, or
     * receives an aligned float for each of the picture's pixels. */
    pa_status (*inspect)(const pa_gallery *gallery, const pa_picture *picture,
                         const pa_picture *ambient, int expected, const pa_object *found,
                         const pa_workspace *workspace, pa_verdict *verdict, const pa_rows *heat);

    /* Since 1.3. */

    /* The bytes that `measure_poses` needs for up to `count` objects, or 0 if an argument is bad. */
    size_t (*pose_workspace_size)(const pa_gallery *gallery, const pa_picture *picture, int count);

    /* As Match.position, angle, scale and visible_fraction: write a pose for each of the `count`
     * objects that `find`, `locate` or `inspect` gave for this picture. Pass all that `find` gave,
     * since one may cover another. */
    pa_status (*measure_poses)(const pa_gallery *gallery, const pa_picture *picture,
                               const pa_picture *ambient, const pa_object *objects, int count,
                               const pa_workspace *workspace, pa_pose *poses);
} pa_interface;

/* The defaults of photoalign.align. Four times the basis's sigma is a good threshold. */
static inline pa_ransac_options pa_default_options(float threshold) {
    pa_ransac_options options = {threshold, 1.0f, 1024, 0, 0};
    return options;
}

/* Since 1.2. An RGB view of a picture whose channels are BGR or BGRA, as OpenCV's are. It copies
 * nothing, and calls read it as fast as RGB. A grey picture is returned unchanged. */
static inline pa_picture pa_from_bgr(pa_picture picture) {
    if (picture.data && (picture.channels == 3 || picture.channels == 4)) {
        picture.data = (const char *)picture.data + 2 * picture.channel_stride;
        picture.channel_stride = -picture.channel_stride;
        picture.channels = 3;
    }
    return picture;
}

/* With the GIL: the table, which lasts until Python is finalised, or NULL with an exception set. */
static inline const pa_interface *pa_import(void) {
    PyObject *module = PyImport_ImportModule("photoalign.embedding");
    if (!module) return NULL;
    Py_DECREF(module);
    const pa_interface *pa =
        (const pa_interface *)PyCapsule_Import("photoalign.embedding._INTERFACE", 0);
    if (pa && (pa->version_major != PA_VERSION_MAJOR || pa->version_minor < PA_VERSION_MINOR)) {
        PyErr_Format(PyExc_ImportError,
                     "compiled for photoalign's C interface %d.%d, but %d.%d is installed; rebuild",
                     PA_VERSION_MAJOR, PA_VERSION_MINOR, pa->version_major, pa->version_minor);
        return NULL;
    }
    return pa;
}

#endif
