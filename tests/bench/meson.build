# A tiny run judges no figure. It shows that the outputs agree, and that each case arms what it says.
if get_option('b_sanitize') == 'none'
  test('bench', find_program('lua5.4'),
    args: [
      files('run.lua'), meson.project_build_root(), '--scale', '0.01', '--repeats', '1',
      '--lua', 'lua5.4', '--lua', 'luajit',
      'tuned', 'untuned', 'footprint', 'debugger', 'stock', 'heap', 'nginx', 'stalls', 'history',
    ],
    depends: [moonstep_program, client_modules['5.4'], stock_modules['5.1'], stock_modules['5.4']],
    suite: 'bench',
    timeout: 120,
  )
endif
