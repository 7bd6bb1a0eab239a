api_topics = files(
  'arguments.c',
  'buffers.c',
  'calls.c',
  'chunks.c',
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
  'stores.c',
  'support.c',
  'tables.c',
  'values.c',
)
api_arguments = ['-DPROGRAM_FOLDER="@0@"'.format(meson.current_source_dir() / 'programs')]

# Passing on the system's Lua proves that the tests are right.
system_lua = dependency('lua5.4')
api_reference = executable('api-reference', api_topics, 'limits.c', 'collector.c',
  c_args: api_arguments,
  dependencies: [unit_main, threads, libm, system_lua],
)
test('api-reference', api_reference, protocol: 'tap', suite: 'api', timeout: 120)

api_native = executable('api-native', api_topics,
  'exhaustion.c', 'limits.c', 'collector.c', 'plain_host.c',
  c_args: api_arguments,
  link_with: vm_library,
  dependencies: [unit_main, threads, vm_dependency],
)
test('api-native', api_native, protocol: 'tap', suite: 'api', timeout: 120)

api_stress = executable('api-stress', api_topics, 'exhaustion.c', 'collecting_host.c',
  c_args: [api_arguments, '-DMOONSTEP_STRESS'],
  include_directories: vm_private_include,
  link_with: vm_stress_library,
  dependencies: [unit_main, threads, vm_dependency],
)
test('api-stress', api_stress, protocol: 'tap', suite: 'api', timeout: 300)
