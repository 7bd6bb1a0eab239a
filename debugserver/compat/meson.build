compat_sources = files(
  'compat.c', 'debug_library.c', 'frames.c', 'outline.c', 'outline_luajit.c', 'outline_puc.c',
)
