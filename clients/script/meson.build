client_module_sources = files('download.c', 'json.c', 'module.c', 'tree.c')

# The moonstep program has the module built in.
client_module_dependency = declare_dependency(
  link_with: static_library('client-module', client_module_sources,
    include_directories: vm_public_include,
    dependencies: client_dependency,
  ),
  dependencies: client_dependency.partial_dependency(includes: true),
)

subdir('moonstep')
