cdef struct ProposalOptions:
    # proposal_options.pyx gives each value with its reason.
    float anchor_step, keypoint_pixels, dense_tile, dense_zoom_step, least_inliers, same_peak
    float zoom_step, small, smallest_upright, finest, overhang, swept_tilt, turn_step
    float sweep_share, sweep_floor, early_share


cdef ProposalOptions PROPOSAL
