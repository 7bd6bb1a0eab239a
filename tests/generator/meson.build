reference_lua = find_program('lua5.4')
foreign_luas = []
foreach name : ['lua5.1', 'lua5.2', 'lua5.3', 'luajit']
  foreign_lua = find_program(name, required: false)
  foreign_luas += foreign_lua.found() ? [foreign_lua.full_path()] : []
endforeach

test('generated-programs', reference_lua,
  args: [files('compare.lua'), reference_lua.full_path(), moonstep_program, '1001', '400'],
  suite: 'generator',
  timeout: 300,
)
test('binary-chunks', reference_lua,
  args: [
    files('exchange.lua'),
    reference_lua.full_path(),
    moonstep_program,
    find_program('luac5.4').full_path(),
    foreign_luas,
  ],
  suite: 'generator',
  timeout: 300,
)
