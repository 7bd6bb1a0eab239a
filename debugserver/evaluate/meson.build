evaluate_sources = files(
  'budget.c',
  'completions.c',
  'condition.c',
  'console.c',
  'evaluate.c',
  'expression.c',
  'harmless.c',
  'variable.c',
)
