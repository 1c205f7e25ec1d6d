cdef struct RecognitionOptions:
    # recognition_options.pyx gives each value with its reason.
    float other_shape, worth_refining, worth_at_home, worth_at_anchor, worth_fine_edges, located
    float unrivalled, reach, smallest, swept_below, nearby_cost, free_nearby_cost, frame_cost
    float promising, likely, worth_a_scan, worth_fetching, thumbnail_weight, clear_inliers, tries
    float failed_places, failed_sites, bold_contour, keypoint_side, tiled_pixels, site_reach
    float site_zoom, site_share, rival_thumbnail, same_place, null_weight, enough, inlier_weight
    float varied_enough, edge_chance, plain_edges, apart, central, taught_size, worn_margin
    float plain, certain, found, close, credible, duplicate_close, all_but_tied, more_than_luck
    float in_register, softness, ridge, alike, stands_out, decisive, per_area, well_reproduced
    float surroundings, emphasis, too_dark, other_colour, colour_noise, decisive_colour


cdef RecognitionOptions RECOGNITION
