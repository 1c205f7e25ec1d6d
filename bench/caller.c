/* Puts a frame to the C interface for callers.py, which loads this with ctypes. */
#include <photoalign.h>

enum { IDENTIFY, FIND, INSPECT, ROOM = 64 };

static const pa_interface *pa;
static const pa_gallery *gallery;
static pa_workspace workspace;

/* With the GIL. */
void open_gallery(const char *path, int question) {
    if (!(pa = pa_import())) return;
    pa->release_gallery(gallery);
    gallery = question == INSPECT ? pa->load_for_inspection(path) : pa->load_gallery(path);
}

/* Writes a figure for an RGB frame: the confidence, the count of objects, or the score. */
pa_status ask(int question, const unsigned char *pixels, int height, int width, float *figure) {
    pa_picture frame = {pixels, PA_UINT8, height, width, 3, 3 * width, 3, 1};
    size_t size = (question == IDENTIFY ? pa->gallery_workspace_size
                   : question == FIND   ? pa->find_workspace_size
                                        : pa->inspect_workspace_size)(gallery, &frame);
    if (size > workspace.size) workspace = (pa_workspace){realloc(workspace.memory, size), size};
    static pa_object objects[ROOM];
    static pa_verdict verdict;
    pa_status status;
    int found = 0;
    if (question == IDENTIFY) {
        status = pa->identify(gallery, &frame, NULL, &workspace, &objects->match);
        *figure = objects->match.confidence;
    } else if (question == FIND) {
        status = pa->find(gallery, &frame, NULL, &workspace, objects, ROOM, &found);
        *figure = found;
    } else {
        status = pa->inspect(gallery, &frame, NULL, -1, NULL, &workspace, &verdict, NULL);
        *figure = verdict.score;
    }
    return status;
}
