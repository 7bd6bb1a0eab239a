protocol_sources = files(
  'text/array.c',
  'text/c_locale.c',
  'text/text.c',
)

protocol_library = static_library('protocol', protocol_sources,
  dependencies: [libuv, cjson, threads],
  pic: true,
  gnu_symbol_visibility: 'hidden',
)

protocol_dependency = declare_dependency(
  link_with: protocol_library,
  include_directories: include_directories('.'),
  dependencies: [libuv, cjson, threads],
)
