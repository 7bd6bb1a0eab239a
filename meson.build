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

is_windows = host_machine.system() == 'windows'
is_bundled = get_option('bundled')
if is_windows
  assert(is_bundled, 'the Windows build is made by `./dev dist win32-x64`')
  add_project_arguments(
    '-D_WIN32_WINNT=0x0A00', '-DWIN32_LEAN_AND_MEAN', '-DNOGDI', '-D_CRT_RAND_S',
    '-D__USE_MINGW_ANSI_STDIO=1', '-D_POSIX_THREAD_SAFE_FUNCTIONS',
    '-Wno-format', # gcc checks against msvcrt's printf, which is not the one in use.
    '-Wno-attributes', # Visibility means nothing here.
    language: 'c',
  )
endif
if is_bundled
  libc = is_windows ? 'windows/libc.h' : 'linux/older_libc.h'
  add_project_arguments(
    '-DMOONSTEP_BUNDLED', '-include', meson.project_source_root() / 'platform' / libc,
    language: 'c',
  )
  add_project_link_arguments('-Wl,--gc-sections', '-static-libgcc',
    is_windows ? [] : '-Wl,-z,relro,-z,now',
    language: 'c',
  )
endif

# Debian keeps C modules under the machine's triplet, which the default package.cpath names.
multiarch = run_command(compiler.cmd_array(), '-print-multiarch', check: false).stdout().strip()
if multiarch != '' and not is_windows
  add_project_arguments('-DMOONSTEP_MULTIARCH="@0@"'.format(multiarch), language: 'c')
endif

# For what goes into an installed static library, whose users may link with any compiler.
without_lto = get_option('b_lto') ? ['-fno-lto'] : []

libm = compiler.find_library('m')
libdl = is_windows ? declare_dependency() : dependency('dl')
threads = is_windows ? declare_dependency() : dependency('threads')
libuv = dependency('libuv')
cjson = dependency('libcjson')
openssl = dependency('openssl')
# A rock and the build for musl hold only the modules, which can do without it.
libedit = dependency('libedit',
  required: get_option('lua_headers') == '' and not is_bundled,
  disabler: true,
)

# The headers of each stock Lua that is installed. A module takes Lua's symbols from its host.
stock_luas = {}
if get_option('lua_headers') != ''
  lua = declare_dependency(compile_args: '-I' + get_option('lua_headers'))
  number = compiler.get_define('LUA_VERSION_NUM', prefix: '#include <lua.h>', dependencies: lua)
  stock_luas += {'5.@0@'.format(number.to_int() % 100): lua}
elif not meson.is_subproject()
  foreach version : ['5.1', '5.2', '5.3', '5.4', '5.5']
    lua = dependency('lua' + version, 'lua-' + version, required: false, method: 'pkg-config')
    if lua.found() and version in get_option('luas')
      stock_luas += {version: lua.partial_dependency(compile_args: true, includes: true)}
    endif
  endforeach
endif

subdir('platform')
subdir('vm')
subdir('protocol')
subdir('stacks')
subdir('snapshots')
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
