# The public headers are all that code outside vm/ may include.
vm_public_include = include_directories('include')
vm_private_include = include_directories('.', 'include', '..')

foreach part : [
  'api', 'auxiliary', 'bytecode', 'command', 'compiler', 'debug', 'execute', 'history',
  'library', 'memory', 'number', 'object',
]
  subdir(part)
endforeach

vm_sources = [
  api_sources, auxiliary_sources, bytecode_sources, compiler_sources, debug_sources,
  execute_sources, history_sources, library_sources, memory_sources, number_sources, object_sources,
]
vm_settings = {
  'include_directories': vm_private_include,
  'dependencies': [libm, libdl],
  'link_with': platform_library,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}
vm_arguments = compiler.get_supported_arguments(
  '-fno-semantic-interposition', # The libraries may inline the API.
  '-fno-math-errno',
)
calls_handlers = '-DMOONSTEP_CALLS_HANDLERS' # See execute/handlers/machine.h.
if get_option('b_sanitize') != 'none' or get_option('optimization') in ['g', '1']
  vm_arguments += calls_handlers
endif

# Link it whole: C modules use parts of the API that a program does not.
vm_library = static_library('vm', vm_sources, c_args: vm_arguments, kwargs: vm_settings)
vm_dependency = declare_dependency(
  include_directories: vm_public_include,
  dependencies: [libm, libdl],
)

vm_stress_library = static_library('vm_stress', vm_sources,
  c_args: vm_arguments + ['-DMOONSTEP_STRESS', calls_handlers],
  build_by_default: false,
  kwargs: vm_settings,
)

vm_command_dependency = declare_dependency(
  link_with: static_library('command', command_sources,
    include_directories: vm_private_include,
    link_with: [platform_line_editor, platform_library],
  ),
  dependencies: vm_dependency,
)
