compat_sources = files('compat.c')
