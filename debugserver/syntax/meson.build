syntax_sources = files(
  'expressions.c',
  'reader.c',
  'statement_map.c',
  'statements.c',
  'syntax.c',
  'tokens.c',
)
