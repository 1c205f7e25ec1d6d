"""The tuned constants of this package. They are set once, on import."""

PROPOSAL = ProposalOptions(
    # -- Anchors
    anchor_step=0.045,  # between the centres that are tried, as a share of the radius

    # -- Keypoints
    keypoint_pixels=130_000,  # of the probe, when they are first sought; at most 2048 ** 2 / 32
    dense_tile=10, dense_zoom_step=1.14,  # for a thorough vote on a small probe
    least_inliers=5,

    # -- Proposing
    # Proposals for one look whose corners are closer than this share of its side are the same peak.
    same_peak=0.15,
    zoom_step=1.1,
    small=0.55,  # of the frame's side; the time grows with the inverse square
    # Patches slide at half to twice the enrolled size, but for one view no lower than this fraction
    # of the frame. Below it they would take seconds.
    smallest_upright=0.06,
    finest=0.5,  # pixels to a coarse one; a smaller object is not there to be seen
    overhang=0.15,  # the share of an object that may lie beyond each edge

    # -- Finding
    # A tilt of 42 degrees is swept as well as none. Alignment bridges what lies between.
    swept_tilt=0.74,
    turn_step=1.3,  # field pixels that a contour's points move from one turn to the next
    # A peak needs this share of what the taught picture itself would score, and this much of a
    # perfect score. A place is given up if its first points are at a lesser share of that pace.
    sweep_share=0.45, sweep_floor=0.12, early_share=0.9,
)
