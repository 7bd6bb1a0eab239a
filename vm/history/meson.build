history_sources = files(
  'adopt.c',
  'arguments.c',
  'export.c',
  'forward.c',
  'journal.c',
  'record.c',
  'redirect.c',
  'saved.c',
  'travel.c',
  'watch.c',
  'watch_place.c',
)
