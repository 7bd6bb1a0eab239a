subdir('libraries')

platform_sources = files(
  'attach.c',
  'environment.c',
  'libraries/libraries.c',
  'life_cycle.c',
  'loop_thread.c',
  'peer.c',
  'pid_file.c',
  'processes.c',
  'sigpipe.c',
  'standard_error.c',
  'wake.c',
)
