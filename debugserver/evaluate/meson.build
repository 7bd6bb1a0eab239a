evaluate_sources = files(
  'budget.c',
  'cdata.c',
  'completions.c',
  'condition.c',
  'console.c',
  'evaluate.c',
  'expression.c',
  'harmless.c',
  'read_only.c',
  'variable.c',
)
