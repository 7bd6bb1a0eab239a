subdir('unit')
subdir('api')
subdir('e2e')
