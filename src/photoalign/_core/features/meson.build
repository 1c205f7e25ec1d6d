modules += [
  'features/cell_descriptors',
  'features/circles',
  'features/colour_descriptors',
  'features/feature_options',
  'features/filter_bank',
  'features/foreground',
  'features/keypoints',
  'features/orientation_field',
  'features/patch_descriptors',
  'features/polar_spectrum',
  'features/warping',
]
