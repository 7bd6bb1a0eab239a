command_sources = files(
  'command.c',
  'options.c',
  'repl.c',
  'run.c',
)
