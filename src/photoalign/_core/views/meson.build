modules += [
  'views/patch_templates',
  'views/view_model',
  'views/view_options',
]
