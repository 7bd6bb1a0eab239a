bytecode_sources = files('arena.c', 'input.c', 'opcodes.c')
