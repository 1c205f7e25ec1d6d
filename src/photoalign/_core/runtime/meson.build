modules += [
  'runtime/arena',
  'runtime/cancellation',
  'runtime/random',
  'runtime/thread_pool',
]
