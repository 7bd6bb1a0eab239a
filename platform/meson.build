subdir('linux')

# The root is on the path, so that these headers are named as "platform/NEED.h".
platform_include = [include_directories('..'), library_headers]
platform_libraries = [
  libuv.partial_dependency(compile_args: true),
  cjson.partial_dependency(compile_args: true),
  system_libraries,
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

# Only the terminal debugger links libedit. A rock, which has no program, does without it.
platform_prompt_dependency = declare_dependency(
  sources: platform_prompt_sources,
  dependencies: libedit,
)

# The interpreter loads it at run time, by the name that linking would record.
libedit_headers = run_command(
  find_program('objdump'), '-p', libedit.get_variable('libdir') / 'libedit.so',
  check: true,
)
libedit_name = libedit_headers.stdout().split('SONAME')[1].split()[0]

platform_line_editor = static_library('line-editor', platform_line_editor_sources,
  c_args: '-DLIBEDIT_NAME="@0@"'.format(libedit_name),
  include_directories: platform_include,
  implicit_include_directories: false,
  dependencies: libedit.partial_dependency(compile_args: true),
)
