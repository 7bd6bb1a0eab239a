# The module for each stock Lua. This folder's name lets "clients/script/?-5.4.so" in package.cpath
# find it in the build tree.
client_modules = {}
foreach version, headers : stock_luas
  library = static_library('client-lua' + version, client_module_sources,
    dependencies: [client_dependency.partial_dependency(compile_args: true, includes: true), headers],
    c_args: without_lto,
    gnu_symbol_visibility: 'hidden',
  )
  imports = not is_windows ? [] : custom_target(output: 'imports-@0@.c'.format(version),
    input: library,
    command: [list_imports, '@INPUT@'],
    capture: true,
  )
  folder = get_option('libdir') / 'lua' / version / 'moonstep'
  client_modules += {
    version: shared_module('client-' + version, imports,
      link_whole: library,
      dependencies: client_dependency,
      install_dir: folder,
      kwargs: module_settings,
    ),
  }
  if not is_bundled
    install_symlink('client.so', pointing_to: 'client-@0@.so'.format(version), install_dir: folder)
  endif
endforeach
