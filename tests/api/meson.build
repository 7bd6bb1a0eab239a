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

# What needs the usual collector, or would take too long with a collection at every allocation.
api_unstressed_topics = files('collector.c', 'limits.c')

# These objects are compiled against the system's headers. Passing on its library proves that the
# tests are right, and passing on ours that the two are interchangeable.
system_lua = dependency('lua5.4')
api_system_objects = static_library('api-system', api_topics, api_unstressed_topics,
  c_args: api_arguments,
  dependencies: [unit_main, system_lua.partial_dependency(compile_args: true)],
)
api_programs = {
  'reference': executable('api-reference',
    link_whole: api_system_objects,
    dependencies: [check, threads, libm, system_lua],
  ),
  'library': executable('api-library', 'exhaustion.c',
    c_args: api_arguments,
    link_whole: api_system_objects,
    dependencies: [unit_dependency, threads, moonstep_dependency],
  ),
  'stress': executable('api-stress', api_topics, 'exhaustion.c', 'collecting_host.c',
    c_args: [api_arguments, '-DMOONSTEP_STRESS'],
    include_directories: vm_private_include,
    link_with: vm_stress_library,
    dependencies: [unit_main, threads, vm_dependency],
  ),
}
foreach name, program : api_programs
  test('api-' + name, program, protocol: 'tap', suite: 'api', timeout: 120)
endforeach

test('api-symbols', find_program('symbols'),
  args: [
    system_lua.get_variable('libdir') / 'liblua5.4.so', moonstep_library, api_programs['reference'],
  ],
  protocol: 'tap',
  suite: 'api',
)

# A sanitizer's runtime must be the first library, which rules out preloading ours.
if get_option('b_sanitize') == 'none'
  add_languages('cpp', native: false)
  unwinding_host = executable('api-unwinding', 'unwinding.cc',
    dependencies: dependency('lua5.4-c++'),
  )
  test('api-unwinding-reference', unwinding_host, protocol: 'tap', suite: 'api')
  test('api-unwinding-preloaded', unwinding_host,
    args: 'moonstep',
    env: {'LD_PRELOAD': moonstep_library.full_path()},
    depends: moonstep_library,
    protocol: 'tap',
    suite: 'api',
  )
endif
