subdir('unit')
subdir('api')
subdir('lua')
subdir('e2e')

if get_option('fuzz')
  subdir('fuzz')
endif
