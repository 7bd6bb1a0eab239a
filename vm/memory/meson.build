memory_sources = files(
  'collector.c',
  'finalizer.c',
  'heap.c',
  'mark.c',
  'pages.c',
  'sweep.c',
  'verify.c',
  'weak.c',
)
