modules += [
  'interface/alignment',
  'interface/handle',
  'interface/poses',
  'interface/recognition',
  'interface/table',
  'interface/verdicts',
]
