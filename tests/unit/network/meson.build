network_tests = executable('test-network', 'network.c', network_sources,
  include_directories: include_directories('../../../debugserver'),
  dependencies: [unit_main, protocol_dependency],
)
test('network', network_tests, protocol: 'tap', suite: 'unit', timeout: 120,
  env: {'MOONSTEP_RUNTIME_DIR': meson.current_build_dir() / 'records'},
)
