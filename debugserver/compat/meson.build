compat_sources = files('compat.c', 'debug_library.c', 'outline.c')
