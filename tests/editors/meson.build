test('editors-emacs', find_program('../e2e/run'),
  args: [meson.project_build_root(), files('emacs.lua')],
  protocol: 'tap',
  suite: 'editors',
  timeout: 300,
)

# `./dev test --suite conda` packages the extension first.
node = find_program('node', required: false, disabler: true)
foreach name : ['vscode', 'analysis', 'relay', 'tokens']
  test('editors-' + name, node,
    args: ['--test-reporter=tap', files(name + '.js'), meson.project_build_root()],
    protocol: 'tap',
    suite: 'conda',
    timeout: 900,
  )
endforeach
