compat_sources = files('compat.c', 'debug_library.c')
compat_stock_sources = files('outline.c')
