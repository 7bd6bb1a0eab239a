# What e2e/scenarios/control/embedding.lua needs in C.
shared_module('host-moonstep', 'host.c',
  name_prefix: '',
  c_args: '-DHOST_ON_MOONSTEP',
  dependencies: [moonstep_dependency.partial_dependency(includes: true), threads],
)
foreach version, headers : stock_luas
  shared_module('host-' + version, 'host.c', name_prefix: '', dependencies: [headers, threads])
endforeach

if '5.4' in stock_libraries
  executable('static-host', 'static_host.c',
    link_with: stock_libraries['5.4'],
    dependencies: [dependency('lua5.4', 'lua-5.4'), protocol_dependency, libdl, libm],
  )
endif
