syntax_tests = executable('test-syntax', 'scopes.c', 'structure.c', 'tokens.c', syntax_sources,
  include_directories: server_include,
  dependencies: [unit_main, protocol_dependency],
)
test('syntax', syntax_tests, protocol: 'tap', suite: 'unit')
