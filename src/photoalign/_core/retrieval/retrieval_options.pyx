"""The tuned constants of this package. They are set once, on import."""

RETRIEVAL = RetrievalOptions(
    # -- Keypoints
    # Two matches agree if their zooms and turns differ by this share, and one lies within this
    # share of their distance from where the other puts it.
    turn_slack=0.5, place_slack=0.3,
    # Two looks are near duplicates if so many of their coarsest keypoints are this alike, and
    # agree on a turn or a zoom. Unrelated outlines reach ten, and most twins over twenty.
    shared_keypoints=13, same_keypoint=0.97,
    # In the index, codes this far apart cast no vote: most true matches are nearer than half of it.
    # A keypoint's votes fade once it resembles this share of the looks.
    far_code=24, common_keypoint=1.0 / 1500,

    # -- Proposing
    # The correlation of signatures from which two looks are near duplicates. Different faces reach
    # 0.4, and pictures of one object moved by 5% keep 0.6.
    near_duplicate=0.5,

    # -- Finding
    # With no `scale`, an object is sought within this factor of its taught size,
    # down to a side of so many pixels. It needs no more than the last.
    scale_range=4, least_side=16, ample_side=150,
)
