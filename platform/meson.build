# The root is on the path, so that these headers are named as "platform/NEED.h".
platform_include = [include_directories('..')]

# Besides its sources, a system's folder says how a program, a library and a module are linked.
subdir(host_machine.system())

module_exports = meson.current_source_dir() / 'module.map'
module_settings = {
  'name_prefix': '',
  'link_args': [stay_loaded, '-Wl,--version-script=' + module_exports],
  'link_depends': module_exports,
  'install': true,
}

platform_libraries = [system_libraries]
foreach library : [libuv, cjson]
  platform_libraries += is_bundled ? library : library.partial_dependency(compile_args: true)
endforeach

platform_library = static_library('platform', platform_sources,
  include_directories: platform_include,
  implicit_include_directories: false,
  dependencies: platform_libraries,
  c_args: without_lto,
  pic: true,
  gnu_symbol_visibility: 'hidden',
)

platform_dependency = declare_dependency(
  link_with: platform_library,
  include_directories: platform_include,
  dependencies: platform_libraries,
)

platform_line_editor = static_library('line-editor', platform_line_editor_sources,
  include_directories: platform_include,
  implicit_include_directories: false,
  dependencies: line_editor_dependency,
)
