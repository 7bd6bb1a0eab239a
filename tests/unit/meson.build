unit_dependency = declare_dependency(
  include_directories: include_directories('.'),
  dependencies: check,
)
unit_main = declare_dependency(sources: files('test.c'), dependencies: unit_dependency)

subdir('platform')
subdir('protocol')
subdir('network')
subdir('sources')
subdir('compiler')
subdir('history')
subdir('syntax')
subdir('core')
