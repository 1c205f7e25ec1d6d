/* A C program that embeds Python to open a gallery, then inspects frames on its own threads.
 *
 *     meson setup build && meson compile -C build
 *     build/station GALLERY FRAMES HEIGHT WIDTH
 *
 * FRAMES is a file of raw 8-bit grey frames, one after another. For each it prints the label, the
 * verdict, its score, the piece's x, y and angle, and the box of each defect. It exits with 4 if
 * any piece fails.
 */
#include <photoalign.h>

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4, ANY_CLASS = -1, SOME_FAILED = 4 };

typedef struct {
    pa_status status;
    pa_verdict verdict;
} Answer;

typedef struct {
    const pa_interface *pa;
    const pa_gallery *gallery;
    pa_picture first;
    size_t count;
    atomic_size_t next;
    Answer *answers;
} Film;

static void require(int condition, const char *what) {
    if (condition) return;
    perror(what);
    exit(EXIT_FAILURE);
}

static void read_frames(Film *film, const char *path, int height, int width) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, path);
    size_t each = (size_t)height * width;
    film->count = ftell(file) / each;
    rewind(file);
    void *pixels = calloc(film->count, each);
    film->answers = calloc(film->count, sizeof(Answer));
    require(pixels && film->answers && fread(pixels, each, film->count, file) == film->count, path);
    fclose(file);
    film->first = (pa_picture){pixels, PA_UINT8, height, width, .channels = 1,
                               .row_stride = width, .column_stride = 1};
}

/* The threads share the gallery. Each has a workspace of its own, and none touches Python. */
static void *inspect_frames(void *argument) {
    Film *film = argument;
    pa_picture frame = film->first;
    size_t size = film->pa->inspect_workspace_size(film->gallery, &frame);
    pa_workspace workspace = {malloc(size), size, NULL};
    for (size_t i; (i = film->next++) < film->count;) {
        Answer *answer = &film->answers[i];
        frame.data = (const char *)film->first.data + i * frame.height * frame.row_stride;
        answer->status = film->pa->inspect(film->gallery, &frame, NULL, ANY_CLASS, NULL, &workspace,
                                           &answer->verdict, NULL);
    }
    free(workspace.memory);
    return NULL;
}

static void print_verdict(const pa_gallery *gallery, const pa_verdict *verdict) {
    static const char *const reasons[] = {"sound", "defect",     "unknown",
                                          "other", "unreadable", "misplaced"};
    const pa_match *match = &verdict->piece.match;
    printf("%s\t%s\t%.9g", match->known ? gallery->labels[match->nearest] : "?",
           reasons[verdict->reason], verdict->score);
    if (match->known) {
        printf("\t%.2f\t%.2f\t%.2f", match->centre[0], match->centre[1], verdict->piece.angle);
        for (const pa_region *r = verdict->regions; r < verdict->regions + verdict->count; r++)
            printf("\t%dx%d+%d+%d", r->width, r->height, r->left, r->top);
    }
    putchar('\n');
}

static int print_answers(const Film *film) {
    int result = EXIT_SUCCESS;
    for (size_t i = 0; i < film->count; i++) {
        const Answer *answer = &film->answers[i];
        if (answer->status != PA_OK) {
            fprintf(stderr, "frame %zu: %s\n", i, film->pa->describe(answer->status));
            return EXIT_FAILURE;
        }
        print_verdict(film->gallery, &answer->verdict);
        if (answer->verdict.reason != PA_SOUND) result = SOME_FAILED;
    }
    return result;
}

/* Naming the interpreter lets Python find its virtual environment, and photoalign in it. */
static void start_python(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    PyStatus status = PyConfig_SetBytesString(&config, &config.program_name, PYTHON);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

int main(int argc, char **argv) {
    if (argc != 5 || atoi(argv[3]) < 1 || atoi(argv[4]) < 1) {
        fprintf(stderr, "usage: station GALLERY FRAMES HEIGHT WIDTH\n");
        return EXIT_FAILURE;
    }
    Film film = {0};
    read_frames(&film, argv[2], atoi(argv[3]), atoi(argv[4]));

    start_python();
    if (!(film.pa = pa_import()) || !(film.gallery = film.pa->load_for_inspection(argv[1]))) {
        PyErr_Print();
        return EXIT_FAILURE;
    }
    PyThreadState *python = PyEval_SaveThread();

    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++)
        require(!(errno = pthread_create(&threads[k], NULL, inspect_frames, &film)), "thread");
    for (int k = 0; k < THREADS; k++) pthread_join(threads[k], NULL);
    int result = print_answers(&film);

    film.pa->release_gallery(film.gallery);
    free(film.answers);
    free((void *)film.first.data);
    PyEval_RestoreThread(python);
    return Py_FinalizeEx() < 0 ? EXIT_FAILURE : result;
}
