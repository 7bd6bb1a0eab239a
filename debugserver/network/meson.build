network_sources = files()
