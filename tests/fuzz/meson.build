# `./dev fuzz` instruments the whole of a build for these.
debugserver_headers = declare_dependency(
  include_directories: include_directories('../../debugserver'),
  dependencies: protocol_dependency,
)

fuzz_targets = {
  'compiler': compiler_dependency,
  'framing': protocol_dependency,
  'source_map': declare_dependency(sources: sources_sources, dependencies: debugserver_headers),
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
