modules += [
  'stereo/horizon',
  'stereo/normals',
]
