subdir('libraries')

platform_sources = files(
  'attach.c',
  'environment.c',
  'files.c',
  'libraries/libraries.c',
  'life_cycle.c',
  'loop_thread.c',
  'peer.c',
  'pid_file.c',
  'processes.c',
  'self.c',
  'sigpipe.c',
  'standard_error.c',
  'wake.c',
)
