subdir('linux')

# The root is on the path, so that these headers are named as "platform/NEED.h".
platform_include = [include_directories('..'), library_headers]
platform_libraries = [
  libuv.partial_dependency(compile_args: true),
  cjson.partial_dependency(compile_args: true),
  threads,
  libdl,
]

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
