foreach part : ['core', 'dap', 'engine', 'network', 'sources', 'syntax']
  subdir(part)
endforeach

server_include = include_directories('.')
server_settings = {
  'include_directories': [server_include, 'include'],
  'gnu_symbol_visibility': 'hidden',
}

# What knows nothing of Lua is compiled once. It is given none of Lua's headers, which keeps their
# API out of the code that speaks JSON. The rest is compiled for each Lua.
server_base = static_library('server_base', dap_sources, 'entry/process.c', network_sources, sources_sources, syntax_sources,
  c_args: without_lto,
  dependencies: protocol_dependency,
  pic: true,
  kwargs: server_settings,
)
server_sources = [core_sources, engine_sources, files('entry/module.c')]

# The server's thread, signal handler and allocator outlive any dlclose.
stay_loaded = '-Wl,-z,nodelete'

# ---- On our VM: the program and the library ----

native_server = static_library('server', server_sources, native_engine_sources,
  core_native_sources, 'entry/library.c',
  dependencies: [protocol_dependency, vm_dependency],
  pic: true,
  kwargs: server_settings,
)
exports = meson.project_source_root() / 'vm' / 'exports.map'
native_settings = server_settings + {
  'link_whole': [vm_library, native_server],
  'link_with': server_base,
  'link_depends': exports,
  'install': true,
}

# Packed relocations are an eighth of the size, and every process reads them all.
packed_relocations = compiler.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')

moonstep_program = executable('moonstep', 'entry/main.c',
  dependencies: [protocol_dependency, vm_command_dependency, client_module_dependency],
  link_args: ['-Wl,--version-script=' + exports, packed_relocations],
  export_dynamic: true,
  kwargs: native_settings,
)

moonstep_library = shared_library('moonstep',
  dependencies: [protocol_dependency, vm_dependency],
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-Bsymbolic-functions', stay_loaded],
  version: meson.project_version(),
  kwargs: native_settings,
)

moonstep_dependency = declare_dependency(
  link_with: moonstep_library,
  include_directories: include_directories('include'),
  dependencies: vm_dependency,
)
meson.override_dependency('moonstep', moonstep_dependency)
meson.override_find_program('moonstep', moonstep_program)

install_headers('include/moonstep.h', '../vm/include/lauxlib.h', '../vm/include/lua.h',
  '../vm/include/lua.hpp', '../vm/include/luaconf.h', '../vm/include/lualib.h',
  subdir: 'moonstep',
)
import('pkgconfig').generate(
  name: 'moonstep',
  description: 'Lua 5.4 with a built-in Debug Adapter Protocol server',
  libraries: ['-L${libdir}', '-lmoonstep'],
  subdirs: 'moonstep',
)

# ---- On each stock Lua: the module, and a static library for hosts that cannot load one ----

stock_modules = {}
stock_libraries = {}
foreach version, headers : stock_luas
  stock_library = static_library('moonstep-lua' + version,
    server_sources, stock_engine_sources,
    core_stock_sources, 'entry/stock_module.c',
    objects: [
      server_base.extract_all_objects(recursive: false),
      protocol_library.extract_all_objects(recursive: false),
      platform_library.extract_all_objects(recursive: false),
    ],
    c_args: ['-DMOONSTEP_WEAK_API', '-fno-plt', without_lto],
    dependencies: [
      protocol_dependency.partial_dependency(compile_args: true, includes: true), headers,
    ],
    pic: true,
    install: true,
    kwargs: server_settings,
  )
  stock_libraries += {version: stock_library}

  folder = get_option('libdir') / 'lua' / version
  stock_modules += {
    version: shared_module('moonstep-' + version,
      name_prefix: '',
      link_whole: stock_library,
      link_args: stay_loaded,
      dependencies: [protocol_dependency, libdl, libm],
      install: true,
      install_dir: folder,
    ),
  }
  install_symlink('moonstep.so', pointing_to: 'moonstep-@0@.so'.format(version), install_dir: folder)
endforeach
