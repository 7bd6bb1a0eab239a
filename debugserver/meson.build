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
  link_with: [stacks_library, snapshots_library],
  dependencies: protocol_dependency,
  pic: true,
  kwargs: server_settings,
)
server_sources = [
  core_sources, engine_sources,
  files('entry/first_call.c', 'entry/idle.c', 'entry/injected.c', 'entry/module.c'),
]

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

# Packed relocations are an eighth of the size, and every process reads them all. They need glibc 2.36.
packed_relocations = compiler.get_supported_link_arguments(
  is_bundled ? [] : '-Wl,-z,pack-relative-relocs',
)

moonstep_program = executable('moonstep', 'entry/main.c', 'entry/viewer.c',
  dependencies: [
    protocol_dependency, vm_command_dependency, client_module_dependency, platform_program,
    platform_vm,
  ],
  link_args: ['-Wl,--version-script=' + exports, packed_relocations],
  export_dynamic: true,
  kwargs: native_settings,
)

moonstep_library = shared_library('moonstep',
  dependencies: [protocol_dependency, vm_dependency, platform_vm],
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-Bsymbolic-functions', stay_loaded],
  version: meson.project_version(),
  kwargs: native_settings,
)

# A C module for Windows names the DLL that it takes Lua from. This one leads it to the program.
if is_windows
  forwards = custom_target(output: 'lua54.def', input: vm_library, command: list_forwards,
    capture: true,
  )
  custom_target(output: 'lua54.dll',
    input: forwards,
    command: [compiler.cmd_array(), '-shared', '-nostdlib', '-Wl,-e,0', '@INPUT@', '-o', '@OUTPUT@'],
    install: true,
    install_dir: get_option('bindir'),
  )
endif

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
      stacks_library.extract_all_objects(recursive: false),
      snapshots_library.extract_all_objects(recursive: false),
      protocol_library.extract_all_objects(recursive: false),
      platform_library.extract_all_objects(recursive: false),
    ],
    c_args: [module_arguments, without_lto],
    dependencies: [
      protocol_dependency.partial_dependency(compile_args: true, includes: true), headers,
    ],
    pic: true,
    install: not is_bundled,
    kwargs: server_settings,
  )
  stock_libraries += {version: stock_library}

  imports = not is_windows ? [] : custom_target(output: 'imports-@0@.c'.format(version),
    input: stock_library,
    command: [list_imports, '@INPUT@'],
    capture: true,
  )
  folder = get_option('libdir') / 'lua' / version
  stock_modules += {
    version: shared_module('moonstep-' + version, imports,
      link_whole: stock_library,
      dependencies: [protocol_dependency, libdl, libm],
      install_dir: folder,
      kwargs: module_settings,
    ),
  }
  if not is_bundled
    install_symlink('moonstep.so',
      pointing_to: 'moonstep-@0@.so'.format(version),
      install_dir: folder,
    )
  endif
endforeach
