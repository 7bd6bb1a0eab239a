protocol_tests = executable('test-protocol',
  'address.c', 'connection.c', 'framing.c', 'main.c', 'message.c', 'records.c', 'text.c',
  dependencies: [unit_dependency, protocol_dependency],
)
test('protocol', protocol_tests, protocol: 'tap', suite: 'unit', timeout: 120)
