number_sources = files('arithmetic.c', 'format.c', 'parse.c')
