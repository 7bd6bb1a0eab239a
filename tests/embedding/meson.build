# What the scenarios in e2e/scenarios/control need in C.
shared_module('host-moonstep', 'host.c',
  name_prefix: '',
  c_args: '-DHOST_ON_MOONSTEP',
  dependencies: [moonstep_dependency.partial_dependency(includes: true), threads],
)
foreach version, headers : stock_luas
  shared_module('host-' + version, 'host.c', name_prefix: '', dependencies: [headers, threads])
endforeach

shared_module('process', 'process.c',
  name_prefix: '',
  include_directories: vm_public_include,
  dependencies: libdl,
)
shared_module('allocations', 'allocations.c', name_prefix: '', override_options: ['b_sanitize=none'])
shared_module('fork_witness', 'fork_witness.c',
  name_prefix: '',
  dependencies: threads,
  override_options: ['b_sanitize=none'],
)

foreach name, version : {'lua5.4': '5.4', 'luajit': '5.1'}
  lua = dependency(name, required: false)
  if lua.found() and version in stock_libraries
    executable('static-host-' + name, 'static_host.c',
      link_with: stock_libraries[version],
      link_args: '-Wl,--wrap=lua_sethook',
      dependencies: [lua, protocol_dependency, libdl, libm],
    )
  endif
endforeach

if '5.1' in stock_luas
  executable('linked-host', 'linked_host.c',
    dependencies: [stock_luas['5.1'], libdl, libm],
    link_args: ['-Wl,--whole-archive', '-l:liblua5.1.a', '-Wl,--no-whole-archive'],
    export_dynamic: true,
  )
endif

# What the scenarios in e2e/scenarios/unprepared need.
foreach version, headers : stock_luas
  shared_module('threads-' + version, 'threads.c',
    name_prefix: '',
    dependencies: [headers, threads, libdl],
    override_options: ['b_sanitize=none'],
  )
  shared_module('remains-' + version, 'remains.c', name_prefix: '', dependencies: headers)
endforeach
shared_module('fatal_step', 'fatal_step.c', name_prefix: '', override_options: ['b_sanitize=none'])
executable('filtered', 'filtered.c', override_options: ['b_sanitize=none'])
static_lua = compiler.find_library('lua5.4', static: true, required: false)
if static_lua.found() and '5.4' in stock_luas
  executable('closed-host', 'closed_host.c', dependencies: [stock_luas['5.4'], static_lua, libdl, libm])
endif
