project('moonstep', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'b_ndebug=if-release'],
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

libm = compiler.find_library('m')
libdl = dependency('dl')
threads = dependency('threads')
libuv = dependency('libuv')
cjson = dependency('libcjson')
openssl = dependency('openssl')
libedit = dependency('libedit')

# The headers of each stock Lua that is installed. A module takes Lua's symbols from its host.
stock_luas = {}
foreach version : ['5.1', '5.2', '5.3', '5.4', '5.5']
  lua = dependency('lua' + version, 'lua-' + version, required: false, method: 'pkg-config')
  if lua.found()
    stock_luas += {version: lua.partial_dependency(compile_args: true, includes: true)}
  endif
endforeach

subdir('vm')
subdir('protocol')
subdir('clients')
subdir('debugserver')

if get_option('tests')
  check = dependency('check')
  subdir('tests')
endif
