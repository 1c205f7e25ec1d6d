modules += [
  'pose/geometry_table',
  'pose/visibility',
]
