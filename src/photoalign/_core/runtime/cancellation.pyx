"""Ctrl-C during a compiled call on the main thread, where Python's own handler must wait for it."""

from cpython.exc cimport PyErr_CheckSignals

from photoalign._core.runtime.arena cimport Cancel


cdef extern from *:
    """
    #ifdef _WIN32
    #define PA_CAN_LISTEN 0
    #define pa_listen(flag)
    #define pa_stop_listening()
    #else
    #include <signal.h>
    #define PA_CAN_LISTEN 1
    static struct sigaction pa_earlier;
    static volatile int *pa_flag;

    static void pa_on_interrupt(int number, siginfo_t *info, void *context) {
        if (pa_earlier.sa_flags & SA_SIGINFO) pa_earlier.sa_sigaction(number, info, context);
        else pa_earlier.sa_handler(number);
        *pa_flag = 1;
    }

    static void pa_listen(int *flag) {
        sigaction(SIGINT, NULL, &pa_earlier);
        if (pa_earlier.sa_handler == SIG_DFL || pa_earlier.sa_handler == SIG_IGN) return;
        struct sigaction ours = pa_earlier;
        ours.sa_sigaction = pa_on_interrupt, ours.sa_flags |= SA_SIGINFO, pa_flag = flag;
        sigaction(SIGINT, &ours, NULL);
    }

    static void pa_stop_listening(void) { sigaction(SIGINT, &pa_earlier, NULL); }
    #endif
    """
    bint PA_CAN_LISTEN
    void pa_listen(int* flag)
    void pa_stop_listening()

CAN_LISTEN = PA_CAN_LISTEN

cdef Cancel interrupted = Cancel()
cdef bint is_listening = False


def listening(call):
    """Call it on the main thread, so that Ctrl-C also cancels its compiled calls."""
    global is_listening
    if is_listening:
        return call()
    interrupted.obey()
    is_listening = True
    pa_listen(&interrupted.flag)
    try:
        return call()
    except InterruptedError:
        PyErr_CheckSignals()
        raise
    finally:
        pa_stop_listening()
        interrupted.flag = is_listening = False
