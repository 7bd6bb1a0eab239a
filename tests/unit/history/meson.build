foreach name : ['traps', 'travel']
  test(name,
    executable(name, name + '.c',
      c_args: '-DTEST_FOLDER="@0@"'.format(meson.current_source_dir()),
      link_with: vm_library,
      dependencies: [unit_main, vm_dependency],
    ),
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
  )
endforeach
