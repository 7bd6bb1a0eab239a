platform_sources = files(
  'alarm.c',
  'c_locale.c',
  'charset.c',
  'child.c',
  'console.c',
  'environment.c',
  'files.c',
  'host.c',
  'identity.c',
  'image.c',
  'interrupt.c',
  'letter_case.c',
  'libc.c',
  'libraries.c',
  'life_cycle.c',
  'loop_thread.c',
  'memory.c',
  'peer.c',
  'pid_file.c',
  'plugin.c',
  'private_file.c',
  'processes.c',
  'quiet_child.c',
  'self.c',
  'socket.c',
  'standard_error.c',
  'streams.c',
  'system.c',
  'tty.c',
  'unsupported.c',
  'wake.c',
  'wide.c',
  '../unsupported/call_sites.c',
  '../unsupported/detour.c',
  '../unsupported/injection.c',
  '../unsupported/jump_table.c',
  '../unsupported/opcode_gate.c',
  '../unsupported/process_copy.c',
  '../unsupported/process_memory.c',
  '../unsupported/running_code.c',
  '../unsupported/thread_sampling.c',
)
platform_line_editor_sources = files('line_editor.c')
system_libraries = compiler.find_library('ntdll')

platform_prompt_dependency = declare_dependency(sources: files('prompt.c'))
line_editor_dependency = declare_dependency()

nm = find_program('nm')
list_forwards = [find_program('list-forwards'), nm, '@INPUT@']
list_imports = [find_program('list-imports'), nm]

# The main thread gets the 8 MB of stack that it has on Linux.
platform_program = declare_dependency(
  sources: [
    files('program.c'),
    import('windows').compile_resources('program.rc', depend_files: 'program.manifest'),
  ],
  link_args: '-Wl,--stack,0x800000',
)

# What holds our VM imports no Lua. Its version script picks among all of its symbols.
platform_vm = declare_dependency(
  sources: custom_target(output: 'no_imports.c', command: list_imports, capture: true),
  link_args: '-Wl,--export-all-symbols',
)

module_arguments = []

# A DLL pins itself when it runs.
stay_loaded = []
