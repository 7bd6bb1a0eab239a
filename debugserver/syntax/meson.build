syntax_sources = files(
  'expressions.c',
  'reader.c',
  'statements.c',
  'syntax.c',
  'tokens.c',
)
