subdir('libraries')

platform_sources = files(
  'alarm.c',
  'attach.c',
  'base64.c',
  'c_locale.c',
  'charset.c',
  'child.c',
  'environment.c',
  'files.c',
  'imports.c',
  'job.c',
  'libraries/libraries.c',
  'life_cycle.c',
  'loop_thread.c',
  'memory.c',
  'peer.c',
  'pid_file.c',
  'plugin.c',
  'processes.c',
  'self.c',
  'readable.c',
  'sigpipe.c',
  'socket.c',
  'standard_error.c',
  'system.c',
  'tty.c',
  'wake.c',
)
if host_machine.cpu_family() == 'x86_64' and compiler.sizeof('void *') == 8
  platform_sources += files('jump_table_x86_64.c')
else
  platform_sources += files('../unsupported/jump_table.c')
endif
platform_line_editor_sources = files('line_editor.c')
platform_prompt_sources = files('prompt.c')

# glibc keeps base64 in libresolv.
system_libraries = [threads, libdl, compiler.find_library('resolv')]
