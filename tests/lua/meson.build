test('lua', find_program('run'),
  args: [moonstep_program],
  protocol: 'tap',
  suite: 'lua',
  timeout: 120,
)
