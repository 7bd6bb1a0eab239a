platform_sources = files(
  'alarm.c',
  'attach.c',
  'blocking.c',
  'command_pipes.c',
  'c_locale.c',
  'charset.c',
  'child.c',
  'copy_arena.c',
  'environment.c',
  'exceptions.c',
  'files.c',
  'host.c',
  'host_loop.c',
  'imports.c',
  'job.c',
  'letter_case.c',
  'life_cycle.c',
  'loop_thread.c',
  'malloc_arena.c',
  'memory.c',
  'network_namespace.c',
  'peer.c',
  'pid_file.c',
  'plugin.c',
  'preload.c',
  'private_file.c',
  'proc_files.c',
  'process_copy.c',
  'process_memory.c',
  'process_objects.c',
  'processes.c',
  'pty.c',
  'quiet_child.c',
  'self.c',
  'readable.c',
  'rendezvous.c',
  'sigpipe.c',
  'socket.c',
  'standard_error.c',
  'streams.c',
  'system.c',
  'thread_sampling.c',
  'tty.c',
  'wake.c',
)
if host_machine.cpu_family() == 'x86_64' and compiler.sizeof('void *') == 8
  call_sites_source = files('call_sites_x86_64.c', 'code_pages.c')
  platform_sources += files(
    'call_filter_x86_64.c', 'detour_x86_64.c', 'injected_code_x86_64.c', 'injection_x86_64.c',
    'jump_table_x86_64.c', 'lent_file.c', 'opcode_gate_x86_64.c', 'running_code_x86_64.c',
    'tracing_x86_64.c',
  )
else
  call_sites_source = files('../unsupported/call_sites.c')
  platform_sources += files(
    '../unsupported/detour.c', '../unsupported/injection.c', '../unsupported/jump_table.c',
    '../unsupported/opcode_gate.c', '../unsupported/running_code.c',
  )
endif
platform_sources += call_sites_source
platform_line_editor_sources = files('line_editor.c')
system_libraries = [threads, libdl]

# Only the terminal debugger links libedit. A rock, which has no program, does without it.
platform_prompt_dependency = declare_dependency(sources: files('prompt.c'), dependencies: libedit)

if is_bundled
  platform_sources += files('libraries/bundled.c')
  line_editor_dependency = declare_dependency(
    compile_args: '-DLIBEDIT_NAME="libedit"',
    dependencies: libedit,
  )
else
  subdir('libraries')
  platform_sources += files('libraries/libraries.c')
  platform_include += library_headers

  # The interpreter loads it at run time, by the name that linking would record.
  libedit_headers = run_command(
    find_program('objdump'), '-p', libedit.get_variable('libdir') / 'libedit.so',
    check: true,
  )
  libedit_name = libedit_headers.stdout().split('SONAME')[1].split()[0]
  line_editor_dependency = declare_dependency(
    compile_args: '-DLIBEDIT_NAME="@0@"'.format(libedit_name),
    dependencies: libedit.partial_dependency(compile_args: true),
  )
endif

subdir('preloaded')

platform_program = declare_dependency()
platform_vm = declare_dependency()

# A module's references to Lua are weak: see entry/stock_module.c.
module_arguments = ['-DMOONSTEP_WEAK_API', '-fno-plt']

# The server's thread, signal handler and allocator outlive any dlclose.
stay_loaded = '-Wl,-z,nodelete'
