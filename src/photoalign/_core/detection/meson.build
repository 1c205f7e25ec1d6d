modules += [
  'detection/candidate_clusters',
  'detection/detection_options',
  'detection/detector',
]
