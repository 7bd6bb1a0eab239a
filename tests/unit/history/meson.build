test('history',
  executable('history', 'travel.c',
    c_args: '-DTEST_FOLDER="@0@"'.format(meson.current_source_dir()),
    link_with: vm_library,
    dependencies: [unit_main, vm_dependency],
  ),
  protocol: 'tap',
  timeout: 300,
)
