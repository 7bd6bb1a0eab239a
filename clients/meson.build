# An installed program finds the other parts from its own place, wherever that is.
prefix_from_bindir = '.'
foreach folder : get_option('bindir').split('/')
  prefix_from_bindir = prefix_from_bindir / '..'
endforeach
if get_option('bindir').startswith('/')
  prefix_from_bindir = get_option('prefix')
endif
libdir_from_bindir = '-DMOONSTEP_LIBDIR_FROM_BINDIR="@0@"'.format(
  prefix_from_bindir / get_option('libdir'),
)

client_library = static_library('client',
  'leaks/dominators.c', 'leaks/format.c', 'leaks/graph.c', 'leaks/matching.c', 'leaks/paths.c',
  'leaks/references.c', 'leaks/report.c', 'leaks/selection.c',
  'library/capabilities.c', 'library/client.c', 'library/files.c', 'library/local_source.c',
  'library/parts.c', 'library/processes.c', 'library/unprepared.c',
  'multiplexer/arrivals.c', 'multiplexer/breakpoints.c', 'multiplexer/candidates.c',
  'multiplexer/entry.c', 'multiplexer/ids.c', 'multiplexer/multiplexer.c',
  'multiplexer/requests.c', 'multiplexer/workers.c',
  'profile/files.c', 'profile/profile.c', 'profile/summary.c',
  'snapshot/download.c', 'snapshot/viewer.c',
  c_args: libdir_from_bindir,
  link_with: [stacks_library, snapshots_library],
  dependencies: protocol_dependency,
  pic: true,
  gnu_symbol_visibility: 'hidden',
)

client_dependency = declare_dependency(
  link_with: client_library,
  include_directories: include_directories('.'),
  dependencies: protocol_dependency,
)

# Lua code is built in as C string literals.
lua_literals = {}
foreach name : [
  'script/channel', 'script/values', 'script/session', 'script/breakpoints', 'script/inspection',
  'script/profiling', 'script/snapshots', 'script/leaks', 'script/client',
]
  code = import('fs').read(name + '.lua')
  code = code.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  lua_literals += {name.underscorify().to_upper() + '_LUA': '"' + code + '"'}
endforeach
configure_file(output: 'lua_literals.h', configuration: lua_literals)

subdir('script')

# The launcher stands beside the program in the build tree, which is how the program knows that it
# runs there.
import('fs').copyfile('launch/launcher.lua')
install_data('launch/launcher.lua', install_dir: get_option('libdir') / 'moonstep')

cli_program = executable('moonstep-cli',
  'main.c',
  'adapter/adapter.c',
  'adapter/console.c',
  'adapter/ending.c',
  'adapter/relay.c',
  'adapter/run.c',
  'adapter/supervisor.c',
  'launch/configuration.c',
  'launch/env_file.c',
  'launch/exit_code.c',
  'launch/paths.c',
  'launch/plan.c',
  'launch/program.c',
  'launch/remote_editor.c',
  'launch/unattended.c',
  'launch/via.c',
  'profile/sampling.c',
  'snapshot/observer.c',
  'terminal/breakpoints.c',
  'terminal/commands.c',
  'terminal/events.c',
  'terminal/exec.c',
  'terminal/frames.c',
  'terminal/leaks.c',
  'terminal/profile.c',
  'terminal/progress.c',
  'terminal/prompt.c',
  'terminal/running.c',
  'terminal/screen.c',
  'terminal/snapshot.c',
  'terminal/terminal.c',
  'terminal/values.c',
  c_args: libdir_from_bindir,
  dependencies: [client_dependency, platform_prompt_dependency, platform_program],
  install: true,
)
