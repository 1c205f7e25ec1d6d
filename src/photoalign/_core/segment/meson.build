modules += [
  'segment/contours',
  'segment/icm',
  'segment/line',
  'segment/maxflow',
  'segment/membrane',
]
