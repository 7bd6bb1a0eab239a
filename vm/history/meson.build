history_sources = files(
  'adopt.c',
  'arguments.c',
  'forward.c',
  'journal.c',
  'record.c',
  'redirect.c',
  'travel.c',
  'watch.c',
  'watch_place.c',
)
