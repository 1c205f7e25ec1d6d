from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.contour_candidates cimport Candidates
from photoalign._core.recognition.hypotheses cimport Hypotheses
from photoalign._core.types cimport pa_status


cdef pa_status run_cascade(Context* context, Candidates* candidates, Hypotheses* hypotheses,
                           Hypotheses* ranking) noexcept nogil
