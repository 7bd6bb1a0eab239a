# Every scenario runs on our VM and on each stock Lua that has both headers and an interpreter.
runtimes = {}
if is_variable('moonstep_program')
  runtimes += {'moonstep': {'version': '5.4', 'program': moonstep_program, 'module': ''}}
endif
foreach name, version : {
  'lua5.1': '5.1', 'lua5.2': '5.2', 'lua5.3': '5.3', 'lua5.4': '5.4', 'lua5.5': '5.5',
  'luajit': '5.1',
}
  interpreter = find_program(name, required: false)
  if interpreter.found() and version in get_variable('stock_modules', {})
    module = stock_modules[version].full_path()
    runtimes += {name: {'version': version, 'program': interpreter, 'module': module}}
  else
    reason = interpreter.found() ? 'its headers are missing' : 'it is not on PATH'
    test('e2e-' + name, find_program('printf'),
      args: ['1..1\nok 1 Left out: @0@, since @1@ # SKIP\n'.format(name, reason)],
      protocol: 'tap',
      suite: 'e2e',
    )
  endif
endforeach

rows = []
foreach name, runtime : runtimes
  rows += '{ name = "@0@", version = "@1@", program = [[@2@]], module = [[@3@]] },'.format(
    name, runtime['version'], runtime['program'].full_path(), runtime['module'],
  )
  test('e2e-' + name, find_program('run'),
    args: [meson.project_build_root(), '--runtime', name],
    protocol: 'tap',
    suite: 'e2e',
    timeout: 600,
    priority: 1,
  )
endforeach

configure_file(
  input: 'harness/runtimes.lua.in',
  output: 'runtimes.lua',
  configuration: {'ROWS': '\n    '.join(rows)},
)

shared_module('races-longjmp', 'races_longjmp.c', override_options: ['b_sanitize=none'])
