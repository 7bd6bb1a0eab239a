foreach name, sources : {
  'protocol': ['address.c', 'framing.c', 'message.c', 'text.c'],
  'connection': ['connection.c'],
  'records': ['records.c'],
}
  program = executable('test-' + name, sources, dependencies: [unit_main, protocol_dependency])
  test(name, program, protocol: 'tap', suite: 'unit', timeout: 120)
endforeach
