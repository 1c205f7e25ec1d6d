"""The tuned constants of this package. They are set once, on import."""

REGISTRATION = RegistrationOptions(
    # -- Edge fields
    # In the elastic score, a cell's correlation counts this much less per squared pixel of shift.
    supple=0.03,
    # A look scores at most this much more than its core does.
    beyond_core=0.2,
    # On a plain part, edge energy is missing or extra where it is over this many times the other's,
    # and its share is taken from the score.
    unshared_ratio=3,
    edge_gain=1.4,  # soft assignment underestimates a motion

    # -- Finding
    # Slopes under these shares of the brightness fade: for a contour, and for a thumbnail.
    faint_edge=0.04, faint_slope=0.02,
    contour_damping=0.002,
    # Shares of a contour that are found. Alignment must gain the first each step. Clutter often
    # reaches the second and seldom the third, and a plain part with the fourth is there.
    hopeless=0.13, worth_examining=0.35, clear_contour=0.55, sure_contour=0.7,
    least_visible=0.35,  # of an object; what is cut off or claimed does not count against it

    # -- Refining
    # A patch that explains less than this at every offset says nothing about the placement.
    unmatched=0.12,
    # A patch counts as at least this curved for its height, which bounds the step on a flank.
    min_curvature=0.3,
    # A parabola through points one pixel apart underestimates the distance to so narrow a peak.
    newton_gain=1.3, damping=0.003,
    converged=0.07, finely_converged=0.02,  # pixels, at other levels and at FINE
    # Below the score of a real match, a step must gain this much for another to be taken.
    real_match=0.3, worthwhile=0.004,

    # -- The precise pose
    pose_oversampling=1.4,  # source pixels to a layer's pixel, if the probe has that many
    finest_pose=0.6,  # probe pixels to a layer's pixel; a finer layer has detail that it lacks
    # Added to a patch's unexplained share, so that a few perfect patches do not decide alone.
    pose_floor=0.02,
    # Central differences understate the slopes of so fine a texture, and steps would overshoot.
    pose_curvature=1.15, pose_damping=1e-6,
    # Layer pixels: the step that ends the work on the last layer, and on those before it.
    pose_converged=0.06, pose_near=0.3,
    # A layer is given up if its match falls to this share, or it moves by this share of its side.
    pose_setback=0.8, pose_reach=0.25,
    # What a degree of freedom must gain, in units of the patches' disagreement. Chance would give
    # about 1, but the bias of a moved lamp is shared by neighbouring patches.
    freedom_cost=30,
    clear_mark=1.3,  # times the texture at the marks, for a symmetric turn to be taken
)
