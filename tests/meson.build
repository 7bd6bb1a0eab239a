subdir('unit')
subdir('api')
subdir('e2e')

if get_option('fuzz')
  subdir('fuzz')
endif
