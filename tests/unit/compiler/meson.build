# These parts of the VM need no state, so they are tested without the rest.
compiler_dependency = declare_dependency(
  sources: [compiler_sources, bytecode_sources, number_sources],
  include_directories: vm_private_include,
  link_with: platform_library,
  dependencies: libm,
)

compiler_tests = executable('test-compiler',
  'binary.c',
  'code.c',
  'errors.c',
  'limits.c',
  'numbers.c',
  'support.c',
  dependencies: [unit_main, compiler_dependency, threads],
)
test('compiler', compiler_tests, protocol: 'tap', suite: 'unit', timeout: 300)
