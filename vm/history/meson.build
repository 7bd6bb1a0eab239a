history_sources = files(
  'arguments.c',
  'forward.c',
  'journal.c',
  'record.c',
  'redirect.c',
  'travel.c',
  'watch.c',
  'watch_place.c',
)
