from photoalign._core.prepare cimport Box, Probe
from photoalign._core.recognition.buffers cimport Buffers
from photoalign._core.recognition.hypotheses cimport Hypothesis
from photoalign._core.types cimport pa_match


cdef Box name_ranking(Buffers* buffers, const Probe* probe, float min_confidence, bint polished,
                      float* scores, pa_match* match) noexcept nogil
cdef void report_geometry(Buffers* buffers, Hypothesis* best, const Probe* probe, Box detail,
                          bint precise, pa_match* match) noexcept nogil
