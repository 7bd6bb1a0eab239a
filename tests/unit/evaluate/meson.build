evaluate_tests = executable('test-evaluate',
  'declarations.c',
  '../../../debugserver/evaluate/declarations.c',
  '../../../debugserver/evaluate/tokens.c',
  include_directories: include_directories('../../../debugserver'),
  dependencies: [unit_main, protocol_dependency],
)
test('evaluate', evaluate_tests, protocol: 'tap', suite: 'unit')
