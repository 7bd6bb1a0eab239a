protocol_sources = files(
  'dap/arguments.c',
  'dap/framing.c',
  'dap/json.c',
  'dap/message.c',
  'text/array.c',
  'text/encoding.c',
  'text/legacy.c',
  'text/line_map.c',
  'text/lines.c',
  'text/text.c',
  'transport/address.c',
  'transport/connection.c',
  'transport/invitation.c',
  'transport/link.c',
  'transport/records.c',
  'transport/tls.c',
  'transport/token.c',
)

# Unless it is bundled, OpenSSL is loaded at run time: see transport/tls.h.
tls_library = is_bundled ? openssl : openssl.partial_dependency(compile_args: true)
protocol_library = static_library('protocol', protocol_sources,
  dependencies: [platform_dependency, tls_library],
  c_args: without_lto,
  pic: true,
  gnu_symbol_visibility: 'hidden',
)

protocol_dependency = declare_dependency(
  link_with: protocol_library,
  include_directories: include_directories('.'),
  dependencies: [platform_dependency, tls_library],
)
