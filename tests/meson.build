subdir('unit')
subdir('api')
subdir('lua')
subdir('embedding')
subdir('e2e')
subdir('generator')
subdir('hosts')
subdir('bench')
subdir('editors')

if get_option('fuzz')
  subdir('fuzz')
endif
