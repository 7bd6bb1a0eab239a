auxiliary_sources = files(
  'arguments.c',
  'buffer.c',
  'errors.c',
  'load.c',
  'modules.c',
  'references.c',
  'state.c',
  'traceback.c',
  'values.c',
)
