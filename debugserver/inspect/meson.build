inspect_sources = files(
  'activation.c',
  'child.c',
  'debug_requests.c',
  'exact.c',
  'inspector.c',
  'keys.c',
  'listing.c',
  'present.c',
  'preview.c',
  'references.c',
  'variables.c',
  'views.c',
)
