from photoalign._core.detection.candidate_clusters cimport Claimant, Scene, Site
from photoalign._core.prepare cimport Probe
from photoalign._core.recognition.buffers cimport Buffers
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.snapshot cimport Found
from photoalign._core.types cimport pa_status


cdef enum:
    MOST_AHEAD = 32


cdef struct Finder:
    Scene scene
    Claimant* claimants
    Found* found
    int count
    Site ahead[MOST_AHEAD]  # examined before their turn, and not yet outdated
    int ahead_count, fresh  # the first of them that are being examined now


cdef void lay_out_finder(Finder* finder, Buffers* buffers, Arena* arena) noexcept nogil
cdef pa_status find_objects(Finder* finder, const Probe* probe, float min_confidence) noexcept nogil
