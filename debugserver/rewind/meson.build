rewind_native_sources = files('data_place.c', 'data_watch.c', 'recording.c', 'redirect.c', 'replay.c')
rewind_stock_sources = files('unsupported.c')
