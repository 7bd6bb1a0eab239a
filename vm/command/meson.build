command_sources = files(
  'command.c',
  'editor.c',
  'options.c',
  'repl.c',
  'run.c',
)
