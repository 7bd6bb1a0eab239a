# libuv and cJSON are not linked: see platform/libraries.h. A header of the same name is generated
# for each, which turns every function of the library into an entry of one table.
library_rows = []
function_names = []
foreach header, parts : {'uv.h': [libuv, 'libuv.so'], 'cJSON.h': [cjson, 'libcjson.so']}
  folder = parts[0].get_variable('libdir')
  description = run_command(find_program('objdump'), '-p', folder / parts[1], check: true)
  soname = description.stdout().split('SONAME')[1].split()[0]
  symbols = run_command(find_program('nm'), '-DP', '--defined-only', folder / parts[1], check: true)
  macros = []
  foreach line : symbols.stdout().strip().split('\n')
    name = line.split()[0].split('@')[0]
    if name.startswith('uv_') or name.startswith('cJSON_')
      macros += '#define @0@ ((__typeof__(&@0@))libraries_function(@1@))'.format(
        name, function_names.length(),
      )
      function_names += '"@0@"'.format(name)
    endif
  endforeach
  library_rows += '{"@0@", "@1@", @2@}'.format(folder / soname, soname, function_names.length())
  configure_file(input: 'wrapper.h.in', output: header,
    configuration: {'HEADER': header, 'MACROS': '\n'.join(macros)},
  )
endforeach

configure_file(output: 'library_list.h',
  configuration: {
    'LIBRARY_ROWS': ', '.join(library_rows),
    'LIBRARY_FUNCTION_NAMES': ', '.join(function_names),
  },
)

library_headers = include_directories('.')
