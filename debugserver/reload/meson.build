reload_sources = files(
  'additions.c',
  'cell.c',
  'family.c',
  'holders.c',
  'kept_values.c',
  'match.c',
  'parse_expressions.c',
  'parse_statements.c',
  'parser.c',
  'plan.c',
  'reload.c',
  'shape.c',
  'survey.c',
  'syntax.c',
  'undo.c',
  'variables.c',
)
reload_native_sources = files('swap_native.c')
reload_stock_sources = files('proxy.c', 'rewrite.c', 'snippet.c', 'swap_stock.c')
