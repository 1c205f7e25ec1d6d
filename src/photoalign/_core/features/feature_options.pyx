"""The tuned constants of this package. They are set once, on import."""

FEATURE = FeatureOptions(
    # -- Features
    # Added to the picture, as a share of its mean, so that the root does not magnify dark noise.
    tone_offset=0.01,
    # A patch with less texture than this, about 0.04% contrast, is rounding error.
    flat=36 * 1e-4 ** 2,
    # The coarse level is blurred over this many of its pixels, so that a search can stride.
    coarse_spread=1.5,
    # A source serves any resolution within this factor of its own, and extends this share beyond
    # the place that it was made for.
    zoom_slack=1.15, source_border=0.15,

    # -- Edge fields
    # Blurs: of the image, in its pixels; then, in field pixels, of the contrast that edges are
    # measured against, of the field, and of the broad grain that is taken from it.
    image_blur=0.6, contrast_blur=2.5, edge_blur=0.6, grain_blur=6,
    # Edges fade below these shares of a plain part's mean contrast, and of a texture's usual one.
    plain_floor=0.3, texture_floor=0.3,

    # -- Anchors
    # A ground is plain if this share of the border lies within a range of one sloping level, after
    # the tone curve, and its median gradient is under the grain.
    ground_border=0.7, ground_range=0.06, ground_grain=0.03, ground_offset=0.05,
    least_blob=0.002, second_blob=0.3,  # of the picture's area, and of the largest blob's
    # The score from which a circle is tried. It is whole if its worst quarter scores the second:
    # nine coins in ten reach 0.2, and nine heads in ten stay under 0.1.
    circle=0.15, whole_circle=0.14,
    # A second circle must lie this share of the radius away, and have this share of the score.
    same_circle=0.15, second_circle=0.5,

    # -- Keypoints
    keypoint_tile=14, least_response=1e-8,
    # The zoom between levels. A fine step on one side is enough for every scale to meet its match.
    probe_zoom_step=1.4, taught_zoom_step=1.26,
)
