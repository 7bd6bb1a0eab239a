api_sources = files(
  'calls.c',
  'load.c',
  'operators.c',
  'settings.c',
  'stack.c',
  'tables.c',
  'upvalues.c',
  'values.c',
)
