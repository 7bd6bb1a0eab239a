program = executable('test-process-memory', 'process_memory.c',
  dependencies: [unit_main, protocol_dependency],
)
test('process-memory', program, protocol: 'tap', suite: 'unit', timeout: 120)
