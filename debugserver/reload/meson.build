reload_sources = files(
  'additions.c',
  'cell.c',
  'definitions.c',
  'family.c',
  'holders.c',
  'kept_values.c',
  'match.c',
  'plan.c',
  'reload.c',
  'reload_request.c',
  'shape.c',
  'survey.c',
  'undo.c',
  'variables.c',
)
reload_native_sources = files('swap_native.c')
reload_stock_sources = files('proxy.c', 'rewrite.c', 'snippet.c', 'swap_stock.c')
