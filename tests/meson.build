subdir('unit')
subdir('api')
subdir('lua')
subdir('e2e')
subdir('generator')

if get_option('fuzz')
  subdir('fuzz')
endif
