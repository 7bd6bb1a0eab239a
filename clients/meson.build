client_library = static_library('client', 'library/client.c', 'library/processes.c',
  dependencies: protocol_dependency,
  pic: true,
  gnu_symbol_visibility: 'hidden',
)

client_dependency = declare_dependency(
  link_with: client_library,
  include_directories: include_directories('.'),
  dependencies: protocol_dependency,
)

# Lua code is built in as C string literals.
lua_literals = {}
foreach name : [
  'script/channel', 'script/values', 'script/session', 'script/breakpoints', 'script/inspection',
  'script/client',
]
  code = import('fs').read(name + '.lua')
  code = code.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  lua_literals += {name.underscorify().to_upper() + '_LUA': '"' + code + '"'}
endforeach
configure_file(output: 'lua_literals.h', configuration: lua_literals)

subdir('script')
