modules += [
  'retrieval/class_votes',
  'retrieval/inverted_index',
  'retrieval/near_duplicates',
  'retrieval/retrieval_options',
  'retrieval/view_table',
]
