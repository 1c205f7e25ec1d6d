cdef struct FeatureOptions:
    # feature_options.pyx gives each value with its reason.
    float tone_offset, flat, coarse_spread, zoom_slack, source_border, image_blur, contrast_blur
    float edge_blur, grain_blur, plain_floor, texture_floor, ground_border, ground_range
    float ground_grain, ground_offset, least_blob, second_blob, circle, whole_circle, same_circle
    float second_circle, keypoint_tile, least_response, probe_zoom_step, taught_zoom_step


cdef FeatureOptions FEATURE
