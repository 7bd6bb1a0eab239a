project('moonstep', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'c_std=gnu11',
    'warning_level=2',
    'buildtype=release',
    'b_ndebug=if-release',
    'libdir=lib', # Lua looks for modules in /usr/local/lib/lua, never under a machine's triplet.
  ],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DMOONSTEP_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  language: 'c',
)

# Debian keeps C modules under the machine's triplet, which the default package.cpath names.
multiarch = run_command(compiler.cmd_array(), '-print-multiarch', check: false).stdout().strip()
if multiarch != ''
  add_project_arguments('-DMOONSTEP_MULTIARCH="@0@"'.format(multiarch), language: 'c')
endif

# For what goes into an installed static library, whose users may link with any compiler.
without_lto = get_option('b_lto') ? ['-fno-lto'] : []

libm = compiler.find_library('m')
libdl = dependency('dl')
threads = dependency('threads')
libuv = dependency('libuv')
cjson = dependency('libcjson')
openssl = dependency('openssl')
# A rock holds only the modules, which can do without it.
libedit = dependency('libedit', required: get_option('lua_headers') == '', disabler: true)

# The headers of each stock Lua that is installed. A module takes Lua's symbols from its host.
stock_luas = {}
if get_option('lua_headers') != ''
  lua = declare_dependency(compile_args: '-I' + get_option('lua_headers'))
  number = compiler.get_define('LUA_VERSION_NUM', prefix: '#include <lua.h>', dependencies: lua)
  stock_luas += {'5.@0@'.format(number.to_int() % 100): lua}
elif not meson.is_subproject()
  foreach version : ['5.1', '5.2', '5.3', '5.4', '5.5']
    lua = dependency('lua' + version, 'lua-' + version, required: false, method: 'pkg-config')
    if lua.found()
      stock_luas += {version: lua.partial_dependency(compile_args: true, includes: true)}
    endif
  endforeach
endif

subdir('platform')
subdir('vm')
subdir('protocol')
subdir('clients')
subdir('debugserver')
subdir('docs/man')

modules = []
foreach version, headers : stock_luas
  modules += [stock_modules[version], client_modules[version]]
endforeach
if modules.length() > 0
  alias_target('modules', modules)
endif

if get_option('tests') and not meson.is_subproject()
  check = dependency('check')
  subdir('tests')
endif
