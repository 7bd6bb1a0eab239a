# Real programs that embed Lua, driven by the harness of the end-to-end tests.
foreach name, settings : {
  'hosts': {'files': 'scenarios', 'suite': 'hosts'},
  'hosts-neovim': {'files': 'neovim.lua', 'suite': 'conda'},
}
  test(name, find_program('../e2e/run'),
    args: [meson.project_build_root(), meson.current_source_dir() / settings['files']],
    protocol: 'tap',
    suite: settings['suite'],
    timeout: 300,
  )
endforeach
