# The module for each stock Lua. This folder's name lets "clients/script/?-5.4.so" in package.cpath
# find it in the build tree.
client_modules = {}
foreach version, headers : stock_luas
  folder = get_option('libdir') / 'lua' / version / 'moonstep'
  client_modules += {
    version: shared_module('client-' + version, client_module_sources,
      name_prefix: '',
      dependencies: [client_dependency, headers],
      link_args: '-Wl,-z,nodelete', # Its copies of libuv and cJSON are loaded once.
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: folder,
    ),
  }
  install_symlink('client.so', pointing_to: 'client-@0@.so'.format(version), install_dir: folder)
endforeach
