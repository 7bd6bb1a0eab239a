dap_sources = files('sources.c')
