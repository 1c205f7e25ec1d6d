from photoalign._core.features.patch_descriptors cimport Extractor, Grid
from photoalign._core.prepare cimport Box, Probe
from photoalign._core.recognition.aligned_stacks cimport Frame
from photoalign._core.recognition.hypotheses cimport Hypothesis
from photoalign._core.runtime.arena cimport Arena


cdef struct PairWorkspace:
    Frame whole, window
    Hypothesis first  # whose grid they lie on
    Probe seen


cdef void lay_out_pair(PairWorkspace* pair, Grid largest, Arena* arena) noexcept nogil
cdef Box second_look(PairWorkspace* pair, Extractor* extractor, const Probe* original,
                     Hypothesis* hypotheses, int count) noexcept nogil
