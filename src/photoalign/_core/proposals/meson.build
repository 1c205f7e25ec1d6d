modules += [
  'proposals/anchors',
  'proposals/gradient_thumbnails',
  'proposals/keypoint_matching',
  'proposals/local_search',
  'proposals/proposal_list',
  'proposals/proposal_options',
  'proposals/shape_matching',
]
