# `./dev fuzz` instruments the whole of a build for these.
debugserver_headers = declare_dependency(
  include_directories: server_include,
  dependencies: protocol_dependency,
)

live_server = declare_dependency(
  sources: files('requests.c'),
  compile_args: '-DPROGRAM_PATH="@0@"'.format(meson.current_source_dir() / 'fixtures/program.lua'),
  link_whole: [vm_library, native_server],
  link_with: server_base,
  dependencies: [debugserver_headers, vm_dependency, client_dependency],
)

fuzz_targets = {
  'compiler': compiler_dependency,
  'dispatcher': live_server,
  'framing': protocol_dependency,
  'snapshot': declare_dependency(
    link_whole: [vm_library, native_server],
    link_with: server_base,
    dependencies: [debugserver_headers, vm_dependency, client_dependency],
  ),
  'source_map': declare_dependency(link_with: server_base, dependencies: debugserver_headers),
  'syntax': declare_dependency(link_with: server_base, dependencies: debugserver_headers),
}

fuzzers = []
foreach name, subject : fuzz_targets
  fuzzer = executable('fuzz-' + name, name + '.c',
    dependencies: subject,
    link_args: '-fsanitize=fuzzer',
  )
  fuzzers += fuzzer
  test('fuzz-' + name, find_program('run'), args: fuzzer, suite: 'fuzz', timeout: 0)
endforeach
alias_target('fuzzers', fuzzers)
