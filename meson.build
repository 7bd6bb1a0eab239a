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

libm = compiler.find_library('m')
libdl = dependency('dl')
threads = dependency('threads')
libuv = dependency('libuv')
cjson = dependency('libcjson')
openssl = dependency('openssl')
libedit = dependency('libedit')

subdir('vm')
subdir('protocol')
subdir('debugserver')
subdir('clients')

if get_option('tests')
  check = dependency('check')
  subdir('tests')
endif
