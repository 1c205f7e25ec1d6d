modules += [
  'registration/contour_alignment',
  'registration/edge_alignment',
  'registration/optical_flow',
  'registration/patch_alignment',
  'registration/pose_alignment',
  'registration/precise_pose',
  'registration/registration_options',
]
