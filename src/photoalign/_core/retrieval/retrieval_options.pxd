cdef struct RetrievalOptions:
    # retrieval_options.pyx gives each value with its reason.
    float turn_slack, place_slack, shared_keypoints, same_keypoint, far_code, common_keypoint
    float near_duplicate, scale_range, least_side, ample_side


cdef RetrievalOptions RETRIEVAL
