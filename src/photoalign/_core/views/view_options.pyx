"""The tuned constants of this package. They are set once, on import."""

VIEW = ViewOptions(
    # -- Patch templates
    # The mean texture's two derivatives join the pictures, at this length. A light from the side
    # turns a dent's even profile into an odd one, as a derivative does, so they stand in for the
    # lights that were not enrolled. Every look then has three vectors, even from one picture.
    derivative_weight=0.22,
    # A patch is used if it has this much of the best coverage by the mask that any patch has.
    min_coverage=0.8,
    # A patch that matches the object spun about its centre is a poor witness: any two coins share a
    # rim, at any angle. Its weight falls to almost nothing between these shares.
    not_round=0.35, round=0.7,
    # Three vectors explain 8% of any patch on average. Counting only what exceeds most of that
    # keeps a shadowed or covered patch from voting at random.
    chance=0.06,
    # A look with fewer patches than this at the fine level cannot average out luck.
    usual_patches=600,

    # -- Deciding
    # Where the ground is not known, the middle must score this share of the whole, less a slack
    # that lets an object be covered. It is a Gaussian of this share of the side.
    middle_share=0.6, middle_slack=0.09, middle=0.11,
)
