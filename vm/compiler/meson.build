compiler_sources = files()
