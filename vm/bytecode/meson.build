bytecode_sources = files(
  'arena.c',
  'disassemble.c',
  'input.c',
  'loader.c',
  'opcodes.c',
  'read.c',
  'write.c',
)
