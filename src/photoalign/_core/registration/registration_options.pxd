cdef struct RegistrationOptions:
    # registration_options.pyx gives each value with its reason.
    float supple, beyond_core, unshared_ratio, edge_gain, faint_edge, faint_slope
    float contour_damping, hopeless, worth_examining, clear_contour, sure_contour, least_visible
    float unmatched, min_curvature, newton_gain, damping, converged, finely_converged, real_match
    float worthwhile, pose_oversampling, finest_pose, pose_floor, pose_curvature, pose_damping
    float pose_converged, pose_near, pose_setback, pose_reach, freedom_cost, clear_mark


cdef RegistrationOptions REGISTRATION
