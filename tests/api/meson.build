api_topics = files(
  'arguments.c',
  'buffers.c',
  'calls.c',
  'chunks.c',
  'collector.c',
  'continuations.c',
  'coroutines.c',
  'hooks.c',
  'introspection.c',
  'layout.c',
  'ledger.c',
  'modules.c',
  'operators.c',
  'programs.c',
  'stack.c',
  'states.c',
  'support.c',
  'tables.c',
  'values.c',
)
api_arguments = ['-DPROGRAM_FOLDER="@0@"'.format(meson.current_source_dir() / 'programs')]

# Passing on the system's Lua proves that the tests are right.
system_lua = dependency('lua5.4')
api_reference = executable('api-reference', api_topics, 'limits.c',
  c_args: api_arguments,
  dependencies: [unit_main, threads, libm, system_lua],
)
test('api-reference', api_reference, protocol: 'tap', suite: 'api', timeout: 120)
