# It is loaded into programs of every kind, so it needs the C library alone, and no sanitizer.
shared_module('preload', 'linked_in.c', 'modules.c', 'new_states.c', call_sites_source,
  name_prefix: '',
  include_directories: platform_include,
  implicit_include_directories: false,
  dependencies: libdl,
  c_args: '-ffunction-sections',
  link_args: [
    '-static-libgcc', '-Wl,--gc-sections',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends: 'exports.map',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true,
  install_dir: get_option('libdir') / 'moonstep',
)
