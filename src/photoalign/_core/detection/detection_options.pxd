cdef struct DetectionOptions:
    # detection_options.pyx gives each value with its reason.
    float plain_visible, part_size, inner_circle


cdef DetectionOptions DETECTION
