bundle_map = meson.current_source_dir() / '../../e2e/fixtures/typescript/out/bundle.lua.map'
sources_tests = executable('test-sources',
  'contents.c',
  'limits.c',
  'matching.c',
  'paths.c',
  'project.c',
  'source_maps.c',
  '../../../debugserver/dap/sources.c',
  sources_sources,
  syntax_sources,
  c_args: '-DBUNDLE_MAP="@0@"'.format(bundle_map),
  include_directories: include_directories('../../../debugserver'),
  dependencies: [unit_main, protocol_dependency],
)
test('sources', sources_tests, protocol: 'tap', suite: 'unit', timeout: 120)
