evaluate_sources = files(
  'budget.c',
  'completions.c',
  'condition.c',
  'console.c',
  'declarations.c',
  'evaluate.c',
  'expression.c',
  'harmless.c',
  'tokens.c',
  'variable.c',
)
