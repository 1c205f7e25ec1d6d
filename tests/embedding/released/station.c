/* Identifies each 48x60 frame of a file, knowing only the header of interface 1.0. */
#include "photoalign.h"

_Static_assert(PA_VERSION_MINOR == 0, "this must be the old header");

int main(int argc, char **argv) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, PYTHON);
    Py_InitializeFromConfig(&config);
    const pa_interface *pa = pa_import();
    const pa_gallery *gallery = pa && argc > 2 ? pa->load_gallery(argv[1]) : NULL;
    if (!gallery) return PyErr_Print(), 1;

    unsigned char pixels[48][60];
    pa_picture frame = {pixels, PA_UINT8, 48, 60, 1, 60, 1, 0};
    size_t size = pa->gallery_workspace_size(gallery, &frame);
    pa_workspace workspace = {malloc(size), size, NULL};
    pa_match match;
    for (FILE *film = fopen(argv[2], "rb"); fread(pixels, sizeof pixels, 1, film);) {
        if (pa->identify(gallery, &frame, NULL, &workspace, &match) != PA_OK) return 1;
        printf("%s\t%.9g\n", match.known ? gallery->labels[match.nearest] : "?", match.confidence);
    }
    return 0;
}
