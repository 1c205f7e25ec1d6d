cdef struct ViewOptions:
    # view_options.pyx gives each value with its reason.
    float derivative_weight, min_coverage, not_round, round, chance, usual_patches, middle_share
    float middle_slack, middle


cdef ViewOptions VIEW
