unit_dependency = declare_dependency(
  include_directories: include_directories('.'),
  dependencies: check,
)

subdir('protocol')
subdir('network')
