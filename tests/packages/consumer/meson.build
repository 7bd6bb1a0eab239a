project('consumer', 'c')

executable('host', 'host.c', dependencies: dependency('moonstep'))
