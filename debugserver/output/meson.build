output_sources = files('output.c')
output_stock_sources = files('stand_ins.c')
